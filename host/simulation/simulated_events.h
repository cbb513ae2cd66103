#pragma once

#include "stream/raw_event.h"

namespace sluice {

// Serves a simulation's events in order, from 0.
class SimulatedEvents : public EventSource {
 public:
  std::optional<RawEvent> next() override {
    if (made_ == count_) return std::nullopt;
    return event(made_++);
  }
  bool skip() override {
    if (made_ == count_) return false;
    ++made_;
    return true;
  }
  [[nodiscard]] double progress() const override {
    return count_ == 0 ? 1 : static_cast<double>(made_) / static_cast<double>(count_);
  }

  // Any event, whatever was made before. Valid until the following call.
  virtual RawEvent event(uint64_t index) = 0;

 protected:
  explicit SimulatedEvents(uint64_t count) : count_(count) {}

 private:
  uint64_t count_;
  uint64_t made_ = 0;
};

}  // namespace sluice
