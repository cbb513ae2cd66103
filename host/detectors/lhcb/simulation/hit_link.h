#pragma once

#include <compare>
#include <cstdint>

namespace sluice {

// Says that a particle, by its index in the event, contributed to a hit. A link may be listed twice.
struct HitLink {
  int particle;
  uint32_t hit;

  auto operator<=>(const HitLink&) const = default;
};

}  // namespace sluice
