// The processes that share one job's input. This class itself is a process on its own.
#pragma once

#include <string>
#include <vector>

namespace sluice {

class Ranks {
 public:
  virtual ~Ranks() = default;

  [[nodiscard]] virtual int index() const { return 0; }
  [[nodiscard]] virtual int count() const { return 1; }
  // Waits for all ranks. It throws if one of them was refused.
  virtual void meet() {}
  // The same, once all is set up. From then on, a failure waits for nobody.
  virtual void start() {}
  // Every rank must call this, and gets the text of each.
  [[nodiscard]] virtual std::vector<std::string> gather(const std::string& own) const { return {own}; }
};

}  // namespace sluice
