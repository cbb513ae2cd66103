// Barrels that give space points: barrel12, TrackML's, or any that a JSON file describes.
#pragma once

#include "device/hough/geometry.h"
#include "host/detectors/detector.h"

namespace sluice {

// `name` is the built-in barrel to simulate. `geometry` is empty, a folder with barrel.json, or that file.
std::unique_ptr<Detector> make_point_barrel(const std::string& name, const std::filesystem::path& geometry);

std::unique_ptr<Validation> make_point_barrel_validation(const Sequence& sequence,
                                                         const PointBarrel& geometry,
                                                         const Complaints& complaints);

}  // namespace sluice
