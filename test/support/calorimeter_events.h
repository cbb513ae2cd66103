// Calorimeter events for tests, and the comparison of two clusterings.
#pragma once

#include <map>

#include "device/clue/collections.h"
#include "device/clue/readout.h"
#include "host/detectors/detector.h"
#include "host/io/mdf/bank_arrays.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test {

inline Event calorimeter_event(const std::vector<calorimeter::Hit>& hits) {
  Event event;
  append_bank_array(event, calorimeter::hit_bank, calorimeter::bank_version, hits,
                    calorimeter::hits_per_bank);
  return event;
}

inline Event calorimeter_event(const std::vector<calorimeter::LayerCluster>& clusters) {
  Event event;
  append_bank_array(event, calorimeter::layer_cluster_bank, calorimeter::bank_version, clusters,
                    calorimeter::layer_clusters_per_bank);
  return event;
}

inline Events clue_sample(const std::string& name) {
  const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
  return drain(std::move(*make_detector("calorimeter", {}, "test")
                              ->read({reference_data() / "clue" / name}, {complain, complain})));
}

// The points outside their pair, once clusters are paired by largest overlap. -1 pairs only with itself.
inline int moved_points(const std::vector<int>& expected, const std::vector<int>& found) {
  std::map<std::pair<int, int>, int> overlaps;
  for (size_t i = 0; i < expected.size(); ++i) ++overlaps[{expected[i], found.at(i)}];
  std::multimap<int, std::pair<int, int>, std::greater<>> by_size;
  for (const auto& [pair, size] : overlaps) by_size.emplace(size, pair);
  std::map<int, bool> left, right;
  int moved = 0;
  for (const auto& [size, pair] : by_size) {
    if ((pair.first < 0) != (pair.second < 0) || left[pair.first] || right[pair.second]) {
      moved += size;
    } else {
      left[pair.first] = right[pair.second] = true;
    }
  }
  return moved;
}

}  // namespace sluice::test
