// Counts hits by their source, where rows mostly follow each other in it.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

// Only where the source changes is anything added: the rows so far go to the last source, and are taken from
// the next in advance. may_change(Lanes) tests rows against those after them. All threads call it.
template <class MayChange, class SourceOf>
SLUICE_DEVICE void enter_sorted_hits(const Block& block, const Histogram& histogram, Range rows,
                                     MayChange may_change, SourceOf source_of) {
  if (rows.size() == 0) return;
  if (block.thread() == 0) block.enter_hits(histogram, source_of(rows.end - 1), rows.size());
  block.for_lanes(rows.size() - 1, [&](Lanes lanes) {
    const Lanes at = lanes.moved_by(rows.begin);
    for_passed(at.valid() && may_change(at), [&](int lane) {
      const int row = at.first() + lane, so_far = row + 1 - rows.begin;
      block.enter_hits(histogram, source_of(row), so_far);
      block.enter_hits(histogram, source_of(row + 1), -so_far);
    });
  });
}

}  // namespace sluice
