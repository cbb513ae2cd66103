// What changed from one result to another, and whether that is a regression.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "host/bench/statistics.h"

namespace sluice {

struct Finding {
  enum class Kind : uint8_t { regression, undecided, change };
  Kind kind;
  std::string subject, text;  // such as "ut_tracks" and "10.2% slower"
};

struct CaseVerdict {
  std::string name;
  std::vector<Finding> findings{};  // the gravest first
  // Only where times can be compared.
  std::optional<Slowdown> slowdown{};
  double rate_before = 0, rate_after = 0;
  size_t turns = 0;

  [[nodiscard]] bool has(Finding::Kind kind) const;
};

struct Verdict {
  // `in_turn`: the results were measured together, so that their turns are pairs.
  Verdict(const nlohmann::ordered_json& before, const nlohmann::ordered_json& after, bool in_turn);

  [[nodiscard]] bool has(Finding::Kind kind) const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string markdown() const;

  std::vector<std::string> preamble;
  std::vector<CaseVerdict> cases;  // those of `after` in its order, then those that it lacks
};

// "commit ... (compiler) on device".
std::string describe_result(const nlohmann::ordered_json& result);

}  // namespace sluice
