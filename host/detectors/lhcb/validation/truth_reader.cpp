// Which particles left which tracks.
#include "device/kalman/collections.h"
#include "device/scifi/collections.h"
#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "host/detectors/lhcb/lhcb.h"
#include "host/detectors/lhcb/validation/truth_matches.h"
#include "host/io/mdf/signal_bank.h"
#include "host/validation/hit_lists.h"

namespace sluice {
namespace {

// None for a slot that holds no tracks.
std::pair<HitLists, TrackKind> lhcb_tracks_in(const Sequence& sequence, const EventResult& result, int slot) {
  const auto is_of = [&](const Layout& layout) { return sequence.slots[slot].holds(layout); };
  // A fitted track has the row of the track that was fitted.
  if (is_of(FittedTracks::layout)) slot = sequence.stage_of(slot).inputs.at(0).slot;
  if (is_of(VeloTracks::layout)) return {hit_lists<VeloTracks>(sequence, result, slot), TrackKind::velo};
  if (is_of(UtTracks::layout)) return {hit_lists<UtTracks>(sequence, result, slot), TrackKind::velo_ut};
  if (is_of(LongTracks::layout))
    return {hit_lists<LongTracks>(sequence, result, slot), TrackKind::long_track};
  return {};
}

// In a sample of no one decay, any of beauty or charm will do.
auto signal_test(const LhcbTruth& truth, Bytes banks) {
  const bool has_signal =
      read_signal_mark(banks) || std::ranges::any_of(truth.particles, &TruthParticle::from_signal);
  return [has_signal](const TruthParticle& one) {
    return has_signal ? one.from_signal : one.from_b || one.from_charm;
  };
}

}  // namespace

std::vector<bool> lhcb_signal_rows(const Sequence& sequence, const EventResult& result, int slot) {
  const auto [tracks, kind] = lhcb_tracks_in(sequence, result, slot);
  if (tracks.empty()) return {};
  const LhcbTruth truth = read_truth(result.raw.banks).value_or(LhcbTruth{});
  const auto is_signal = signal_test(truth, result.raw.banks);
  std::vector<bool> rows;
  for (const std::vector<uint32_t>& particles : match_to_truth(truth, tracks, kind).of_track)
    rows.push_back(std::ranges::any_of(particles, [&](uint32_t i) { return is_signal(truth.particles[i]); }));
  return rows;
}

TruthReader lhcb_truth_reader(const Sequence& sequence) {
  const std::vector<int> slots =
      sequence.slots_of({&VeloTracks::layout, &UtTracks::layout, &LongTracks::layout, &FittedTracks::layout});
  const auto read = [&sequence, slots](const EventResult& result, EventTruth& truth) {
    const std::optional<LhcbTruth> own = read_truth(result.raw.banks);
    if (!own) return false;
    const auto is_signal = signal_test(*own, result.raw.banks);
    const size_t first = truth.particles.size();
    for (const TruthParticle& one : own->particles) {
      truth.particles.push_back({one.pdg, (one.charge > 0 ? 1 : 0) - (one.charge < 0 ? 1 : 0), one.p, one.pt,
                                 one.eta, one.phi, one.x, one.y, one.z, static_cast<int32_t>(one.key),
                                 one.mother_key, one.mother_pdg, one.ancestor_key, one.ancestor_pdg,
                                 one.is_long ? 1 : 0, is_signal(one) ? 1 : 0});
    }
    for (const TruthVertex& one : own->vertices)
      truth.vertices.push_back(
          {static_cast<float>(one.x), static_cast<float>(one.y), static_cast<float>(one.z)});
    for (const int slot : slots) {
      const auto [tracks, kind] = lhcb_tracks_in(sequence, result, slot);
      std::vector<int32_t>& matches = truth.matches[slot];
      for (const std::vector<uint32_t>& particles : match_to_truth(*own, tracks, kind).of_track)
        matches.push_back(particles.empty() ? -1 : static_cast<int32_t>(first + particles.front()));
    }
    return true;
  };
  return {slots, read};
}

}  // namespace sluice
