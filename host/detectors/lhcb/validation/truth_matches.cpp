#include "host/detectors/lhcb/validation/truth_matches.h"

#include <algorithm>
#include <array>
#include <map>

#include "device/scifi/geometry.h"
#include "device/ut/readout.h"
#include "device/velo/readout.h"
#include "host/validation/figures.h"

namespace sluice {
namespace {

enum Tracker : uint8_t { velo_part, ut_part, scifi_part };
using HitCounts = std::array<uint32_t, 3>;
constexpr std::array<uint64_t, 3> id_prefixes{velo::lhcb_id_prefix, ut::lhcb_id_prefix,
                                              scifi::lhcb_id_prefix};
constexpr std::array true_hits{&TruthParticle::velo_hits, &TruthParticle::ut_hits,
                               &TruthParticle::scifi_hits};

bool is_match(const HitCounts& track, const HitCounts& shared) {
  const auto is_pure = [&](Tracker t) { return track[t] < 3 || 10 * shared[t] >= 7 * track[t]; };
  return is_pure(velo_part) && is_pure(scifi_part) &&
         (track[ut_part] - shared[ut_part] <= 1 || std::min(track[velo_part], track[scifi_part]) >= 3);
}

// A track may follow a particle through the VELO, and its daughter through the SciFi. Both then get all those
// hits.
void credit_relatives(const LhcbTruth& truth, const HitCounts& track, std::map<uint32_t, HitCounts>& shared) {
  for (auto& [daughter, later] : shared) {
    for (auto& [mother, earlier] : shared) {
      if (mother == daughter || later[scifi_part] == 0 || earlier[velo_part] == 0 ||
          truth.particles[daughter].mother_pdg == 0 ||
          static_cast<uint32_t>(truth.particles[daughter].mother_key) != truth.particles[mother].key)
        continue;
      for (size_t t = 0; t < track.size(); ++t)
        earlier[t] = later[t] = std::min(earlier[t] + later[t], track[t]);
    }
  }
}

}  // namespace

TruthMatches match_to_truth(const LhcbTruth& truth, const std::vector<std::vector<uint32_t>>& tracks,
                            TrackKind kind) {
  const auto last = static_cast<size_t>(kind);
  // LHCbID, then particle: a hit may belong to several. The list that a hit is in tells its detector, whose
  // code in the top four bits has changed over the years.
  std::vector<uint64_t> owners;
  for (size_t i = 0; i < truth.particles.size(); ++i) {
    for (size_t t = 0; t <= last; ++t) {
      for (const uint32_t id : truth.particles[i].*true_hits[t])
        owners.push_back((id_prefixes[t] | (id & 0x0FFFFFFF)) << 32 | i);
    }
  }
  std::ranges::sort(owners);
  owners.erase(std::unique(owners.begin(), owners.end()), owners.end());

  TruthMatches matches{{}, std::vector<TruthMatches::Tally>(truth.particles.size())};
  for (const std::vector<uint32_t>& track : tracks) {
    HitCounts on_track{};
    std::map<uint32_t, HitCounts> shared;
    for (const uint64_t id : track) {
      const size_t t = std::ranges::find(id_prefixes, id & 0xF0000000) - id_prefixes.begin();
      if (t > last) continue;
      ++on_track[t];
      for (auto at = std::ranges::lower_bound(owners, id << 32); at != owners.end() && *at >> 32 == id; ++at)
        ++shared[static_cast<uint32_t>(*at)][t];
    }
    const std::map<uint32_t, HitCounts> own = shared;
    credit_relatives(truth, on_track, shared);
    std::vector<uint32_t>& particles = matches.of_track.emplace_back();
    for (const auto& [i, counts] : shared) {
      if (!is_match(on_track, counts)) continue;
      particles.push_back(i);
      TruthMatches::Tally& tally = matches.of_particle[i];
      ++tally.count;
      tally.purity_sum +=
          ratio(counts[0] + counts[1] + counts[2], on_track[0] + on_track[1] + on_track[2]).value_or(0);
      // A relative's hits are not among the particle's own.
      tally.hit_efficiency_sum +=
          ratio(own.at(i)[last], (truth.particles[i].*true_hits[last]).size()).value_or(0);
    }
    std::ranges::stable_sort(particles, std::greater(),
                             [&](uint32_t i) { return own.at(i)[0] + own.at(i)[1] + own.at(i)[2]; });
  }
  return matches;
}

}  // namespace sluice
