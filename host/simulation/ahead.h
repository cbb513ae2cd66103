#pragma once

#include <memory>
#include <vector>

#include "host/io/interruption.h"
#include "stream/raw_event.h"

namespace sluice {

// Simulates many events at a time. The streams then run flat out or stand still, so that the time of the
// simulation can be left out of the throughput.
class SimulatedAhead final : public EventSource {
 public:
  SimulatedAhead(std::unique_ptr<EventSource> simulation, uint64_t events)
      : simulation_(std::move(simulation)), total_(static_cast<double>(events)) {}

  std::optional<RawEvent> next() override {
    if (next_ == events_.size()) refill();
    if (next_ == events_.size()) return std::nullopt;
    ++served_;
    return events_[next_++];
  }
  [[nodiscard]] double progress() const override { return total_ > 0 ? served_ / total_ : 1; }

 private:
  void refill() {
    constexpr size_t stock_bytes = 64 << 20;
    events_.clear();
    banks_.clear();
    next_ = 0;
    for (size_t bytes = 0; bytes < stock_bytes && !Interruption::requested;) {
      std::optional<RawEvent> event = simulation_->next();
      if (!event) return;
      bytes += event->banks.size();
      event->banks = banks_.emplace_back(event->banks.begin(), event->banks.end());
      events_.push_back(*event);
    }
  }

  std::unique_ptr<EventSource> simulation_;
  double total_;
  double served_ = 0;
  std::vector<RawEvent> events_;
  std::vector<std::vector<std::byte>> banks_;
  size_t next_ = 0;
};

}  // namespace sluice
