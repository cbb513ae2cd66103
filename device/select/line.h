// The header that a selection line's file includes. high_pt_track.cpp is an example.
#pragma once

#include "stream/kernel.h"

namespace sluice {

// A line looks at a few dozen rows, so one warp will do.
inline constexpr LaunchShape line_shape{
    .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 64};

// A line that picks rows of one collection.
template <class Candidates>
struct RowSelection {
  Output<Candidates> candidates;
  int min_count;

  void declare(Declaration& d, const Buffer& rows) {
    d.parameter(min_count, "min_count", 1, {1, 1e9}, "The line fires if so many pass.");
    d.candidates(candidates, {rows.size.typical / 8 + 1, rows.size.limit});
    d.scratch<int>(rows.size);
  }

  // test(Lanes) says which of the n rows pass, and write(candidates, place, row) describes each.
  template <class Test, class Write>
  SLUICE_DEVICE void run(Block& block, int n, Test test, Write write) const {
    int* chosen = block.global_scratch<int>(n);
    if (block.failed()) return;
    const int passed = block.select(n, chosen, test);
    if (passed < min_count) return;
    const auto out = block.reserve(candidates, passed);
    if (!block.failed()) block.for_each(passed, [&](int i) { write(out, i, chosen[i]); });
  }
};

}  // namespace sluice
