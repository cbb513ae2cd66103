// The muon stations' tiles, cabling and fields of interest, from their files or from design dimensions.
#include <cmath>
#include <utility>

#include "host/detectors/lhcb/geometry_file.h"
#include "host/detectors/lhcb/geometry_parts.h"

namespace sluice {
namespace {

bool exists_in(muon::Grid grid, int column, int row) {
  return column < 2 * grid.columns && row < 2 * grid.rows && (column >= grid.columns || row >= grid.rows);
}

template <class Visit>
void for_tiles(int kind, int area, Visit visit) {
  const muon::Grid grid = muon::grid_of(kind, area);
  for (int quarter = 0; quarter < 4; ++quarter) {
    for (int row = 0; row < 2 * grid.rows; ++row) {
      for (int column = row < grid.rows ? grid.columns : 0; column < 2 * grid.columns; ++column)
        visit(muon::Tile::at(grid, area, quarter, column, row));
    }
  }
}

void number_tiles(MuonGeometry& geometry) {
  int next = 0;
  for (int kind = 0; kind < muon::kinds; ++kind) {
    for (int area = 0; area < muon::areas; ++area)
      geometry.first[kind][area] = std::exchange(next, next + 4 * muon::grid_of(kind, area).tiles());
  }
}

int read_tile(GeometryFile& file) {
  const muon::Tile tile{file.read_one("a channel's tile", 0, (1 << 29) - 1)};
  const muon::Grid grid = muon::grid_of(tile.kind(), tile.area());
  if (tile.name != 0 && (tile.grid().columns != grid.columns || tile.grid().rows != grid.rows ||
                         !exists_in(grid, tile.column(), tile.row())))
    file.refuse(file.offset() - 4, fmt::format("there is no tile {}", tile.name));
  return tile.name;
}

void read_muon_cabling(const std::filesystem::path& folder, MuonGeometry& geometry) {
  GeometryFile file(folder / "muon_geometry.bin", 12, 211468);
  if (file.read_one("the version", 2, 3) == 2) {
    geometry.has_channels = true;
    file.expect<uint64_t>("the number of boards", muon::boards);
    for (int board = 0; board < muon::boards; ++board) {
      geometry.channels[board] =
          static_cast<int>(file.read_one<uint64_t>("a board's channels", 0, muon::board_channels));
      for (int& tile : std::span(geometry.tile_of_channel[board]).first(geometry.channels[board]))
        tile = read_tile(file);
    }
  } else {
    geometry.has_links = true;
    file.read<muon::recorded_boards / 2>("a board's station", 0, muon::stations - 1);
    std::ranges::copy(file.read<muon::recorded_boards>("a board's links", 0, muon::links), geometry.links);
    file.read<size_t{2} * muon::recorded_boards * muon::links>("a link's region or quarter", 0, 3);
    for (auto& board : geometry.tile_of_link) {
      for (auto& link : board) std::ranges::generate(link, [&] { return read_tile(file); });
    }
  }
  file.expect_end();
}

void read_muon_table(GeometryFile& file, int kind, MuonGeometry& geometry) {
  const auto read_list = [&]<class T>(const char* what, T low, T high, size_t each = 1) {
    std::vector<T> values(each * file.read_one<uint64_t>("the length of a list", 1, 1 << 15));
    for (T& value : values) value = file.read_one(what, low, high);
    return values;
  };
  for (const auto size : {&muon::Grid::columns, &muon::Grid::rows}) {
    file.expect<uint64_t>("the number of regions", muon::areas);
    for (int area = 0; area < muon::areas; ++area)
      file.expect("a region's grid", muon::grid_of(kind, area).*size);
  }
  const size_t widths_at = file.offset();
  const auto half_x = read_list("a tile's half width", 0.F, 3000.F),
             half_y = read_list("a tile's half width", 0.F, 3000.F);
  file.expect<uint64_t>("the number of regions", muon::areas);
  const auto start = file.read<muon::areas>("a region's first tile", 0, 1 << 15);
  file.expect<uint64_t>("the number of stations", muon::stations);
  int first_width = 0;
  for (int station = 0; station < muon::stations; ++station) {
    const size_t centres_at = file.offset();
    const auto xyz = read_list("a tile's position", -20000.F, 20000.F, 3);
    for (int area = station * muon::regions; area < (station + 1) * muon::regions; ++area) {
      const muon::Grid grid = muon::grid_of(kind, area);
      for_tiles(kind, area, [&](muon::Tile tile) {
        // Where there are only pads, the strips' tables are not filled.
        if (tile.kind() != kind) return;
        const size_t centre = size_t{3} * (start[area] + tile.number());
        const size_t width = first_width + 6 * grid.rows * tile.quarter() + 2 * tile.column() / grid.columns +
                             (tile.row() < grid.rows ? 2 * tile.row() - 2 : 4 * tile.row() - 2 * grid.rows);
        if (centre >= xyz.size() || std::abs(xyz[centre + 2] - muon::station_z(station)) > 500)
          file.refuse(centres_at, fmt::format("tile {} has no place in its station", tile.name));
        if (width >= std::min(half_x.size(), half_y.size()) || std::min(half_x[width], half_y[width]) < 0.1F)
          file.refuse(widths_at, fmt::format("tile {} has no width", tile.name));
        geometry.places[geometry.first[kind][area] + tile.number()] = {
            xyz[centre], xyz[centre + 1], xyz[centre + 2], half_x[width], half_y[width]};
      });
      first_width += 24 * grid.rows;
    }
  }
}

// Of the corner that a region leaves out. The stations point to the origin, and each region doubles the last.
float inner_x(int area) {
  return 0.0201F * muon::station_z(area / muon::regions) * static_cast<float>(1 << area % muon::regions);
}
float inner_y(int area) { return 0.82F * inner_x(area); }

}  // namespace

void read_muon(const std::filesystem::path& folder, MuonGeometry& geometry) {
  number_tiles(geometry);
  read_muon_cabling(folder, geometry);
  GeometryFile file(folder / "muon_tables.bin", 1170868);
  file.read_one("the version", 2, 3);
  for (int kind = 0; kind < muon::kinds; ++kind) read_muon_table(file, kind, geometry);
  file.expect_end();
}

void read_muon_windows(const std::filesystem::path& folder, MuonWindows& windows) {
  GeometryFile file(folder / "muon_foi.bin", 384);
  for (int first = 0; first < muon::areas; first += muon::regions) {
    for (const auto term : {&MuonWindows::Width::a, &MuonWindows::Width::b, &MuonWindows::Width::c}) {
      for (MuonWindows::Width* widths : {windows.x, windows.y}) {
        for (int area = first; area < first + muon::regions; ++area)
          widths[area].*term =
              file.read_one("a field of interest's term", term == &MuonWindows::Width::a ? 0.1F : 0.F, 1e4F);
      }
    }
  }
}

// The channels take the tiles in turn.
void make_nominal_muon(MuonGeometry& geometry) {
  constexpr int board_channels = 2400, linked_channels = 16 * muon::link_channels;
  number_tiles(geometry);
  geometry.has_channels = geometry.has_links = true;
  int channel = 0, linked = 0;
  for (int area = 0; area < muon::areas; ++area) {
    const bool has_strips =
        muon::grid_of(muon::y_strip, area).columns < muon::grid_of(muon::pad, area).columns;
    const bool has_recorded_strips = has_strips && area != 2 && area != 3 && area != 15;
    for (int kind = 0; kind < (has_strips ? muon::kinds : 1); ++kind) {
      const muon::Grid grid = muon::grid_of(kind, area);
      const float half_x = inner_x(area) / static_cast<float>(2 * grid.columns),
                  half_y = inner_y(area) / static_cast<float>(2 * grid.rows);
      for_tiles(kind, area, [&](muon::Tile tile) {
        const float x = half_x * static_cast<float>(2 * tile.column() + 1),
                    y = half_y * static_cast<float>(2 * tile.row() + 1);
        geometry.places[geometry.first[kind][area] + tile.number()] = {
            tile.quarter() < 2 ? x : -x, tile.quarter() % 3 == 0 ? y : -y,
            muon::station_z(area / muon::regions), half_x, half_y};
        if ((kind != muon::pad) == has_strips) {
          const int board = channel++ / board_channels;
          geometry.tile_of_channel[board][geometry.channels[board]++] = tile.name;
        }
        if ((kind != muon::pad) == has_recorded_strips) {
          const int board = linked / linked_channels, link = linked % linked_channels / muon::link_channels;
          geometry.tile_of_link[board][link][linked++ % muon::link_channels] = tile.name;
          geometry.links[board] = link + 1;
        }
      });
    }
  }
}

// A tile, and three times the scattering of a muon of 6 GeV and of one of 40.
void make_nominal_muon_windows(MuonWindows& windows) {
  constexpr double slow = 6000, fast = 40000, fall = 0.15;
  for (int area = 0; area < muon::areas; ++area) {
    const int station = area / muon::regions;
    const auto spread = [&](double p) {
      double variance = 0;
      for (int before = 0; before <= station; ++before) {
        const muon::Absorber absorber = muon::absorber_before(before);
        const double lever = muon::station_z(station) - absorber.z,
                     after = std::max(p - absorber.loss, 0.3 * p);
        variance += absorber.scattering * absorber.scattering / (p * after) *
                    (lever * lever + absorber.depth * absorber.depth / 12);
        p = after;
      }
      return std::sqrt(variance);
    };
    const auto width = [&](double half) -> MuonWindows::Width {
      const double a = (1.5 + 3 * spread(fast) / half) / 1.2, at_slow = (1.5 + 3 * spread(slow) / half) / 1.2;
      return {static_cast<float>(a), static_cast<float>((at_slow - a) * std::exp(fall * slow / 1000)), fall};
    };
    const muon::Grid pads = muon::grid_of(muon::pad, area);
    windows.x[area] = width(inner_x(area) / (2. * pads.columns));
    windows.y[area] = width(inner_y(area) / (2. * pads.rows));
  }
}

}  // namespace sluice
