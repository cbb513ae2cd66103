#include "host/detectors/lhcb/simulation/ecal_response.h"

#include <span>

#include "device/common/bank_versions.h"
#include "host/simulation/noisy_channels.h"
#include "stream/raw_event.h"

namespace sluice {
namespace {

constexpr int squares_per_module = 6, ecal_squares = 64 * squares_per_module;

// Negative off the grid.
int ecal_square(double x, double y) {
  constexpr double per_mm = squares_per_module / double{ecal::module_width}, middle = 0.5 * ecal_squares;
  const double column = x * per_mm + middle, row = y * per_mm + middle;
  const bool inside = column >= 0 && column < ecal_squares && row >= 0 && row < ecal_squares;
  return inside ? static_cast<int>(row) * ecal_squares + static_cast<int>(column) : -1;
}

}  // namespace

EcalResponse::EcalResponse(const EcalGeometry& geometry, bool is_recorded, Faulty noisy)
    : geometry_(geometry),
      is_recorded_(is_recorded),
      noisy_(std::move(noisy)),
      cell_at_(size_t{ecal_squares} * ecal_squares, -1) {
  constexpr double step = double{ecal::module_width} / squares_per_module;
  for (int cell = 0; cell < ecal::cells; ++cell) {
    const auto across = static_cast<int>(std::lround(squares_per_module * geometry.fraction[cell]));
    const auto offset = [&](int i) { return (i - 0.5 * (across - 1)) * step; };
    for (int i = 0; i < across * across; ++i) {
      const int square =
          ecal_square(geometry.x[cell] + offset(i % across), geometry.y[cell] + offset(i / across));
      if (square >= 0) cell_at_[square] = static_cast<int16_t>(cell);
    }
  }
}

void EcalResponse::append_banks(std::vector<std::byte>& banks, const std::vector<Flight>& flights,
                                Random& random) {
  energy_.assign(ecal::cells, 0);
  for (const Flight& flight : flights) shower(flight, random);
  add_noise(random);
  if (is_recorded_) return append_recorded_banks(banks, random);

  constexpr int cards_in_a_bank = 8;
  uint16_t source = 0;
  for (int first = 0; first < ecal::cards; first += cards_in_a_bank) {
    words_.clear();
    for (int card = first; card < std::min(first + cards_in_a_bank, ecal::cards); ++card) {
      if (geometry_.has_card[card]) append_card(card, random);
    }
    if (!words_.empty())
      append_bank(banks, {ecal::bank, ecal::bank_version, source++, std::as_bytes(std::span(words_))});
  }
}

bool EcalResponse::is_hit_by(const Flight& flight) const {
  const Vector3 at = flight.straight_to(ecal::shower_z);
  const int square = ecal_square(at.x, at.y);
  return square >= 0 && cell_at_[square] >= 0;
}

void EcalResponse::shower(const Flight& flight, Random& random) {
  constexpr double stochastic_term = 0.1, ionisation = 330, hadron_shower_chance = 0.6, hadron_width = 3;
  const int kind = std::abs(flight.pdg);
  if (kind == pdg::muon_neutrino) return;
  const Vector3 at = flight.straight_to(ecal::shower_z);

  double energy = flight.p, width = 1;
  if (is_hadron(kind) && random.chance(hadron_shower_chance)) {
    energy *= random.uniform(0, 0.7);  // the rest leaks out of the back
    width = hadron_width;
  } else if (kind != pdg::photon && kind != pdg::electron) {
    if (flight.charge != 0) deposit(at.x, at.y, std::min(energy, ionisation));
    return;
  }
  energy = std::max(random.normal(energy, stochastic_term * std::sqrt(1000 * energy)), 0.0);

  // Rings of eight spots, with nine tenths of the energy inside a Moliere radius of 35 mm.
  struct Ring {
    double radius, share;
  };
  constexpr std::array<Ring, 3> rings{{{8, 0.65}, {28, 0.25}, {60, 0.1}}};
  constexpr double diagonal = std::numbers::sqrt2 / 2;
  constexpr std::array<double, 8> cosine{1, diagonal, 0, -diagonal, -1, -diagonal, 0, diagonal};
  for (const auto& [radius, share] : rings) {
    for (size_t i = 0; i < 8; ++i) {
      deposit(at.x + width * radius * cosine[i], at.y + width * radius * cosine[(i + 6) % 8],
              energy * share / 8);
    }
  }
}

void EcalResponse::add_noise(Random& random) {
  constexpr double mean_counts = 150;
  std::vector<int32_t> cells = draw_noisy_channels(noisy_, random);
  for (const int source : noisy_.sources)
    std::ranges::copy(geometry_.cell_of[source - ecal::first_card], std::back_inserter(cells));
  for (const int cell : cells) {
    if (cell >= 0)
      energy_[cell] += static_cast<float>(random.exponential(mean_counts) * geometry_.gain[cell]);
  }
}

void EcalResponse::deposit(double x, double y, double energy) {
  const int square = ecal_square(x, y);
  if (square >= 0 && cell_at_[square] >= 0) energy_[cell_at_[square]] += static_cast<float>(energy);
}

int EcalResponse::digitise(int cell, Random& random) const {
  // The sum of four random bytes is Gaussian enough, and far cheaper.
  constexpr float noise = 1.2F, sum_mean = 510, sum_sigma = 147.8F, largest = (1 << ecal::long_bits) - 1;
  const auto sum = static_cast<int>((random.bits() & 0x00FF00FF00FF00FF) * 0x0001000100010001 >> 48);
  const float counts = energy_[cell] / geometry_.gain[cell] + geometry_.pedestal +
                       (static_cast<float>(sum) - sum_mean) * (noise / sum_sigma);
  return static_cast<int>(std::min(counts + (ecal::long_offset + 0.5F), largest)) - ecal::long_offset;
}

void EcalResponse::append_recorded_banks(std::vector<std::byte>& banks, Random& random) {
  for (int first = 0; first < geometry_.slots; first += ecal::cards_per_bank) {
    words_.assign(ecal::header_words, 0);
    uint64_t pending = 0;
    for (int i = 0, filled = 0; i < ecal::cards_per_bank * ecal::channels; ++i) {
      const int card = geometry_.card_in_slot[first + i / ecal::channels];
      const int cell = card < 0 ? -1 : geometry_.cell_of[card][i % ecal::channels];
      pending = pending << ecal::long_bits | ((cell < 0 ? 0 : digitise(cell, random)) + ecal::long_offset);
      filled += ecal::long_bits;
      if (filled < 32) continue;
      filled -= 32;
      words_.push_back(static_cast<uint32_t>(pending >> filled));
    }
    const auto source =
        static_cast<uint16_t>(ecal::ecal_system << system_shift | first / ecal::cards_per_bank);
    append_bank(banks,
                {ecal::recorded_bank, ecal::recorded_version, source, std::as_bytes(std::span(words_))});
  }
}

void EcalResponse::append_card(int card, Random& random) {
  words_.push_back((ecal::first_card + card) << ecal::card_shift);
  const size_t pattern_at = words_.size();
  words_.push_back(0);
  uint32_t pattern = 0;
  uint64_t pending = 0;
  int filled = 0;
  for (int channel = 0; channel < ecal::channels; ++channel) {
    const int cell = geometry_.cell_of[card][channel];
    const int adc = cell < 0 ? 0 : digitise(cell, random);
    const bool is_long = adc < -ecal::short_offset || adc >= ecal::short_offset;
    const int stored = adc + (is_long ? ecal::long_offset : ecal::short_offset);
    pattern |= static_cast<uint32_t>(is_long) << channel;
    pending |= static_cast<uint64_t>(stored) << filled;
    filled += is_long ? ecal::long_bits : ecal::short_bits;
    if (filled >= 32) {
      words_.push_back(static_cast<uint32_t>(pending));
      pending >>= 32;
      filled -= 32;
    }
  }
  if (filled > 0) words_.push_back(static_cast<uint32_t>(pending));
  words_[pattern_at] = pattern;
}

}  // namespace sluice
