// Which tracks the signal left.
#include "device/kalman/collections.h"
#include "device/scifi/collections.h"
#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "host/detectors/lhcb/lhcb.h"
#include "host/detectors/lhcb/validation/truth_matches.h"
#include "host/io/mdf/signal_bank.h"
#include "host/validation/hit_lists.h"

namespace sluice {

std::vector<bool> lhcb_signal_rows(const Sequence& sequence, const EventResult& result, int slot) {
  const auto is_of = [&](const Layout& layout) {
    return std::string_view(sequence.slots[slot].layout->name) == layout.name;
  };
  // A fitted track has the row of the track that was fitted.
  if (is_of(FittedTracks::layout)) slot = sequence.stages[sequence.slots[slot].producer].inputs.at(0).slot;
  const int hits = sequence.find_output(sequence.slots[slot].producer, "hits");
  HitLists tracks;
  TrackKind kind = TrackKind::long_track;
  if (is_of(LongTracks::layout)) tracks = hit_lists<LongTracks>(result, slot, hits);
  if (is_of(UtTracks::layout)) tracks = hit_lists<UtTracks>(result, slot, hits), kind = TrackKind::velo_ut;
  if (is_of(VeloTracks::layout)) tracks = hit_lists<VeloTracks>(result, slot, hits), kind = TrackKind::velo;
  if (tracks.empty()) return {};

  const LhcbTruth truth = read_truth(result.raw.banks).value_or(LhcbTruth{});
  // In a sample of no one decay, any of beauty or charm will do.
  const bool has_signal =
      read_signal_mark(result.raw.banks) || std::ranges::any_of(truth.particles, &TruthParticle::from_signal);
  std::vector<bool> rows;
  for (const std::vector<uint32_t>& particles : match_to_truth(truth, tracks, kind).of_track) {
    rows.push_back(std::ranges::any_of(particles, [&](uint32_t i) {
      const TruthParticle& particle = truth.particles[i];
      return has_signal ? particle.from_signal : particle.from_b || particle.from_charm;
    }));
  }
  return rows;
}

}  // namespace sluice
