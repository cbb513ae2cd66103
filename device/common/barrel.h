// A barrel tracker in a uniform solenoid field along z.
#pragma once

namespace sluice {

// A particle of unit charge and transverse momentum pT, in MeV, has the curvature this * tesla / pT, in 1/mm.
inline constexpr float curvature_per_tesla = 0.299792458F;

struct Barrel {
  static constexpr const char* name = "barrel";
  static constexpr int max_layers = 16;

  struct Layer {
    float radius;
    float half_depth;  // no cluster is farther from that radius
    float half_length;
    float thickness;  // in radiation lengths
  };

  float tesla;
  float pipe_radius, pipe_thickness;
  int layer_count;
  Layer layers[max_layers];  // from the inside out

  // A layer's flat sensors, each as long as the layer. The middle of the first is at azimuth 0.
  struct Sensors {
    int count;
    int rows, columns;  // of pixels: rows follow the azimuth, columns follow z
    float tilt;         // the azimuth of the normal, less that of the middle
    float stagger;      // even sensors are this far outside the radius, and odd ones inside
  };

  Sensors sensors[max_layers]{};
  float row_pitch = 0, column_pitch = 0;
  float resolution = 0;  // of a cluster's centre, in both directions
};

}  // namespace sluice
