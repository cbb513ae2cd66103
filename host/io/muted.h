#pragma once

#include <functional>
#include <string>

namespace sluice {

// Silences a reader's complaints while it skips an event: they are for the process that takes that event.
class Muted {
 public:
  using Tell = std::function<void(const std::string&)>;

  explicit Muted(Tell& tell) : tell_(tell) { tell_.swap(other_); }
  Muted(const Muted&) = delete;
  Muted& operator=(const Muted&) = delete;
  ~Muted() { tell_.swap(other_); }

 private:
  Tell& tell_;
  Tell other_ = [](const std::string&) {};
};

}  // namespace sluice
