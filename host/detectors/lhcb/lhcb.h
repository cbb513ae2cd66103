#pragma once

#include "host/detectors/detector.h"
#include "host/detectors/lhcb/geometry.h"
#include "host/simulation/signal_decays.h"

namespace sluice {

// Adds the options of a signal and of a generator.
std::vector<DetectorType::Option> with_signal_options(std::vector<DetectorType::Option> others);
// What they ask for; `usual` without any. Throws ConfigurationError.
SignalChoice choose_signal(const SimulationOptions& options, const SignalChoice& usual);

// The geometry, rearranged for the kernels.
Conditions lhcb_constants(const LhcbGeometry& geometry);
Cabling lhcb_cabling(const LhcbGeometry& geometry);

TruthReader lhcb_truth_reader(const Sequence& sequence);
std::unique_ptr<Validation> make_lhcb_validation(const Sequence& sequence, const Complaints& complaints);

// As Detector::signal_rows. Throws std::runtime_error if the truth is malformed.
std::vector<bool> lhcb_signal_rows(const Sequence& sequence, const EventResult& result, int slot);

// Throws ConfigurationError if the sequence decodes the ECAL and `validation` has nothing to check.
void refuse_ecal_alone(const Sequence& sequence, const Validation& validation);

}  // namespace sluice
