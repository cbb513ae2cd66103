// Runs a suite on one or more executables, which take turns on the same events.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>

#include "host/bench/executable.h"
#include "host/bench/suite.h"

namespace sluice {

class Measurement {
 public:
  using Json = nlohmann::ordered_json;

  // Makes the events, and measures the physics.
  Measurement(Suite suite, const std::vector<std::filesystem::path>& executables, std::string backend);

  // Times a case once with each executable.
  void take_turn(size_t index);
  // The suite's number of turns for every case. They go round, so that a slow spell meets all cases alike.
  void take_turns();
  [[nodiscard]] bool has_time() const;

  // As the history holds it.
  [[nodiscard]] Json result(size_t executable) const;

 private:
  struct Plan {
    std::vector<std::string> arguments;  // of a turn
    size_t first;                        // of the executables that can run it
    int turns = 0;
    std::vector<Json> measured{};  // by each of those
  };

  std::vector<std::string> inputs_of(const BenchCase& one, size_t first);
  Json summary_of(size_t executable, std::vector<std::string> arguments,
                  const std::vector<std::string>& more) const;
  void prepare(const BenchCase& one, size_t first);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Suite suite_;
  std::string backend_;
  ScratchFolder events_;
  std::map<std::vector<std::string>, std::string> simulated_;  // files, by what made them
  std::deque<Executable> executables_;
  std::vector<Json> results_;  // without their cases
  std::vector<Plan> plans_;
};

}  // namespace sluice
