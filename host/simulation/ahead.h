#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "stream/raw_event.h"

namespace sluice {

// Simulates many events at a time. The streams then run flat out or stand still, so that the time of the
// simulation can be left out of the throughput.
class SimulatedAhead final : public EventSource {
 public:
  // With a `stride`, the caller skips all but one in so many events once it has taken its first.
  SimulatedAhead(std::unique_ptr<EventSource> simulation, uint64_t events, uint64_t stride = 1,
                 const std::atomic<bool>* stop = nullptr)
      : simulation_(std::move(simulation)),
        total_(static_cast<double>(events)),
        stride_(stride),
        stop_(stop) {}

  std::optional<RawEvent> next() override {
    if (next_ == events_.size()) refill();
    if (next_ == events_.size()) return std::nullopt;
    if (gap_ > 0) throw std::logic_error("that event was not simulated");
    ++served_;
    gap_ = next_ + 1 < events_.size() ? stride_ - 1 : 0;
    return events_[next_++];
  }
  bool skip() override {
    if (gap_ == 0 && next_ < events_.size()) return next().has_value();
    if (gap_ > 0) {
      --gap_;
    } else if (passed_ > 0) {
      --passed_;
    } else if (!simulation_->skip()) {
      return false;
    }
    ++served_;
    return true;
  }
  [[nodiscard]] double progress() const override {
    if (total_ >= 0x1p63) return simulation_->progress();
    return total_ > 0 ? served_ / total_ : 1;
  }

 private:
  void refill() {
    constexpr size_t stock_bytes = 64 << 20;
    events_.clear();
    banks_.clear();
    next_ = 0;
    for (size_t bytes = 0; bytes < stock_bytes && !(stop_ != nullptr && *stop_);) {
      while (!events_.empty() && passed_ + 1 < stride_ && simulation_->skip()) ++passed_;
      std::optional<RawEvent> event = simulation_->next();
      if (!event) return;
      passed_ = 0;
      bytes += event->banks.size();
      event->banks = banks_.emplace_back(event->banks.begin(), event->banks.end());
      events_.push_back(*event);
    }
  }

  std::unique_ptr<EventSource> simulation_;
  double total_;
  uint64_t stride_;
  const std::atomic<bool>* stop_;
  uint64_t gap_ = 0, passed_ = 0;  // events left out: before the next one in stock, and after the last
  double served_ = 0;
  std::vector<RawEvent> events_;
  std::vector<std::vector<std::byte>> banks_;
  size_t next_ = 0;
};

}  // namespace sluice
