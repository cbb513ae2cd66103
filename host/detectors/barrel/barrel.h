// Barrels that give space points: barrel12, TrackML's, or any that a JSON file describes.
#pragma once

#include "device/hough/geometry.h"
#include "host/detectors/detector.h"

namespace sluice {

std::unique_ptr<Validation> make_point_barrel_validation(const Sequence& sequence,
                                                         const PointBarrel& geometry,
                                                         const Complaints& complaints);

}  // namespace sluice
