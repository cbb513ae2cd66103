// Reads a small dense network from JSON, in Sluice's form or in LHCb's.
#pragma once

#include <filesystem>

#include "stream/lines/program.h"

namespace sluice {

struct NetworkFile {
  Network network;
  bool has_fixed_inputs;  // LHCb's takes the first four of those that it is given
};

// Throws ConfigurationError, naming `origin` and the JSON path.
NetworkFile parse_network(const std::string& text, const std::string& origin);

}  // namespace sluice
