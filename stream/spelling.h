#pragma once

#include <string>
#include <vector>

namespace sluice {

// How many letters must be added, dropped or changed.
size_t edit_distance(const std::string& typed, const std::string& valid);

// "unknown KIND 'WORD'", with the nearest of the valid spellings.
std::string unknown(const std::string& kind, const std::string& word, const std::vector<std::string>& valid);

}  // namespace sluice
