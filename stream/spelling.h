#pragma once

#include <string>
#include <vector>

namespace sluice {

// How many letters must be added, dropped or changed.
size_t edit_distance(const std::string& typed, const std::string& valid);

// "unknown KIND 'WORD'", with the nearest of the valid spellings.
std::string unknown(const std::string& kind, const std::string& word, const std::vector<std::string>& valid);

// "1 event" or "2 events".
std::string how_many(size_t count, const std::string& noun);

// The valid spellings among things that have a name.
template <class Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

}  // namespace sluice
