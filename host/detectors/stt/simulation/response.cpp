#include "host/detectors/stt/simulation/response.h"

#include <numeric>
#include <tuple>

#include "device/common/barrel.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/simulation/noisy_channels.h"

namespace sluice::stt {

void Response::add(const Particle& particle, std::span<const Crossing> crossings) {
  constexpr double efficiency = 0.99, resolution = 0.14;
  const size_t before = records_.size();
  for (const Crossing& crossing : crossings) {
    if (!random_.chance(efficiency)) continue;
    fire(crossing.tube, std::abs(random_.normal(crossing.distance, resolution)),
         static_cast<int32_t>(particles_.size()));
  }
  if (records_.size() == before) return;
  const auto single = [](double value) { return static_cast<float>(value); };
  const Vector3 &at = particle.position, &p = particle.momentum;
  const double pt = std::max(std::sqrt(perp2(p)), 1e-6);
  particles_.push_back({single(at.x), single(at.y), single(at.z), single(pt), single(std::atan2(p.y, p.x)),
                        single(p.z / pt),
                        single(-charge_of(particle.pdg) * tesla_ * curvature_per_tesla / pt), particle.pdg});
}

void Response::add_noise() {
  constexpr double occupancy = 3e-4;
  const auto stray = [&](int tube) {
    if (straws_.wires[tube].half_length > 0) fire(tube, random_.uniform(0, straws_.tube_radius), -1);
  };
  for (int n = random_.poisson(occupancy * straws_.id_count); n > 0; --n)
    stray(random_.below(straws_.id_count));
  std::ranges::for_each(draw_noisy_channels(state_.noisy, random_), stray);
  for (int tube = 1; !state_.noisy.sources.empty() && tube < straws_.id_count; ++tube) {
    if (state_.noisy.has_source(straws_.source_of(tube)) && random_.chance(0.5)) stray(tube);
  }
}

void Response::read_out(std::vector<std::byte>& banks) {
  shuffle();
  std::vector<DriftTime> times;
  std::vector<int32_t> labels;
  for (const Record& record : records_) {
    times.push_back(record.time);
    labels.push_back(record.label);
  }
  append_bank_array(banks, time_bank, bank_version, times, times_per_bank);
  append_bank_array(banks, label_bank, bank_version, labels);
  append_bank_array(banks, particle_bank, bank_version, particles_);
}

void Response::fire(int tube, double distance, int32_t label) {
  if (std::ssize(records_) == max_records || state_.dead.has_source(straws_.source_of(tube)) ||
      state_.dead.has_channel(tube))
    return;
  const double ticks = distance * (straws_.ns_per_mm + distance * straws_.ns_per_mm2) / ns_per_tick;
  records_.push_back({{static_cast<uint16_t>(tube),
                       static_cast<uint16_t>(std::clamp<double>(std::round(ticks), 0, UINT16_MAX))},
                      label});
}

// Into a random order, except that each tube's records go by time.
void Response::shuffle() {
  // std::shuffle differs between libraries.
  for (auto n = static_cast<int>(records_.size()); n > 1; --n)
    std::swap(records_[n - 1], records_[random_.below(n)]);
  std::vector<int> places(records_.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](int i) { return std::pair(records_[i].time.tube, i); });
  std::vector<Record> sorted = records_;
  std::ranges::sort(sorted, {},
                    [](const Record& r) { return std::tuple(r.time.tube, r.time.ticks, r.label); });
  for (size_t i = 0; i < sorted.size(); ++i) records_[places[i]] = sorted[i];
}

}  // namespace sluice::stt
