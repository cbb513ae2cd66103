#pragma once

#include "host/conditions/schedule.h"

namespace sluice {

// Gives events their conditions, and shows whether the job is waiting for them.
class FillEvents final : public EventSource {
 public:
  // `waits` is odd while the source is at work, and rises with every call.
  FillEvents(EventSource& source, Schedule& schedule, std::atomic<uint64_t>& waits)
      : source_(source), schedule_(schedule), waits_(waits) {}

  std::optional<RawEvent> next() override {
    step();
    std::optional<RawEvent> event = source_.next();
    step();
    if (event) schedule_.assign(*event);
    return event;
  }
  bool is_ready_by(std::chrono::steady_clock::time_point deadline) override {
    step();
    const bool is_ready = source_.is_ready_by(deadline);
    step();
    return is_ready;
  }
  ReadAhead* read_ahead(const ReadAheadOptions& options) override { return source_.read_ahead(options); }
  bool skip() override { return source_.skip(); }
  [[nodiscard]] double progress() const override { return source_.progress(); }

 private:
  void step() { waits_.store(waits_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

  EventSource& source_;
  Schedule& schedule_;
  std::atomic<uint64_t>& waits_;
};

}  // namespace sluice
