#pragma once

#include <string>

#include "stream/declaration.h"

namespace sluice {

// Reads such text as "pt > 2000 && abs(x) <= 5" into the cuts. Throws ConfigurationError, naming `place`.
void parse_cuts(const std::string& text, const Layout& layout, const std::string& place, ColumnCuts& cuts);

}  // namespace sluice
