#pragma once

#include "host/detectors/detector.h"
#include "host/detectors/lhcb/geometry.h"
#include "host/simulation/signal_decays.h"

namespace sluice {

DetectorType::Option signal_option();
DetectorType::Option signal_fraction_option();
// What --signal and --signal-fraction ask for; `usual` without either. Throws ConfigurationError.
SignalChoice choose_signal(const SimulationOptions& options, const SignalChoice& usual);

// The geometry, rearranged for the kernels.
Conditions lhcb_conditions(const LhcbGeometry& geometry);
Cabling lhcb_cabling(const LhcbGeometry& geometry);

std::unique_ptr<Validation> make_lhcb_validation(const Sequence& sequence, const Complaints& complaints);

// Throws ConfigurationError if the sequence decodes the ECAL and `validation` has nothing to check.
void refuse_ecal_alone(const Sequence& sequence, const Validation& validation);

}  // namespace sluice
