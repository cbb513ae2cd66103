#include "host/detectors/lhcb/validation/track_validator.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace sluice {

TruthMatches TrackValidator::add(const LhcbTruth& truth, const std::vector<std::vector<uint32_t>>& tracks,
                                 const std::vector<Kinematics>& measured, std::span<const float> qop) {
  TruthMatches found = match_to_truth(truth, tracks, kind_);
  tracks_ += tracks.size();
  for (size_t t = 0; t < tracks.size(); ++t) {
    const TruthParticle* particle =
        found.of_track[t].empty() ? nullptr : &truth.particles[found.of_track[t].front()];
    const bool is_fake = particle == nullptr;
    if (!is_fake && !qop.empty() && std::isfinite(particle->p)) {
      ++charges_;
      if (qop[t] * particle->charge > 0) ++right_charges_;
      // An electron radiates before the magnet, so its momentum there is not the true one.
      if (kind_ != TrackKind::long_track || std::abs(particle->pdg) != 11)
        momentum_.add(double{std::abs(qop[t])} * particle->p - 1);
    }
    if (is_fake) ++fakes_;
    if (!measured.empty()) fake_rate_.add(measured[t], is_fake);
  }

  const auto before = tallies_;
  for (size_t i = 0; i < truth.particles.size(); ++i) {
    const TruthParticle& particle = truth.particles[i];
    const uint32_t traits = traits_of(particle);
    const TruthMatches::Tally& matches = found.of_particle[i];
    if ((traits & trait::is_long) != 0 && (traits & trait::not_electron) != 0)
      efficiency_.add({particle.pt, particle.eta, particle.phi}, matches.count > 0);
    for (size_t c = 0; c < categories.size(); ++c) {
      if (!categories[c].holds(traits)) continue;
      Tally& tally = tallies_[c];
      ++tally.particles;
      if (matches.count == 0) continue;
      ++tally.found;
      tally.clones += matches.count - 1;
      tally.purity_sum += matches.purity_sum;
      tally.hit_efficiency_sum += matches.hit_efficiency_sum;
    }
  }
  for (size_t c = 0; c < categories.size(); ++c) {
    Tally& tally = tallies_[c];
    if (const Figure efficiency =
            ratio(tally.found - before[c].found, tally.particles - before[c].particles)) {
      tally.event_efficiency.add(*efficiency);
    }
  }
  return found;
}

std::string TrackValidator::table() const {
  constexpr std::string_view row = "  {:<32} {:>8} {:>9} {:>10} {:>9} {:>7} {:>7} {:>8} {:>9}\n";
  std::string text = fmt::format("{} tracks: {}, of which {} ghosts ({})\n",
                                 std::array{"VELO", "VELO-UT", "Long"}[static_cast<int>(kind_)], tracks_,
                                 fakes_, as_percent(ratio(fakes_, tracks_)));
  if (charges_ > 0) {
    text += fmt::format("  right charge {}, momentum resolution {}\n",
                        as_percent(ratio(right_charges_, charges_)), as_percent(momentum_.core()));
  }
  text += fmt::format(row, "particles", "found", "of", "efficiency", "per event", "clones", "rate", "purity",
                      "hit eff.");
  for (size_t c = 0; c < categories.size(); ++c) {
    const Tally& tally = tallies_[c];
    if (tally.particles == 0) continue;
    text +=
        fmt::format(row, categories[c].label, tally.found, tally.particles, as_percent(tally.efficiency()),
                    as_percent(tally.event_efficiency.mean()), tally.clones, as_percent(tally.clone_rate()),
                    as_percent(tally.purity()), as_percent(tally.hit_efficiency()));
  }
  return text;
}

nlohmann::ordered_json TrackValidator::summary() const {
  nlohmann::ordered_json efficiency;
  nlohmann::ordered_json details;
  for (size_t c = 0; c < categories.size(); ++c) {
    const Tally& tally = tallies_[c];
    const std::string key(categories[c].key);
    efficiency[key] = as_json(tally.efficiency());
    details[key] = {{"particles", tally.particles},
                    {"found", tally.found},
                    {"clones", tally.clones},
                    {"clone_rate", as_json(tally.clone_rate())},
                    {"mean_event_efficiency", as_json(tally.event_efficiency.mean())},
                    {"purity", as_json(tally.purity())},
                    {"hit_efficiency", as_json(tally.hit_efficiency())}};
  }
  nlohmann::ordered_json json{
      {"tracks", tracks_},
      {"fakes", fakes_},
      {"fake_rate", as_json(ratio(fakes_, tracks_))},
      {"clone_rate", details[kind_ == TrackKind::velo ? "velo" : "long"]["clone_rate"]},
      {"efficiency", efficiency},
      {"categories", details},
      {"binned", {{"efficiency", efficiency_.summary()}, {"fake_rate", fake_rate_.summary()}}}};
  if (kind_ != TrackKind::velo) {
    json["right_charge"] = as_json(ratio(right_charges_, charges_));
    json["momentum_resolution"] = as_json(momentum_.core());
  }
  return json;
}

}  // namespace sluice
