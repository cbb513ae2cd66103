#include "host/detectors/its/validation/barrel_validator.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>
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

Kinematics fitted_kinematics(const FittedHelix& fit) {
  // A straight track belongs in the last bin.
  return {1 / std::max(std::abs(fit.value[FittedHelix::q_over_pt]), 1e-7),
          std::asinh(fit.value[FittedHelix::tan_lambda]), fit.value[FittedHelix::phi]};
}

}  // namespace

void BarrelValidator::add(const its::Truth& truth, const std::vector<std::vector<uint32_t>>& tracks,
                          const std::vector<std::optional<FittedHelix>>& fits) {
  std::unordered_map<int32_t, const its::TrueParticle*> particles;
  for (const its::TrueParticle& particle : truth.particles) particles[particle.id] = &particle;
  std::unordered_set<int32_t> seen;
  std::unordered_set<int32_t> found;
  for (size_t t = 0; t < tracks.size(); ++t) {
    const int32_t label = sole_label(truth.labels, tracks[t]);
    const bool is_pure = label >= 0;
    const bool is_correct = is_pure && seen.insert(label).second;
    ++(is_correct ? correct_ : is_pure ? duplicates_ : fakes_);
    if (is_pure && std::ssize(tracks[t]) >= its::layers) found.insert(label);
    if (fits.empty() || !fits[t]) continue;
    ++fitted_;
    fake_rate_.add(fitted_kinematics(*fits[t]), !is_pure);
    clone_rate_.add(fitted_kinematics(*fits[t]), is_pure && !is_correct);
    if (is_correct && particles.contains(label)) compare(*fits[t], *particles[label]);
  }
  for (const its::TrueParticle& particle : truth.particles) {
    if (particle.primary != 1 || particle.layers < its::layers - 1) continue;
    ++six_or_more_.particles;
    six_or_more_.found += seen.count(particle.id);
    if (particle.layers != its::layers) continue;
    efficiency_.add({particle.pt, particle.eta, particle.phi}, found.contains(particle.id));
    for (EfficiencyBin& bin : bins_) bin.add(particle.pt, found.contains(particle.id));
  }
}

void BarrelValidator::compare(const FittedHelix& fit, const its::TrueParticle& particle) {
  constexpr int32_t pion_code = 211;
  if (!fit.is_good || particle.primary != 1) return;
  all_species_.add(fit, particle);
  if (std::abs(particle.pdg) == pion_code) pions_.add(fit, particle);
}

std::string BarrelValidator::table() const {
  std::string text = fmt::format("tracks: {}, of which {} correct, {} duplicates ({}) and {} fakes ({})\n",
                                 tracks(), correct_, duplicates_, as_percent(ratio(duplicates_, tracks())),
                                 fakes_, as_percent(ratio(fakes_, tracks())));
  text += efficiency_heading("primaries in all layers");
  for (const EfficiencyBin& bin : bins_) text += bin.row();
  text += six_or_more_.row();
  return all_species_.empty() ? text : text + all_species_.table();
}

nlohmann::ordered_json BarrelValidator::summary() const {
  nlohmann::ordered_json result{{"tracks", tracks()},
                                {"correct", correct_},
                                {"duplicates", duplicates_},
                                {"fakes", fakes_},
                                {"fake_rate", as_json(ratio(fakes_, tracks()))},
                                {"clone_rate", as_json(ratio(duplicates_, tracks()))}};
  for (const EfficiencyBin& bin : bins_) bin.enter(result);
  six_or_more_.enter(result);
  result["binned"]["efficiency"] = efficiency_.summary();
  if (fitted_ > 0) {
    result["binned"]["fake_rate"] = fake_rate_.summary();
    result["binned"]["clone_rate"] = clone_rate_.summary();
  }
  if (!all_species_.empty()) result["fit"] = {{"all", all_species_.summary()}, {"pions", pions_.summary()}};
  return result;
}

}  // namespace sluice
