#include "host/detectors/barrel/trackml/score.h"

#include <map>
#include <unordered_map>

namespace sluice::trackml {

std::vector<int64_t> track_of_each_hit(size_t hits, const std::vector<std::vector<uint32_t>>& tracks) {
  std::vector<int64_t> owners(hits);
  for (int64_t t = std::ssize(tracks); t > 0; --t)
    for (const uint32_t row : tracks[t - 1]) owners[row] = t;
  return owners;
}

Figure score(std::span<const hough::Label> labels, std::span<const int64_t> tracks) {
  std::unordered_map<int64_t, size_t> of_track, of_particle;
  std::map<std::pair<int64_t, int32_t>, size_t> of_both;
  for (size_t h = 0; h < labels.size(); ++h) {
    ++of_track[tracks[h]];
    ++of_particle[labels[h].particle];
    ++of_both[{tracks[h], labels[h].particle}];
  }
  double earned = 0, total = 0;
  for (size_t h = 0; h < labels.size(); ++h) {
    const size_t shared = of_both[{tracks[h], labels[h].particle}];
    if (is_majority(shared, of_track[tracks[h]]) && is_majority(shared, of_particle[labels[h].particle]))
      earned += labels[h].weight;
    total += labels[h].weight;
  }
  return total > 0 ? Figure(earned / total) : std::nullopt;
}

}  // namespace sluice::trackml
