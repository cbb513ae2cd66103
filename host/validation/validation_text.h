// What every detector's validation says alike.
#pragma once

#include <fmt/format.h>

#include "stream/error.h"
#include "stream/results.h"

namespace sluice {

// For an event whose truth is damaged. The run goes on.
inline std::string not_validated(const EventResult& result, const std::exception& cause) {
  return fmt::format("event {}: not validated: {}", result.position, cause.what());
}

[[noreturn]] inline void refuse_without_truth(const EventResult& result) {
  throw ConfigurationError(
      fmt::format("event {} of the input has no truth banks, which --validate needs", result.position));
}

inline std::string titled_table(std::string_view algorithm, std::string_view table) {
  return fmt::format("\n[{}] {}", algorithm, table);
}

}  // namespace sluice
