// Trackers that give space points: barrel12, TrackML's, or any that a JSON file describes.
#pragma once

#include "host/detectors/barrel/description.h"
#include "host/detectors/detector.h"

namespace sluice {

Adjustable::Part barrel_part(const hough::Description& geometry);
// The search wants the beam on the axis, so hits are moved to where they are as seen from it.
void set_barrel_constants(Conditions& conditions, const hough::Description& geometry,
                          const Adjustments& adjustments);

TruthReader barrel_truth_reader(const Sequence& sequence);
std::unique_ptr<Validation> make_point_barrel_validation(const Sequence& sequence,
                                                         const hough::Description& geometry,
                                                         const Complaints& complaints);

}  // namespace sluice
