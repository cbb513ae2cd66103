// What every reader of text is given, and what it throws.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

namespace sluice {

struct TextOptions {
  std::map<std::string, std::string> columns{};  // the heading of each column that has an unusual one
  std::function<void(const std::string&)> warning{};
  const std::atomic<bool>* stop = nullptr;  // ends the wait for a silent pipe
  int threads = 1;                          // that parse a large file
};

// What is wrong with one line, without its place.
class MalformedLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sluice
