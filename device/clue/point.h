#pragma once

#include "stream/backend/records.h"

namespace sluice::clue {

// A hit among the others of its layer. `across` is the periodic coordinate, if there is one.
SLUICE_ROW(Point, (float, along), (float, across), (float, weight), (int32_t, row));

// It takes its point's place among the records.
template <class F>
struct Verdict {
  using I = typename FieldType<F, int32_t>::Type;
  F rho, delta;
  I label;  // twice the draft, which is -1 for none, plus one for a seed
  I nearest_row;

  [[nodiscard]] SLUICE_DEVICE Point<F> record() const { return {rho, delta, as_float(label), nearest_row}; }
  SLUICE_DEVICE static Verdict from(const Point<F>& r) {
    return {r.along, r.across, as_int(r.weight), r.row};
  }
};

}  // namespace sluice::clue
