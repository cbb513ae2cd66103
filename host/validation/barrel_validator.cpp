#include "host/validation/barrel_validator.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "device/its/readout.h"

namespace sluice {
namespace {

// The particle that made all of a track's clusters, or a negative number.
int32_t sole_label(const std::vector<int32_t>& labels, const std::vector<uint32_t>& track) {
  const auto label_of = [&](uint32_t cluster) {
    return cluster < labels.size() ? labels[cluster] : its::no_particle;
  };
  if (track.empty()) return its::no_particle;
  const int32_t first = label_of(track.front());
  const bool pure = std::ranges::all_of(track, [&](uint32_t cluster) { return label_of(cluster) == first; });
  return pure ? first : its::no_particle;
}

}  // namespace

void BarrelValidator::add(const its::Truth& truth, const std::vector<std::vector<uint32_t>>& tracks) {
  std::unordered_set<int32_t> seen;
  std::unordered_set<int32_t> found;
  for (const auto& track : tracks) {
    const int32_t label = sole_label(truth.labels, track);
    if (label < 0) {
      ++fakes_;
      continue;
    }
    ++(seen.insert(label).second ? correct_ : duplicates_);
    if (std::ssize(track) >= its::layers) found.insert(label);
  }
  for (const its::TrueParticle& particle : truth.particles) {
    if (particle.primary != 1 || particle.layers != its::layers) continue;
    for (Bin& bin : bins_) {
      if (particle.pt < bin.from_pt || particle.pt >= bin.below_pt) continue;
      ++bin.particles;
      bin.found += found.count(particle.id);
    }
  }
}

std::string BarrelValidator::table() const {
  constexpr std::string_view row = "  {:<32} {:>8} {:>9} {:>10}\n";
  std::string text = fmt::format("tracks: {}, of which {} correct, {} duplicates ({}) and {} fakes ({})\n",
                                 tracks(), correct_, duplicates_, as_percent(ratio(duplicates_, tracks())),
                                 fakes_, as_percent(ratio(fakes_, tracks())));
  text += fmt::format(row, "primaries in all layers", "found", "of", "efficiency");
  for (const Bin& bin : bins_)
    text +=
        fmt::format(row, bin.label, bin.found, bin.particles, as_percent(ratio(bin.found, bin.particles)));
  return text;
}

nlohmann::ordered_json BarrelValidator::summary() const {
  nlohmann::ordered_json efficiency;
  nlohmann::ordered_json counts;
  for (const Bin& bin : bins_) {
    const std::string key(bin.key);
    efficiency[key] = as_json(ratio(bin.found, bin.particles));
    counts[key] = {{"particles", bin.particles}, {"found", bin.found}};
  }
  return {{"tracks", tracks()},
          {"correct", correct_},
          {"duplicates", duplicates_},
          {"fakes", fakes_},
          {"fake_rate", as_json(ratio(fakes_, tracks()))},
          {"clone_rate", as_json(ratio(duplicates_, tracks()))},
          {"efficiency", efficiency},
          {"categories", counts}};
}

}  // namespace sluice
