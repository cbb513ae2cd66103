// What is fuzzed. docs/fuzzing.md describes each target's input.
#pragma once

#include <span>
#include <string_view>

namespace sluice::test::fuzz {

struct Target {
  std::string_view name;
  // Returns if the input is read or refused as it should be. Any exception is a fault.
  void (*run)(std::string_view input);
};

std::span<const Target> targets();

}  // namespace sluice::test::fuzz
