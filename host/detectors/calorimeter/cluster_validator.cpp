#include "host/detectors/calorimeter/cluster_validator.h"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

namespace sluice {

void ClusterValidator::add(std::span<const Hit> hits) {
  struct Cluster {
    double energy = 0, noise = 0;
    uint64_t matches = 0;
  };
  struct Object {
    double energy = 0;
    std::map<int32_t, double> shared;  // by cluster
  };
  std::map<int32_t, Cluster> clusters;
  std::map<int64_t, Object> objects;
  for (const Hit& hit : hits) {
    if (hit.cluster >= 0) {
      Cluster& cluster = clusters[hit.cluster];
      cluster.energy += hit.weight;
      if (hit.object < 0) cluster.noise += hit.weight;
    }
    if (hit.object < 0) continue;
    Object& object = objects[hit.object];
    object.energy += hit.weight;
    if (hit.cluster >= 0) object.shared[hit.cluster] += hit.weight;
  }

  for (const auto& [label, object] : objects) {
    if (object.energy < least_energy_) continue;
    ++objects_;
    int pieces = 0;
    for (const auto& [number, energy] : object.shared) {
      if (5 * energy >= object.energy) ++pieces;
      if (2 * energy <= object.energy) continue;
      ++matched_;
      ++clusters[number].matches;
      response_.add(clusters[number].energy / object.energy);
    }
    if (pieces > 1) ++split_;
  }
  clusters_ += clusters.size();
  for (const auto& [number, cluster] : clusters) {
    if (cluster.matches > 1) merged_ += cluster.matches;
    if (2 * cluster.noise > cluster.energy) ++fakes_;
  }
}

std::string ClusterValidator::table() const {
  return fmt::format(
      "clusters: {}, of which {} fake ({})\n"
      "  true objects: {}; found {}, merged {}, split {}\n"
      "  energy response: mean {}, spread {}\n",
      clusters_, fakes_, as_percent(ratio(fakes_, clusters_)), objects_,
      as_percent(ratio(matched_, objects_)), as_percent(ratio(merged_, objects_)),
      as_percent(ratio(split_, objects_)), as_decimal(response_.mean(), 3), as_decimal(response_.width(), 3));
}

nlohmann::ordered_json ClusterValidator::summary() const {
  return {{"objects", objects_},
          {"found", clusters_},
          {"matched", matched_},
          {"fakes", fakes_},
          {"efficiency", as_json(ratio(matched_, objects_))},
          {"fake_rate", as_json(ratio(fakes_, clusters_))},
          {"merge_rate", as_json(ratio(merged_, objects_))},
          {"split_rate", as_json(ratio(split_, objects_))},
          {"energy_response", {{"mean", as_json(response_.mean())}, {"spread", as_json(response_.width())}}}};
}

}  // namespace sluice
