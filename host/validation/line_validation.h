// Compares a sequence's decisions with the signal marks of the events.
#pragma once

#include "host/detectors/detector.h"

namespace sluice {

enum class LineRows : uint8_t { each, only_total };

// It says nothing if the sequence has no lines.
std::unique_ptr<Validation> make_line_validation(const Sequence& sequence, const Complaints& complaints,
                                                 LineRows rows);

}  // namespace sluice
