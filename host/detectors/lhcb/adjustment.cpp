#include "host/detectors/lhcb/adjustment.h"

#include "host/detectors/displacement.h"
#include "host/detectors/lhcb/lhcb.h"
#include "host/detectors/part_constants.h"

namespace sluice {
namespace {

// The source of each of n boards, or -1.
template <class SourceOf>
std::vector<int> sources_by_board(int n, SourceOf source_of) {
  std::vector<int> sources = sources_below(n);
  std::ranges::transform(sources, sources.begin(), source_of);
  return sources;
}

// A copy that can be changed, in the part's place.
template <class Data>
Data& own_copy(LhcbPart<Data>& part) {
  const auto copy = std::make_shared<Data>(*part.data);
  part.data = copy;
  return *copy;
}

void align_velo(LhcbGeometry& geometry, int module, const Displacement& by) {
  const Move move(by, geometry.module_z[module]);
  for (auto& [r, t] : std::span(geometry.velo_sensors).subspan(size_t{4} * module, 4)) {
    move.point(t[0], t[1], t[2]);
    for (size_t axis = 0; axis < 3; ++axis) move.direction(r[axis], r[3 + axis], r[6 + axis]);
  }
  geometry.module_z[module] += static_cast<float>(by.z);
}

// Strips keep their layer's tilt, so each is right at its middle.
void align_ut(LhcbGeometry& geometry, int layer, const Displacement& by) {
  const auto is_own = [&](const UtSector& sector) { return sector.layer == layer; };
  double z = 0;
  for (const UtSector& sector : geometry.ut_sectors) z += is_own(sector) ? sector.z0 : 0;
  const Move move(by, z / static_cast<double>(std::ranges::count_if(geometry.ut_sectors, is_own)));
  const float tilt = ut_dxdy[layer];
  for (UtSector& s : geometry.ut_sectors) {
    if (!is_own(s)) continue;
    float y = s.y0 + s.dy / 2, x = s.x0 + tilt * y, step = s.sx + tilt * s.sy;
    move.point(x, y, s.z0);
    move.direction(step, s.sy, s.sz);
    s.x0 = x - tilt * y, s.y0 = y - s.dy / 2, s.sx = step - tilt * s.sy;
  }
}

void align_scifi(ScifiGeometry& fibres, int layer, const Displacement& by) {
  constexpr size_t each = scifi::mats / scifi::layers;
  const auto dz = static_cast<float>(by.z - fibres.dzdy * by.y);
  for (ScifiGeometry::Mat& mat : std::span(fibres.mats).subspan(each * layer, each)) {
    mat.x0 += static_cast<float>(by.x - fibres.dxdy[layer] * by.y);
    mat.y0 += static_cast<float>(by.y);
    mat.z0 += dz;
  }
  fibres.z[layer] += dz;
}

void align_muon(MuonGeometry& stations, int station, const Displacement& by) {
  const Move move(by, muon::station_z(station));
  for (MuonGeometry::Place& place : stations.places) {
    if (std::abs(place.z - muon::station_z(station)) < (muon::station_z(1) - muon::station_z(0)) / 2)
      move.point(place.x, place.y, place.z);
  }
}

// From a sample of the channels.
ScifiLoss scifi_loss(const ScifiGeometry& fibres, const Faulty& masked) {
  constexpr int stride = 17;
  float all = 0, lost = 0;
  for (int channel = scifi::first_channel; masked.has_channels() && scifi::mat_of(channel) < scifi::mats;
       channel += stride) {
    if (fibres.mats[scifi::mat_of(channel)].half_pitch == 0) continue;
    ++all;
    lost += masked.has_channel(static_cast<int32_t>(scifi::lhcb_id_prefix) + channel) ? 1.F : 0.F;
  }
  return {lost / std::max(all, 1.F) + static_cast<float>(masked.sources.size()) / scifi::boards};
}

}  // namespace

Adjustable lhcb_adjustable(const LhcbGeometry& geometry) {
  constexpr int32_t id_range = 1 << 28;
  const auto first_id = [](uint32_t prefix) { return static_cast<int32_t>(prefix); };
  Adjustable all{.has_polarity = true, .beam_reach = 50};
  all.parts.push_back({.name = "velo",
                       .bank_types = {velo::retina_bank, velo::pixel_bank},
                       .numberings = {sources_below(velo::sensors), sources_below(velo::sensors / 2)},
                       .source_bits = velo::recorded_source_bits,
                       .first_channel = first_id(velo::lhcb_id_prefix),
                       .last_channel = first_id(velo::lhcb_id_prefix) + (velo::sensors << 18) - 1,
                       .channel_bits = velo::channel_bits,
                       .modules = velo::modules,
                       .algorithms = {"velo_decode"},
                       .beam_algorithms = {"velo_tracks", "vertices"}});
  const auto is_ut_board = [&](int board) {
    return std::ranges::count(geometry.ut_sectors, board, &UtSector::board) > 0;
  };
  all.parts.push_back(
      {.name = "ut",
       .bank_types = {ut::bank},
       .numberings = {sources_by_board(ut::boards, [&](int b) { return is_ut_board(b) ? b : -1; }),
                      sources_by_board(ut::boards,
                                       [&](int b) { return is_ut_board(b) ? ut::recorded_source(b) : -1; })},
       .source_bits = ut::recorded_source_bits,
       .first_channel = first_id(ut::lhcb_id_prefix),
       .last_channel = first_id(ut::lhcb_id_prefix) + id_range - 1,
       .modules = ut::layers,
       .algorithms = {"ut_decode"}});
  if (const ScifiGeometry* fibres = geometry.scifi.data.get()) {
    const auto linked = [&](int b) {
      return fibres->has_links && std::ranges::max(fibres->first_of_link[b]) >= 0 ? fibres->sources[b] : -1;
    };
    // The search counts on the fibres' tilts.
    all.parts.push_back(
        {.name = "scifi",
         .bank_types = {scifi::bank},
         .numberings = {sources_by_board(scifi::boards, [&](int b) { return fibres->has_bases ? b : -1; }),
                        sources_by_board(scifi::boards, linked)},
         .source_bits = 0xFFFF,
         .first_channel = first_id(scifi::lhcb_id_prefix) + scifi::first_channel,
         .last_channel = first_id(scifi::lhcb_id_prefix) + scifi::first_channel + 512 * scifi::mats - 1,
         .modules = scifi::layers,
         .freedoms = {"x", "y", "z"},
         .algorithms = {"scifi_decode"}});
  }
  if (const MuonGeometry* stations = geometry.muon.data.get()) {
    all.parts.push_back(
        {.name = "muon",
         .bank_types = {muon::bank},
         .numberings = {sources_by_board(muon::boards,
                                         [&](int b) { return stations->channels[b] > 0 ? b : -1; }),
                        sources_by_board(muon::recorded_boards,
                                         [&](int b) { return stations->links[b] > 0 ? b : -1; })},
         .source_bits = muon::recorded_source_bits,
         .first_channel = 1,
         .last_channel = 2 * id_range - 1,
         .modules = muon::stations,
         .algorithms = {"muon_decode"}});
  }
  if (const EcalGeometry* cells = geometry.ecal.data.get()) {
    const auto code = [&](int card) {
      return cells->has_card[card] && std::ranges::max(cells->cell_of[card]) >= 0 ? ecal::first_card + card
                                                                                  : -1;
    };
    all.parts.push_back({.name = "ecal",
                         .bank_types = {ecal::bank, ecal::recorded_bank},
                         .numberings = {sources_by_board(ecal::cards, code)},
                         .last_channel = ecal::cells - 1,
                         .modules = 1,
                         .freedoms = {"x", "y"},
                         .algorithms = {"ecal_decode.threshold=25"}});
  }
  return all;
}

LhcbGeometry lhcb_aligned(LhcbGeometry geometry, const Adjustments& adjustments) {
  const auto [x, y] = adjustments.beam_or(geometry.beam_x, geometry.beam_y);
  geometry.beam_x = static_cast<float>(x), geometry.beam_y = static_cast<float>(y);
  for (const auto& [module, by] : adjustments.part("velo").modules) align_velo(geometry, module, by);
  for (const auto& [layer, by] : adjustments.part("ut").modules) align_ut(geometry, layer, by);
  for (const auto& [layer, by] : adjustments.part("scifi").modules)
    align_scifi(own_copy(geometry.scifi), layer, by);
  for (const auto& [station, by] : adjustments.part("muon").modules)
    align_muon(own_copy(geometry.muon), station, by);
  for (const auto& [whole, by] : adjustments.part("ecal").modules) {
    EcalGeometry& cells = own_copy(geometry.ecal);
    for (float& cell_x : cells.x) cell_x += static_cast<float>(by.x);
    for (float& cell_y : cells.y) cell_y += static_cast<float>(by.y);
  }
  return geometry;
}

void disconnect(LhcbGeometry& geometry, const Faulty& muon, const Faulty& ecal) {
  if (muon.has_channels()) {
    MuonGeometry& stations = own_copy(geometry.muon);
    const auto unplug = [&](auto& tiles) {
      std::ranges::replace_if(tiles, [&](int tile) { return muon.has_channel(tile); }, 0);
    };
    std::ranges::for_each(stations.tile_of_channel, unplug);
    for (auto& board : stations.tile_of_link) std::ranges::for_each(board, unplug);
  }
  if (!ecal.has_channels() && ecal.sources.empty()) return;
  EcalGeometry& cells = own_copy(geometry.ecal);
  for (int card = 0; card < ecal::cards; ++card) {
    for (int16_t& cell : cells.cell_of[card]) {
      if (ecal.has_source(ecal::first_card + card) || ecal.has_channel(cell)) cell = -1;
    }
  }
}

Conditions lhcb_conditions(const LhcbGeometry& geometry, const Adjustments& adjustments) {
  LhcbGeometry real = lhcb_aligned(geometry, adjustments);
  disconnect(real, adjustments.part("muon").masked(), adjustments.part("ecal").masked());
  Conditions conditions = lhcb_constants(real);
  conditions.cabling = lhcb_cabling(real);
  conditions.beam = {real.beam_x, real.beam_y};
  if (real.scifi.data) conditions.set(scifi_loss(*real.scifi.data, adjustments.part("scifi").masked()));
  for (const char* part : {"velo", "ut", "scifi"}) {
    Faulty channels = adjustments.part(part).masked();
    channels.sources.clear();  // whose banks never reach the device
    set_mask(conditions, part, channels);
  }
  return conditions;
}

}  // namespace sluice
