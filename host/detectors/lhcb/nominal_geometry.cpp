#include "host/detectors/lhcb/nominal_geometry.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "host/detectors/lhcb/geometry_parts.h"
#include "host/detectors/lhcb/simulation/fringe_field.h"

namespace sluice {
namespace {

constexpr std::array<double, ut::layers> ut_layer_z{2327.5, 2372.5, 2597.5, 2642.5};

// Pairs of modules stand on a 25 mm grid, without gaps around the collisions and sparser elsewhere.
void place_velo_modules(LhcbGeometry& geometry) {
  struct Run {
    float first_z, spacing;
    int pairs;
  };
  constexpr std::array<Run, 6> runs{
      {{-275, 25, 4}, {-125, 75, 2}, {-25, 25, 13}, {325, 75, 2}, {500, 100, 2}, {650, 50, 3}}};
  constexpr float stagger = 12.5F;
  size_t module = 0;
  for (const Run& run : runs) {
    for (int pair = 0; pair < run.pairs; ++pair) {
      const float z = run.first_z + run.spacing * static_cast<float>(pair);
      geometry.module_z[module++] = z - stagger;
      geometry.module_z[module++] = z;
    }
  }
}

// The two columns at a border between chips are stretched to cover the gap.
void place_velo_columns(LhcbGeometry& geometry) {
  constexpr int chip_columns = 256;
  constexpr double border_width = 2.5 * velo::pixel_size;
  const auto width = [](int column) {
    const bool before_gap = column % chip_columns == chip_columns - 1 && column < velo::sensor_columns - 1;
    const bool after_gap = column % chip_columns == 0 && column > 0 && column < velo::sensor_columns;
    return before_gap || after_gap ? border_width : velo::pixel_size;
  };
  double edge = 0;
  for (int column = 0; column < velo::sensor_columns; ++column) {
    geometry.column_x[column] = static_cast<float>(edge + width(column) / 2);
    geometry.column_pitch[column] = static_cast<float>((width(column) + width(column + 1)) / 2);
    edge += width(column);
  }
}

// A module is an L of four sensors, two on each face. Its arms lie along the diagonals
// a = (x + y) / sqrt(2) and b = (y - x) / sqrt(2); the opposite module is turned by half a circle.
void place_velo_sensors(LhcbGeometry& geometry) {
  constexpr double aperture = 5.1, length = 42.57, width = 14.08, overlap = 0.11, face_z = 0.581;
  constexpr double outer = aperture + width, far_end = aperture - length;
  struct Tile {
    double a, b;                // the corner at column 0 and row 0
    double column_a, column_b;  // the direction of rising columns
    double row_a, row_b;
    double face;
  };
  constexpr std::array<Tile, 4> tiles{{{-outer, far_end, 0, 1, 1, 0, -1},
                                       {-outer - width + overlap, aperture - 1, 0, -1, 1, 0, 1},
                                       {aperture, outer, -1, 0, 0, -1, 1},
                                       {far_end, outer + width - overlap, 1, 0, 0, -1, -1}}};
  for (int sensor = 0; sensor < velo::sensors; ++sensor) {
    const int module = sensor / 4;
    const Tile& tile = tiles[sensor % 4];
    const double k = (module % 2 == 0 ? 1 : -1) / std::numbers::sqrt2;
    const auto global = [k](double a, double b) { return Vector3{k * (a - b), k * (a + b), 0}; };
    const Vector3 corner = global(tile.a, tile.b);
    const Vector3 u = global(tile.column_a, tile.column_b);
    const Vector3 v = global(tile.row_a, tile.row_b);
    const auto f = [](double value) { return static_cast<float>(value); };
    geometry.velo_sensors[sensor] = {
        {f(u.x), f(v.x), 0, f(u.y), f(v.y), 0, 0, 0, f(cross(u, v).z)},
        {f(corner.x), f(corner.y), f(geometry.module_z[module] + tile.face * face_z)}};
  }
}

// A stave is a column of 14 square sensors. Those near the beam are read out in halves or quarters.
void add_ut_stave(int layer, int side, int stave, std::vector<UtSector>& sectors) {
  constexpr double size = 97.28, spacing = 96.08, stave_z = 5, face_z = 2.2175;
  constexpr int rows = 14;
  const double cos = 1 / std::hypot(1.0, ut_dxdy[layer]);
  const double sin = ut_dxdy[layer] * cos;
  const double centre = (side == 0 ? -1 : 1) * (stave + 0.5) * spacing;
  const double pivot =
      stave == 0 ? 0 : centre;  // the inner staves tilt about the beam, to keep its hole round

  for (int row = 0; row < rows; ++row) {
    const int from_beam = row < rows / 2 ? rows / 2 - 1 - row : row - rows / 2;
    const int across = stave < 2 && from_beam < 2 ? 2 : 1;
    const int along = stave == 0 && from_beam == 0 ? 2 : 1;
    const double pitch = size / across / ut::strips;
    const double depth = ((side + stave) % 2 == 1 ? 1 : -1) * (stave_z + (row % 2 == 0 ? face_z : -face_z));
    for (int half = 0; half < along; ++half) {
      // Places 7 and 8 of a stave's 16 exist only where its middle sensors are halved.
      const int place = row < rows / 2 ? row + half : row + 3 - along + half;
      const int module = place / 2;
      const int face = 1 - place % 2;
      for (int part = 0; part < across; ++part) {
        const double u = centre - size / 2 + part * size / 2 + pitch / 2;
        const double v = (row - (rows - 1) / 2.0) * spacing - size / 2 + half * size / 2;
        UtSector sector{};
        sector.layer = layer;
        sector.side = side;
        sector.stave = stave;
        sector.channel0 =
            2 << 21 | side << 20 | layer << 18 | stave << 14 | face << 13 | module << 10 | part << 9;
        sector.pitch = static_cast<float>(pitch);
        sector.dy = static_cast<float>(size / along * cos);
        sector.x0 = static_cast<float>(u / cos);
        sector.y0 = static_cast<float>(v * cos - (u - pivot) * sin);
        sector.z0 = static_cast<float>(ut_layer_z[layer] + depth);
        sector.sx = static_cast<float>(pitch / cos);
        sector.sy = static_cast<float>(-pitch * sin);
        sectors.push_back(sector);
      }
    }
  }
}

void place_ut_sectors(LhcbGeometry& geometry) {
  size_t placed = 0;
  for (int layer = 0; layer < ut::layers; ++layer) {
    const int staves = layer < 2 ? 8 : 9;
    std::vector<UtSector> sectors;
    for (int stave = staves - 1; stave >= 0; --stave) add_ut_stave(layer, 0, stave, sectors);
    for (int stave = 0; stave < staves; ++stave) add_ut_stave(layer, 1, stave, sectors);
    int input = layer * ut::boards / ut::layers * ut::slots_per_board;
    for (UtSector& sector : sectors) {
      sector.board = input / ut::slots_per_board;
      sector.slot = input++ % ut::slots_per_board;
      geometry.ut_sectors.at(placed++) = sector;
    }
  }
}

struct Bending {
  double integral = 0;      // tesla mm
  double displacement = 0;  // tesla mm^2
};

// Integrates the field that bends in x along the line y = ty (z - origin_z).
Bending bending(double ty, double origin_z, double from_z, double to_z) {
  constexpr int steps = 100;
  const double dz = (to_z - from_z) / steps;
  Bending sum;
  for (int step = 0; step < steps; ++step) {
    const double z = from_z + (step + 0.5) * dz;
    const Vector3 field = fringe_field({0, ty * (z - origin_z), z});
    const double slice = (field.y - ty * field.z) * dz;
    sum.integral += slice;
    sum.displacement += slice * (to_z - z);
  }
  return sum;
}

void tabulate_field(LhcbGeometry& geometry) {
  constexpr int slopes = 31, origins = 11, states = 11;
  size_t at = 0;
  for (int j = 0; j < slopes; ++j) {
    const auto displacement = [j](double z) { return bending(0.01 * j, 0, 0, z).displacement; };
    for (const double z : ut_layer_z) {
      geometry.deflection[at++] = static_cast<float>(displacement(ut::middle_z) / displacement(z));
    }
  }
  at = 0;
  for (int k = 0; k < states; ++k) {
    for (int j = 0; j < origins; ++j) {
      for (int i = 0; i < slopes; ++i) {
        const double tesla_mm = bending(-0.3 + 0.02 * i, -250 + 50.0 * j, 80.0 * k, ut::middle_z).integral;
        geometry.field_integral[at++] = static_cast<float>(tesla_mm / 1000);
      }
    }
  }
}

template <class Data>
LhcbPart<Data> part_by(void (*make)(Data&)) {
  auto data = std::make_shared<Data>();
  make(*data);
  return {data, ""};
}

}  // namespace

LhcbGeometry nominal_lhcb() {
  LhcbGeometry geometry{};
  place_velo_modules(geometry);
  place_velo_columns(geometry);
  place_velo_sensors(geometry);
  place_ut_sectors(geometry);
  tabulate_field(geometry);
  geometry.ecal = part_by(make_nominal_ecal);
  geometry.scifi = part_by(make_nominal_scifi);
  geometry.muon = part_by(make_nominal_muon);
  geometry.muon_windows = part_by(make_nominal_muon_windows);
  geometry.polarity = -1;
  return geometry;
}

}  // namespace sluice
