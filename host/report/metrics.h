#pragma once

#include <memory>
#include <string>

#include "host/io/input_loss.h"
#include "stream/results.h"

namespace sluice {

// A sink that serves its counts to Prometheus while it lives. `place` is PORT or ADDRESS:PORT, and the
// process's rank on its node is added to the port. Throws ConfigurationError if it cannot listen there.
std::unique_ptr<Sink> serve_metrics(const std::string& place, const Sequence& sequence,
                                    const MemoryPlan& plan, const InputLoss& loss);

}  // namespace sluice
