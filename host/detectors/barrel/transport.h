// Follows a charged particle through any described detector.
#pragma once

#include <functional>

#include "host/detectors/adjustments.h"
#include "host/detectors/barrel/description.h"
#include "host/simulation/barrel_flight.h"

namespace sluice::hough {

// A disc or plane turns about its own point on the beam line. This is the same move about the origin.
Adjustments::Part about_origin(Adjustments::Part state, const Tracker& tracker);

class Transport {
 public:
  // `state` is about the origin.
  Transport(const Description& detector, const Adjustments::Part& state);

  // Calls cross(surface, point) for each module that it crosses, with the point in the nominal detector. A
  // particle that curls up is followed for one turn.
  void follow(const Particle& particle, Random& random,
              const std::function<void(int, const Vector3&)>& cross) const;

 private:
  struct Wall {
    double position;
    int surface;  // -1 for the pipe or a tube
    double thickness;
  };

  [[nodiscard]] Vector3 field_at(const Vector3& at) const;
  // The path is along the flight, and may be negative.
  void fly(BarrelFlight& flight, double path) const;
  [[nodiscard]] bool fly_to(BarrelFlight& flight, bool is_cylinder, double position) const;
  // False if the particle stops there.
  bool pass(BarrelFlight& flight, const Wall& wall, Random& random,
            const std::function<void(int, const Vector3&)>& cross) const;

  const Description& detector_;
  const Adjustments::Part& state_;
  std::vector<Wall> cylinders_, flats_;  // by position
  double widest_ = 0, first_z_ = 0, last_z_ = 0;
};

}  // namespace sluice::hough
