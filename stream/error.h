#pragma once

#include <stdexcept>

namespace sluice {

// The user asked for something that cannot be done: a wrong option, sequence or geometry. Exit status 2.
// Any other exception is a failed run, exit status 1.
class ConfigurationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sluice
