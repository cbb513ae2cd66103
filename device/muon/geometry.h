// The muon stations' tiles, and their geometry as kernels use it.
#pragma once

#include <cstdint>

#include "stream/backend/target.h"

namespace sluice {
namespace muon {

inline constexpr int stations = 4, regions = 4;
inline constexpr int areas = stations * regions;  // numbered by station, then by region

SLUICE_ANYWHERE constexpr float station_z(int station) {
  return 15260.F + 1203.F * static_cast<float>(station);
}

// The two calorimeters before the first station, or the 80 cm of iron before another.
struct Absorber {
  float z, depth;
  float scattering;  // the angle times the momentum
  float loss;        // of a muon's energy
};
SLUICE_ANYWHERE constexpr Absorber absorber_before(int station) {
  return station == 0 ? Absorber{13800, 2500, 135, 2000} : Absorber{station_z(station) - 600, 800, 100, 1150};
}

inline constexpr uint8_t bank = 13, bank_version = 2, recorded_version = 3;
inline constexpr int boards = 10, board_channels = 4096;
inline constexpr int recorded_boards = 44, links = 24, link_channels = 48, recorded_source_bits = 255;

// Most pads are read out as the crossing of two strips.
enum Kind : uint8_t { pad, x_strip, y_strip };
inline constexpr int kinds = 3;

// A quarter of an area is twice that many columns and rows, less the corner that the regions inside it fill.
struct Grid {
  int columns, rows;

  [[nodiscard]] SLUICE_ANYWHERE constexpr int tiles() const { return 3 * columns * rows; }
};

SLUICE_ANYWHERE constexpr Grid grid_of(int kind, int area) {
  const int region = area % regions, columns = area < 2 * regions ? 48 : 12;
  if (kind == pad || (columns == 12 && region == 0)) return {columns, 8};
  if (kind == x_strip) return {columns, region == 0 ? 1 : 2};
  return {region == 0 ? 8 : (region == 1 ? 4 : 2), 8};
}

// LHCb's name for a rectangle. Columns and rows count away from the beam.
struct Tile {
  int name;

  SLUICE_ANYWHERE static constexpr Tile at(Grid grid, int area, int quarter, int column, int row) {
    return {grid.rows << 24 | grid.columns << 18 | area << 14 | quarter << 12 | column << 5 | row};
  }
  [[nodiscard]] SLUICE_ANYWHERE constexpr int row() const { return name & 31; }
  [[nodiscard]] SLUICE_ANYWHERE constexpr int column() const { return name >> 5 & 127; }
  [[nodiscard]] SLUICE_ANYWHERE constexpr int quarter() const { return name >> 12 & 3; }
  [[nodiscard]] SLUICE_ANYWHERE constexpr int area() const { return name >> 14 & 15; }
  [[nodiscard]] SLUICE_ANYWHERE constexpr Grid grid() const { return {name >> 18 & 63, name >> 24 & 31}; }
  // Only a strip in y has fewer columns than the pads, and only one in x fewer rows.
  [[nodiscard]] SLUICE_ANYWHERE constexpr Kind kind() const {
    const Grid pads = grid_of(pad, area());
    return grid().columns < pads.columns ? y_strip : (grid().rows < pads.rows ? x_strip : pad);
  }
  // Its place among those of its kind and area.
  [[nodiscard]] SLUICE_ANYWHERE constexpr int number() const {
    const auto [columns, rows] = grid();
    return grid().tiles() * quarter() +
           (row() < rows ? columns * (row() - 1) : columns * (2 * row() - rows)) + column();
  }
};

}  // namespace muon

struct MuonGeometry {
  static constexpr const char* name = "muon_geometry";
  static constexpr int tiles = 65088;

  struct Place {
    float x, y, z, half_x, half_y;
  };

  int32_t first[muon::kinds][muon::areas];
  Place places[tiles];

  // The tile of each channel, or 0. A board that sends no bank has no channels, or no links.
  int32_t channels[muon::boards];
  int32_t tile_of_channel[muon::boards][muon::board_channels];
  int32_t links[muon::recorded_boards];
  int32_t tile_of_link[muon::recorded_boards][muon::links][muon::link_channels];
  bool has_channels, has_links;

  [[nodiscard]] SLUICE_ANYWHERE const Place& place(muon::Tile tile) const {
    return places[first[tile.kind()][tile.area()] + tile.number()];
  }
};

// A hit is in a track's field of interest within 1.2 (a + b exp(-c p / GeV)) of its half widths.
struct MuonWindows {
  static constexpr const char* name = "muon_windows";

  struct Width {
    float a, b, c;
  };
  Width x[muon::areas], y[muon::areas];
};

}  // namespace sluice
