#include "host/detectors/its/validation/collision_validator.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

namespace sluice {

void CollisionValidator::add(const std::vector<its::Vertex>& collisions,
                             const std::vector<its::Vertex>& found) {
  constexpr double reach_mm = 1;
  collisions_ += collisions.size();
  found_ += found.size();
  std::vector<std::tuple<double, size_t, size_t>> pairs;
  for (size_t c = 0; c < collisions.size(); ++c) {
    for (size_t f = 0; f < found.size(); ++f) {
      const double distance = std::abs(found[f].z - collisions[c].z);
      if (distance < reach_mm) pairs.emplace_back(distance, c, f);
    }
  }
  std::ranges::sort(pairs);
  std::vector<bool> collision_taken(collisions.size()), vertex_taken(found.size());
  for (const auto& [distance, c, f] : pairs) {
    if (collision_taken[c] || vertex_taken[f]) continue;
    collision_taken[c] = true;
    vertex_taken[f] = true;
    ++matched_;
    x_.add(found[f].x - collisions[c].x);
    y_.add(found[f].y - collisions[c].y);
    z_.add(found[f].z - collisions[c].z);
    largest_z_ = std::max(distance, largest_z_.value_or(0));
  }
}

std::string CollisionValidator::table() const {
  return fmt::format(
      "vertices: {}, of which {} false; {} of {} collisions found ({})\n"
      "  found minus true z (mm): mean {}, rms {}, largest {}\n",
      found_, found_ - matched_, matched_, collisions_, as_percent(ratio(matched_, collisions_)),
      as_decimal(z_.mean(), 4), as_decimal(z_.rms(), 4), as_decimal(largest_z_, 4));
}

nlohmann::ordered_json CollisionValidator::summary() const {
  return {
      {"collisions", collisions_},
      {"found", found_},
      {"matched", matched_},
      {"fakes", found_ - matched_},
      {"efficiency", as_json(ratio(matched_, collisions_))},
      {"fake_rate", as_json(ratio(found_ - matched_, found_))},
      {"residual_mean", {{"x", as_json(x_.mean())}, {"y", as_json(y_.mean())}, {"z", as_json(z_.mean())}}},
      {"residual_rms", {{"x", as_json(x_.rms())}, {"y", as_json(y_.rms())}, {"z", as_json(z_.rms())}}},
      {"largest_z_residual", as_json(largest_z_)}};
}

}  // namespace sluice
