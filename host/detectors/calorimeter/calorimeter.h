#pragma once

#include "device/clue/geometry.h"
#include "host/detectors/detector.h"

namespace sluice {

// Throws ConfigurationError, naming the file, the JSON path and the cause.
Calorimeter read_calorimeter(const std::filesystem::path& file);

TruthReader calorimeter_truth_reader(const Sequence& sequence);
std::unique_ptr<Validation> make_calorimeter_validation(const Sequence& sequence,
                                                        const Complaints& complaints);

}  // namespace sluice
