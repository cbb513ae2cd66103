// What `sluice bench` and `sluice compare` run.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

namespace sluice {

struct BenchCase {
  std::string place;  // in its file, for messages
  std::string name, sequence;
  std::vector<std::string> simulate;  // arguments of `sluice simulate`, or else
  std::vector<std::string> inputs;
  std::vector<std::string> options;  // of `sluice run`
  bool validate = true;
  int events_per_packet = 0;  // if its events are to be converted to packets

  [[nodiscard]] bool feeds_only() const { return std::ranges::count(options, "--feed-only") > 0; }
};

struct Suite {
  std::filesystem::path folder;  // that the cases' paths start from
  std::vector<BenchCase> cases;
  int turns = 15;
  double turn_seconds = 0.2;
  double most_seconds = 480;  // after which no more rounds of turns begin
};

// With `chosen`, only the cases of those names. Throws ConfigurationError.
Suite read_suite(const std::filesystem::path& file, const std::vector<std::string>& chosen = {});

}  // namespace sluice
