#include "host/detectors/lhcb/simulation/muon_response.h"

#include <cmath>
#include <ranges>

#include "device/common/bank_versions.h"
#include "host/io/byte_cursor.h"
#include "host/simulation/noisy_channels.h"

namespace sluice {
namespace {

constexpr int on_time = 7;

bool is_pad(int area, int column, int row) {
  const muon::Grid pads = muon::grid_of(muon::pad, area);
  return column >= 0 && row >= 0 && column < 2 * pads.columns && row < 2 * pads.rows &&
         (column >= pads.columns || row >= pads.rows);
}

auto fired_between(const std::set<int>& fired, int first, int channels) {
  return std::ranges::subrange(fired.lower_bound(first), fired.lower_bound(first + channels));
}

}  // namespace

MuonResponse::MuonResponse(std::shared_ptr<const MuonGeometry> geometry, bool is_recorded,
                           Adjustments::Part state)
    : geometry_(std::move(geometry)), is_recorded_(is_recorded), state_(std::move(state)) {
  int channel = 0;
  const auto add = [&](const auto& tiles) {
    for (const int tile : tiles) channel_of_tile_.emplace(tile, channel++);
  };
  if (is_recorded) {
    for (const auto& board : geometry_->tile_of_link) std::ranges::for_each(board, add);
  } else {
    std::ranges::for_each(geometry_->tile_of_channel, add);
  }
}

void MuonResponse::append_banks(std::vector<std::byte>& banks, const std::vector<Flight>& flights,
                                size_t primaries, Random& random) {
  // Soft showers for a thousand primaries, by area, as the full simulation's occupancy asks.
  constexpr std::array<double, muon::areas> showers{64, 46,  18,  6,   26,  11,  5.5, 5.5,
                                                    14, 4.5, 1.4, 1.1, 7.5, 3.5, 1.9, 1.4};
  fired_.clear();
  for (const Flight& flight : flights) follow(flight, random);
  for (int area = 0; area < muon::areas; ++area) {
    const muon::Grid pads = muon::grid_of(muon::pad, area);
    for (int left = random.poisson(showers[area] * static_cast<double>(primaries) / 1000); left > 0;) {
      // More of them are near the beam.
      const int column = random.below(2 * pads.columns), row = random.below(2 * pads.rows),
                quarter = random.below(4);
      if (!is_pad(area, column, row) ||
          !random.chance(1 / std::hypot(1. * column / pads.columns, 1. * row / pads.rows)))
        continue;
      fire(muon::Tile::at(pads, area, quarter, column, row), random);
      --left;
    }
  }
  add_noise(random);
  for (int board = 0; board < (is_recorded_ ? muon::recorded_boards : muon::boards); ++board) {
    if (state_.dead.has_source(board)) continue;
    if (is_recorded_ && geometry_->links[board] > 0) {
      const auto source =
          static_cast<uint16_t>((13 + 2 * board / muon::recorded_boards) << system_shift | board);
      append_bank(banks, {muon::bank, muon::recorded_version, source, framed_bank(board)});
    } else if (!is_recorded_ && geometry_->channels[board] > 0) {
      append_bank(banks, {muon::bank, muon::bank_version, static_cast<uint16_t>(board), counted_bank(board)});
    }
  }
}

void MuonResponse::add_noise(Random& random) {
  constexpr int hits_of_noisy_board = 600;
  for (const int tile : draw_noisy_channels(state_.noisy, random)) {
    if (const auto found = channel_of_tile_.find(tile); found != channel_of_tile_.end())
      fired_.insert(found->second);
  }
  for (const int board : state_.noisy.sources) {
    if (!is_recorded_ && board >= muon::boards) continue;
    const int first = board * (is_recorded_ ? muon::links * muon::link_channels : muon::board_channels);
    const int channels =
        is_recorded_ ? geometry_->links[board] * muon::link_channels : geometry_->channels[board];
    for (int n = channels > 0 ? hits_of_noisy_board : 0; n > 0; --n)
      fired_.insert(first + random.below(channels));
  }
}

void MuonResponse::follow(Flight flight, Random& random) {
  constexpr double calorimeter_z = 12500, punch_through_per_gev = 0.004, goes_on = 0.15, shower_spread = 3;
  if (is_hadron(flight.pdg) && draw_decay_length(flight, random) < calorimeter_z - flight.position.z) {
    std::vector<Particle> daughters;
    flight.position = flight.straight_to(random.uniform(flight.position.z, calorimeter_z));
    decay(flight, random, daughters);
    if (daughters.empty()) return;
    flight = Flight(daughters.front(), flight.index);
  }
  const bool is_muon = std::abs(flight.pdg) == pdg::muon;
  if (!is_muon && !(is_hadron(flight.pdg) && random.chance(punch_through_per_gev * flight.p / 1000))) return;
  for (int station = 0; station < muon::stations && flight.direction.z > 0.5; ++station) {
    const muon::Absorber absorber = muon::absorber_before(station);
    const double after = flight.p - absorber.loss * random.normal(1, 0.1);
    if (after < 200) return;
    const double angle = (is_muon ? 1 : shower_spread) * absorber.scattering / std::sqrt(flight.p * after);
    const auto [tx, ty] = random.normal_pair();
    const auto [dx, dy] = random.normal_pair();
    flight.position =
        flight.straight_to(absorber.z) + (angle * absorber.depth / std::sqrt(12.)) * Vector3{dx, dy, 0};
    flight.direction = unit(flight.direction + angle * Vector3{tx, ty, 0});
    flight.p = after;
    if (flight.direction.z > 0.5) cross_station(station, flight, random);
    if (!is_muon && !random.chance(goes_on)) return;
  }
}

void MuonResponse::cross_station(int station, const Flight& flight, Random& random) {
  constexpr double efficiency = 0.995;
  const Vector3 at = flight.straight_to(muon::station_z(station));
  const int quarter = at.x > 0 ? (at.y > 0 ? 0 : 1) : (at.y > 0 ? 3 : 2);
  for (int area = station * muon::regions; area < (station + 1) * muon::regions; ++area) {
    const muon::Grid pads = muon::grid_of(muon::pad, area);
    // The chambers stand at several z and leave no regular grid, so the outermost pad gives only a first
    // guess.
    const MuonGeometry::Place& corner =
        geometry_->place(muon::Tile::at(pads, area, quarter, 2 * pads.columns - 1, 2 * pads.rows - 1));
    const double column = at.x / corner.x * corner.z / at.z * (2 * pads.columns - 0.5),
                 row = at.y / corner.y * corner.z / at.z * (2 * pads.rows - 0.5);
    if (!(column < 2 * pads.columns + 2 && row < 2 * pads.rows + 1)) continue;
    for (int c = static_cast<int>(column) - 3; c <= column + 3; ++c) {
      for (int r = static_cast<int>(row) - 1; r <= row + 1; ++r) {
        if (!is_pad(area, c, r)) continue;
        const muon::Tile pad = muon::Tile::at(pads, area, quarter, c, r);
        const MuonGeometry::Place& place = geometry_->place(pad);
        const Vector3 there = flight.straight_to(place.z);
        if (std::abs(there.x - place.x) <= place.half_x && std::abs(there.y - place.y) <= place.half_y &&
            random.chance(efficiency))
          fire(pad, random);
      }
    }
  }
}

void MuonResponse::fire(muon::Tile pad, Random& random) {
  constexpr double cross_talk = 0.2;
  const int area = pad.area();
  const muon::Grid pads = pad.grid();
  const int beside = random.chance(cross_talk) ? random.sign() : 0;
  for (const int column : {pad.column(), pad.column() + beside}) {
    if (!is_pad(area, column, pad.row())) continue;
    // Either the pad has a channel, or its two strips have.
    for (int kind = 0; kind < muon::kinds; ++kind) {
      const muon::Grid grid = muon::grid_of(kind, area);
      const muon::Tile tile = muon::Tile::at(grid, area, pad.quarter(), column * grid.columns / pads.columns,
                                             pad.row() * grid.rows / pads.rows);
      if (const auto found = channel_of_tile_.find(tile.name); found != channel_of_tile_.end())
        fired_.insert(found->second);
    }
  }
}

// All channels go into the first of the four blocks.
std::vector<std::byte> MuonResponse::counted_bank(int board) const {
  const auto channels = fired_between(fired_, board * muon::board_channels, muon::board_channels);
  std::vector<std::byte> payload;
  append_values(payload, uint32_t{0}, static_cast<uint16_t>(std::ranges::distance(channels)));
  for (const int channel : channels)
    append_values(payload,
                  static_cast<uint16_t>(on_time * muon::board_channels + channel % muon::board_channels));
  append_values(payload, uint32_t{0}, uint16_t{0});
  return payload;
}

std::vector<std::byte> MuonResponse::framed_bank(int board) const {
  constexpr size_t before_times = 13, most_times = 12;
  std::vector<std::byte> payload(1);
  for (int link = 0; link < geometry_->links[board]; ++link) {
    std::vector<int> digits(1);
    for (const int channel :
         fired_between(fired_, (board * muon::links + link) * muon::link_channels, muon::link_channels)) {
      digits.resize(std::max(digits.size(), before_times));
      digits[before_times - 1 - channel % muon::link_channels / 4] |= 1 << channel % 4;
      if (digits.size() < before_times + most_times) digits.push_back(on_time);
    }
    digits.resize(round_up(digits.size(), 2));
    digits[0] = static_cast<int>(digits.size() / 2 - 1);
    for (size_t d = 0; d < digits.size(); d += 2)
      payload.push_back(static_cast<std::byte>(digits[d] << 4 | digits[d + 1]));
  }
  return payload;
}

}  // namespace sluice
