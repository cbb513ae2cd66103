#pragma once

#include "stream/backend/records.h"

namespace sluice::clue {

// A hit among the others of its layer. `across` is the periodic coordinate, if there is one.
SLUICE_ROW(Point, (float, along), (float, across), (float, weight), (int32_t, row));

}  // namespace sluice::clue
