#include "stream/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace sluice {

size_t edit_distance(const std::string& typed, const std::string& valid) {
  std::vector<size_t> row(valid.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : typed) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replace =
          diagonal + (std::tolower(letter) == std::tolower(static_cast<unsigned char>(valid[j - 1])) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string unknown(const std::string& kind, const std::string& word, const std::vector<std::string>& valid) {
  const std::string shown = word.substr(0, 100);
  if (valid.empty()) return fmt::format("unknown {} '{}'; there are none to choose from", kind, shown);
  // A shortened word is nearer to its original than its count of edits says.
  const auto nearest = std::ranges::min_element(valid, {}, [&](const std::string& one) {
    return static_cast<ptrdiff_t>(edit_distance(shown, one)) -
           (std::ranges::mismatch(shown, one).in1 - shown.begin()) / 2;
  });
  return fmt::format("unknown {} '{}'; did you mean '{}'? Valid: {}", kind, shown, *nearest,
                     fmt::join(valid, ", "));
}

std::string how_many(size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace sluice
