#pragma once

#include "host/monitoring/live_state.h"

namespace sluice {

// A sink that serves its counts to Prometheus, and a page of them, while it lives. `place` is as for
// WebServer.
std::unique_ptr<Sink> serve_metrics(const std::string& place, const WatchedJob& job);

}  // namespace sluice
