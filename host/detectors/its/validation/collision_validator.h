#pragma once

#include <vector>

#include "device/its/readout.h"
#include "host/validation/figures.h"

namespace sluice {

// Scores a barrel's vertices, which have no errors. They are paired one to one with the true collisions,
// the nearest in z first, and a vertex with no collision left within 1 mm is false.
class CollisionValidator {
 public:
  // One event.
  void add(const std::vector<its::Vertex>& collisions, const std::vector<its::Vertex>& found);

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  uint64_t collisions_ = 0, found_ = 0, matched_ = 0;
  Moments x_, y_, z_;
  Figure largest_z_;
};

}  // namespace sluice
