#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "device/ut/geometry.h"
#include "device/velo/collections.h"
#include "device/velo/geometry.h"
#include "host/detectors/lhcb/lhcb.h"
#include "host/io/mdf/bank_types.h"

namespace sluice {
namespace {

constexpr float far = std::numeric_limits<float>::max();
constexpr float last_strip = ut::strips;

VeloGeometry velo_geometry(const LhcbGeometry& from) {
  VeloGeometry to{};
  std::ranges::copy(from.column_x, to.column_x);
  std::ranges::copy(from.column_pitch, to.column_pitch);
  for (int s = 0; s < velo::sensors; ++s) {
    const auto& [r, t] = from.velo_sensors[s];
    to.sensors[s] = {{r[0], r[1], t[0]}, {r[3], r[4], t[1]}, {r[6], r[7], t[2]}};
  }
  for (size_t pair = 0; pair < velo::pairs; ++pair) {
    to.pair_z[pair] = 0.5F * (from.module_z[2 * pair] + from.module_z[2 * pair + 1]);
  }
  return to;
}

// The lowest and highest value that origin + strip * step takes on a sector.
std::pair<float, float> extent(float origin, float step) {
  return std::minmax({origin, origin + last_strip * step});
}

using Group = std::vector<UtSector>;

std::vector<Group> groups_of(const LhcbGeometry& geometry, int layer) {
  std::map<std::pair<int, int>, Group> by_stave;
  for (const UtSector& sector : geometry.ut_sectors) {
    if (sector.layer == layer) by_stave[{sector.side, sector.stave}].push_back(sector);
  }
  std::vector<Group> groups;
  for (auto& [stave, group] : by_stave) {
    std::ranges::stable_sort(group, {},
                             [](const UtSector& s) { return s.y0 + 0.5F * (s.dy + last_strip * s.sy); });
    groups.push_back(group);
  }
  std::ranges::stable_sort(groups, {}, [](const Group& group) { return group.front().x0; });
  return groups;
}

// The searches need bounds that rise, so each is widened to its neighbours' where sectors overlap.
void make_rising(float* low, float* high, int n) {
  for (int i = 1; i < n; ++i) {
    high[i] = std::max(high[i], high[i - 1]);
    low[n - 1 - i] = std::min(low[n - 1 - i], low[n - i]);
  }
}

UtGeometry ut_geometry(const LhcbGeometry& from) {
  UtGeometry to{};
  for (auto& board : to.sector_of_slot) std::ranges::fill(board, -1);
  int next = 0;
  for (int l = 0; l < ut::layers; ++l) {
    UtGeometry::Layer& layer = to.layers[l];
    float z_low = far;
    float z_high = -far;
    layer.first_sector[0] = next;
    for (const Group& group : groups_of(from, l)) {
      const int g = layer.groups++;
      layer.x_low[g] = far;
      layer.x_high[g] = -far;
      for (const UtSector& s : group) {
        to.sector_of_slot[s.board][s.slot] = next;
        to.sectors[next] = {s.x0,
                            s.y0,
                            s.z0,
                            s.sx,
                            s.sy,
                            s.sz,
                            s.dy,
                            12 / (s.pitch * s.pitch),
                            static_cast<int32_t>(ut::lhcb_id_prefix + s.channel0),
                            l};
        to.y_low[next] = extent(s.y0 + std::min(s.dy, 0.F), s.sy).first;
        to.y_high[next++] = extent(s.y0 + std::max(s.dy, 0.F), s.sy).second;
        layer.x_low[g] = std::min(layer.x_low[g], extent(s.x0, s.sx).first);
        layer.x_high[g] = std::max(layer.x_high[g], extent(s.x0, s.sx).second);
        z_low = std::min(z_low, extent(s.z0, s.sz).first);
        z_high = std::max(z_high, extent(s.z0, s.sz).second);
      }
      const int first = layer.first_sector[g];
      make_rising(to.y_low + first, to.y_high + first, next - first);
      layer.first_sector[g + 1] = next;
    }
    make_rising(layer.x_low, layer.x_high, layer.groups);
    layer.z = 0.5F * (z_low + z_high);
    layer.half_depth = 0.5F * (z_high - z_low);
    layer.dxdy = ut_dxdy[l];
  }
  for (size_t i = 0; i < ut::sectors; ++i) {
    const UtSector& sector = from.ut_sectors[i];
    if (from.is_ut_backwards[i]) to.last_strip[to.sector_of_slot[sector.board][sector.slot]] = ut::strips - 1;
  }
  return to;
}

// The table's third axis is the z of the VELO state, which here is always velo::end_z.
UtField ut_field(const LhcbGeometry& from) {
  constexpr float planes = velo::end_z / 80;
  constexpr auto below = static_cast<size_t>(planes);
  constexpr size_t plane_size = size_t{UtField::slopes} * UtField::origins;
  // The table may be that of either polarity. With the magnet down, which is -1, its integrals are positive.
  const bool is_down = std::accumulate(from.field_integral.begin(), from.field_integral.end(), 0.) >= 0;
  const float sign = is_down == (from.polarity < 0) ? 1 : -1;
  UtField to{};
  for (size_t i = 0; i < plane_size; ++i) {
    const float* entry = &from.field_integral[below * plane_size + i];
    to.integral[i / UtField::slopes][i % UtField::slopes] =
        sign * (entry[0] + (planes - below) * (entry[plane_size] - entry[0]));
  }
  return to;
}

}  // namespace

Conditions lhcb_constants(const LhcbGeometry& geometry) {
  Conditions conditions;
  conditions.set(Beamline{geometry.beam_x, geometry.beam_y});
  conditions.set(velo_geometry(geometry));
  conditions.set(ut_geometry(geometry));
  conditions.set(ut_field(geometry));
  conditions.set(Dipole{5250, -1200 * geometry.polarity});
  const auto set_part = [&]<class Data>(const LhcbPart<Data>& part) {
    part.data ? conditions.set(*part.data) : conditions.withhold<Data>(part.fault);
  };
  set_part(geometry.ecal);
  EcalCards cards{};
  for (int card = 0; geometry.ecal.data && card < ecal::cards; ++card) {
    for (const int cell : geometry.ecal.data->cell_of[card]) {
      if (cell >= 0) cards.of_cell[cell] = static_cast<uint8_t>(card);
    }
  }
  conditions.set(cards);
  set_part(geometry.scifi);
  set_part(geometry.muon);
  set_part(geometry.muon_windows);
  return conditions;
}

Cabling lhcb_cabling(const LhcbGeometry& geometry) {
  Cabling cabling{.name = {bank::odin, 6, 7, 40}};
  // source_of(board) is negative for a board that is not in use.
  const auto add = [&](uint8_t type, int version, int boards, auto source_of, uint16_t source_bits = 0xFFFF) {
    std::set<uint16_t> sources;
    for (int board = 0; board < boards; ++board) {
      if (source_of(board) >= 0) sources.insert(static_cast<uint16_t>(source_of(board)));
    }
    cabling.readouts.push_back(
        {type, static_cast<uint8_t>(version), {sources.begin(), sources.end()}, source_bits});
  };
  const std::identity every;
  add(velo::retina_bank, velo::retina_version, velo::sensors, every);
  add(velo::retina_bank, velo::recorded_version, velo::sensors / 2, every, velo::recorded_source_bits);
  add(velo::pixel_bank, velo::pixel_version, velo::sensors, every);
  const auto ut_board = [&](int sector) { return geometry.ut_sectors[sector].board; };
  add(ut::bank, ut::bank_version, ut::sectors, ut_board);
  add(
      ut::bank, ut::recorded_version, ut::sectors,
      [&](int sector) { return ut::recorded_source(ut_board(sector)); }, ut::recorded_source_bits);
  // The geometry cables the ECAL's cards but not its banks, so the decoder counts those.
  add(ecal::bank, ecal::bank_version, 0, every);
  if (const ScifiGeometry* fibres = geometry.scifi.data.get()) {
    const auto linked = [&](int board) {
      return std::ranges::max(fibres->first_of_link[board]) >= 0 ? fibres->sources[board] : -1;
    };
    for (int version = scifi::oldest_version; version <= scifi::recorded_version; ++version) {
      if (version < scifi::first_with_links && fibres->has_bases)
        add(scifi::bank, version, scifi::boards, every);
      if (version >= scifi::first_with_links && fibres->has_links)
        add(scifi::bank, version, scifi::boards, linked);
    }
  }
  if (const MuonGeometry* stations = geometry.muon.data.get()) {
    if (stations->has_channels)
      add(muon::bank, muon::bank_version, muon::boards,
          [&](int board) { return stations->channels[board] > 0 ? board : -1; });
    if (stations->has_links)
      add(
          muon::bank, muon::recorded_version, muon::recorded_boards,
          [&](int board) { return stations->links[board] > 0 ? board : -1; }, muon::recorded_source_bits);
  }
  return cabling;
}

}  // namespace sluice
