#include "host/detectors/lhcb/simulation/ut_banks.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "device/common/bank_versions.h"
#include "stream/raw_event.h"

namespace sluice {
namespace {

constexpr double threshold = 0.2;
constexpr int max_cluster_strips = 4;

// The entries that make one cluster, from the start of `strips`.
std::span<const StripCharge> first_cluster(std::span<const StripCharge> strips) {
  size_t size = 1;
  while (size < strips.size() && strips[size].sector == strips[0].sector &&
         strips[size].strip <= strips[size - 1].strip + 1 &&
         strips[size].strip < strips[0].strip + max_cluster_strips) {
    ++size;
  }
  return strips.first(size);
}

int centre_in_quarters(std::span<const StripCharge> cluster) {
  double charge = 0, moment = 0;
  for (const StripCharge& strip : cluster) {
    charge += strip.charge;
    moment += strip.charge * strip.strip;
  }
  return static_cast<int>(std::lround(4 * moment / charge));
}

void append_recorded_bank(std::vector<std::byte>& banks, int board, std::span<const uint16_t> clusters) {
  constexpr size_t row_words = 16, pulse_height = 16;
  std::vector<uint16_t> words(row_words);
  std::array<uint8_t, 8> counts{};
  for (const int cluster : clusters) {
    const int slot = cluster / 4 / ut::strips;
    uint8_t& count = counts[(slot + 4) % 8];
    if (count == UINT8_MAX) continue;  // which says that the slot has overflowed
    const size_t place = ut::recorded_place(slot, int{count++});
    words.resize(std::max(words.size(), round_up(place + 1, row_words)));
    words[place] = static_cast<uint16_t>(cluster / 4 % ut::strips << 5 | pulse_height);
  }
  std::memcpy(words.data(), counts.data(), counts.size());
  const auto source =
      static_cast<uint16_t>((5 + 2 * board / ut::boards) << system_shift | ut::recorded_source(board));
  append_bank(banks, {ut::bank, ut::recorded_version, source, std::as_bytes(std::span(words))});
}

}  // namespace

std::vector<HitLink> append_ut_banks(std::vector<std::byte>& banks, const LhcbGeometry& geometry,
                                     std::vector<StripCharge>& strips, bool is_recorded) {
  std::erase_if(strips, [](const StripCharge& strip) { return strip.charge < threshold; });
  std::ranges::sort(strips, {},
                    [](const StripCharge& s) { return std::tie(s.sector, s.strip, s.particle, s.charge); });

  // A bank begins with a 32-bit header, whose lower half counts the clusters.
  constexpr size_t header_size = 2;
  std::array<std::vector<uint16_t>, ut::boards> boards;
  for (const UtSector& sector : geometry.ut_sectors) boards.at(sector.board).resize(header_size);

  std::vector<HitLink> links;
  for (std::span<const StripCharge> rest = strips; !rest.empty();) {
    const auto cluster = first_cluster(rest);
    rest = rest.subspan(cluster.size());
    const UtSector& sector = geometry.ut_sectors[cluster[0].sector];
    const int centre = centre_in_quarters(cluster);
    boards[sector.board].push_back(static_cast<uint16_t>(4 * ut::strips * sector.slot + centre));
    for (const StripCharge& strip : cluster) {
      if (strip.particle == Particle::none) continue;
      links.push_back({strip.particle, ut::lhcb_id_prefix + sector.channel0 + centre / 4});
    }
  }

  for (int board = 0; board < ut::boards; ++board) {
    std::vector<uint16_t>& words = boards[board];
    if (words.empty()) continue;
    if (is_recorded) {
      append_recorded_bank(banks, board, std::span(words).subspan(header_size));
      continue;
    }
    words[0] = static_cast<uint16_t>(words.size() - header_size);
    append_bank(banks,
                {ut::bank, ut::bank_version, static_cast<uint16_t>(board), std::as_bytes(std::span(words))});
  }
  return links;
}

}  // namespace sluice
