// PANDA's straw tube tracker.
#pragma once

#include "device/stt/geometry.h"
#include "host/detectors/detector.h"

namespace sluice {

// Where the tubes are, since a hit names only its tube.
nlohmann::ordered_json display_of(const Straws& straws);

Adjustable::Part stt_part(const Straws& straws);
void set_stt_constants(Conditions& conditions, const Straws& straws, const Adjustments& adjustments);

TruthReader stt_truth_reader(const Sequence& sequence);
std::unique_ptr<Validation> make_stt_validation(const Sequence& sequence,
                                                const std::shared_ptr<const Straws>& straws,
                                                const Complaints& complaints);

}  // namespace sluice
