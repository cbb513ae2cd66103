#pragma once

#include <string>
#include <vector>

namespace sluice {

// "unknown KIND 'WORD'", with the nearest of the valid spellings.
std::string unknown(const std::string& kind, const std::string& word, const std::vector<std::string>& valid);

}  // namespace sluice
