// The threads of a block that run in step: 32 on NVIDIA's cards, 64 on AMD's and one on a CPU.
#pragma once

#include "stream/backend/rows.h"

namespace sluice {

// cuda/warp.h has the calls that all its lanes make together. No result may depend on the width.
class SubGroup : public Warp {
 public:
  SLUICE_DEVICE explicit SubGroup(const Warp& warp) : Warp(warp) {}

  // How many of these lanes are below lane `end`, which may be any number.
  [[nodiscard]] SLUICE_DEVICE int count_below(Bits lanes, int end) const {
    return count_bits(lanes & first_lanes(max(end, 0)));
  }
  // How many are below this one.
  [[nodiscard]] SLUICE_DEVICE int count_before(Bits lanes) const {
    return count_bits(lanes & first_lanes(lane()));
  }

  // A loop over n items, after which each lane sees what the others wrote.
  template <class Body>
  SLUICE_DEVICE void for_each(int n, Body body) const {
    SLUICE_SHORT_LOOP
    for (int i = lane(); i < n; i += width()) body(i);
    sync();
  }
};

}  // namespace sluice
