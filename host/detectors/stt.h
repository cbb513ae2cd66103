// PANDA's straw tube tracker.
#pragma once

#include "device/stt/geometry.h"
#include "host/detectors/detector.h"

namespace sluice {

// `geometry` is empty, or a folder with stt.csv.
std::unique_ptr<Detector> make_stt(const std::filesystem::path& geometry);

std::unique_ptr<Validation> make_stt_validation(const Sequence& sequence,
                                                const std::shared_ptr<const Straws>& straws,
                                                const Complaints& complaints);

}  // namespace sluice
