#pragma once

#include "host/conditions/schedule.h"
#include "host/io/forwarded_events.h"

namespace sluice {

// Gives events their conditions, and shows whether the job is waiting for them.
class FillEvents final : public ForwardedEvents {
 public:
  // `waits` is odd while the source is at work, and rises with every call.
  FillEvents(EventSource& from, Schedule& schedule, std::atomic<uint64_t>& waits)
      : ForwardedEvents(&from), schedule_(schedule), waits_(waits) {}

  std::optional<RawEvent> next() override {
    step();
    std::optional<RawEvent> event = source->next();
    step();
    if (event) schedule_.assign(*event);
    return event;
  }
  bool is_ready_by(std::chrono::steady_clock::time_point deadline) override {
    step();
    const bool is_ready = source->is_ready_by(deadline);
    step();
    return is_ready;
  }

 private:
  void step() { waits_.store(waits_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

  Schedule& schedule_;
  std::atomic<uint64_t>& waits_;
};

}  // namespace sluice
