#include "host/detectors/lhcb/validation/track_validator.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "device/ut/readout.h"
#include "device/velo/readout.h"

namespace sluice {
namespace {

struct HitCounts {
  uint32_t velo = 0, ut = 0;

  [[nodiscard]] uint32_t total() const { return velo + ut; }
};

// A particle's matches in one event.
struct Matches {
  uint32_t count = 0;
  double purity_sum = 0, hit_efficiency_sum = 0;
};

bool is_match(HitCounts track, HitCounts shared) {
  return (track.velo < 3 || 10 * shared.velo >= 7 * track.velo) && track.ut - shared.ut <= 1;
}

class TruthMatcher {
 public:
  TruthMatcher(const LhcbTruth& truth, TrackKind kind)
      : truth_(truth),
        with_ut_(kind == TrackKind::velo_ut),
        matches_(truth.particles.size()),
        shared_(matches_.size()) {
    for (size_t i = 0; i < truth.particles.size(); ++i) {
      for (const uint32_t id : truth.particles[i].velo_hits) add_owner(velo::lhcb_id_prefix, id, i);
      if (!with_ut_) continue;
      for (const uint32_t id : truth.particles[i].ut_hits) add_owner(ut::lhcb_id_prefix, id, i);
    }
    std::ranges::sort(owners_);
    owners_.erase(std::unique(owners_.begin(), owners_.end()), owners_.end());
  }

  // Credits every particle that the track matches. Returns one of them, or null.
  const TruthParticle* match(const std::vector<uint32_t>& track) {
    const HitCounts on_track = count_hits(track);
    const TruthParticle* matched = nullptr;
    for (const uint32_t i : touched_) {
      const HitCounts shared = std::exchange(shared_[i], {});
      if (!is_match(on_track, shared)) continue;
      const TruthParticle& particle = truth_.particles[i];
      matched = &particle;
      ++matches_[i].count;
      matches_[i].purity_sum += static_cast<double>(shared.total()) / on_track.total();
      matches_[i].hit_efficiency_sum += (with_ut_ ? ratio(shared.ut, particle.ut_hits.size())
                                                  : ratio(shared.velo, particle.velo_hits.size()))
                                            .value_or(0);
    }
    touched_.clear();
    return matched;
  }

  [[nodiscard]] const Matches& matches(size_t particle) const { return matches_[particle]; }

 private:
  // The list that a hit is in tells its detector, whose code in the top four bits has changed over the years.
  void add_owner(uint64_t prefix, uint32_t id, size_t particle) {
    owners_.push_back((prefix | (id & 0x0FFFFFFF)) << 32 | particle);
  }

  // Also fills shared_, for the particles that it lists in touched_.
  HitCounts count_hits(const std::vector<uint32_t>& track) {
    HitCounts on_track;
    for (const uint64_t id : track) {
      const uint64_t prefix = id & 0xF0000000;
      const bool in_velo = prefix == velo::lhcb_id_prefix;
      if (!in_velo && !(with_ut_ && prefix == ut::lhcb_id_prefix)) continue;
      ++(in_velo ? on_track.velo : on_track.ut);
      for (auto at = std::ranges::lower_bound(owners_, id << 32); at != owners_.end() && *at >> 32 == id;
           ++at) {
        const auto particle = static_cast<uint32_t>(*at);
        HitCounts& shared = shared_[particle];
        if (shared.total() == 0) touched_.push_back(particle);
        ++(in_velo ? shared.velo : shared.ut);
      }
    }
    return on_track;
  }

  const LhcbTruth& truth_;
  bool with_ut_;
  std::vector<uint64_t> owners_;  // LHCbID, then particle: a hit may belong to several
  std::vector<Matches> matches_;
  std::vector<HitCounts> shared_;
  std::vector<uint32_t> touched_;
};

}  // namespace

void TrackValidator::add(const LhcbTruth& truth, const std::vector<std::vector<uint32_t>>& tracks,
                         const std::vector<Kinematics>& measured, std::span<const float> qop) {
  TruthMatcher matcher(truth, kind_);
  tracks_ += tracks.size();
  for (size_t t = 0; t < tracks.size(); ++t) {
    const TruthParticle* particle = matcher.match(tracks[t]);
    const bool is_fake = particle == nullptr;
    if (!is_fake && !qop.empty() && std::isfinite(particle->p)) {
      ++charges_;
      if (qop[t] * particle->charge > 0) ++right_charges_;
      momentum_.add(double{std::abs(qop[t])} * particle->p - 1);
    }
    if (is_fake) ++fakes_;
    if (!measured.empty()) fake_rate_.add(measured[t], is_fake);
  }

  const auto before = tallies_;
  for (size_t i = 0; i < truth.particles.size(); ++i) {
    const TruthParticle& particle = truth.particles[i];
    const uint32_t traits = traits_of(particle);
    const Matches& matches = matcher.matches(i);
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
}

std::string TrackValidator::table() const {
  constexpr std::string_view row = "  {:<32} {:>8} {:>9} {:>10} {:>9} {:>7} {:>7} {:>8} {:>9}\n";
  std::string text =
      fmt::format("{} tracks: {}, of which {} ghosts ({})\n", kind_ == TrackKind::velo ? "VELO" : "VELO-UT",
                  tracks_, fakes_, as_percent(ratio(fakes_, tracks_)));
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
  if (kind_ == TrackKind::velo_ut) {
    json["right_charge"] = as_json(ratio(right_charges_, charges_));
    json["momentum_resolution"] = as_json(momentum_.core());
  }
  return json;
}

}  // namespace sluice
