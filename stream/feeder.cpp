#include "stream/feeder.h"

#include <fmt/format.h>

#include <algorithm>

namespace sluice {
namespace {

// Moves on to the process's next event. False if there is none.
bool skip_to_own(const FeederSetup& setup, uint64_t& position) {
  const InputShare& share = setup.share;
  for (; position < setup.max_events; ++position) {
    const bool is_own = position % share.count == share.index;
    if (is_own && position >= share.first) return true;
    if (setup.stop != nullptr && *setup.stop) break;
    if (!(is_own && share.rereads ? setup.source.next().has_value() : setup.source.skip())) break;
  }
  return false;
}

class StreamingFeeder final : public Feeder {
 public:
  StreamingFeeder(const FeederSetup& setup, int ring_size) : setup_(setup), packer_(setup.packer) {
    // A batch ends early once its whole events fill their share.
    constexpr size_t share_per_event = 256 << 10;
    whole_share_ = setup.keep_whole_events ? share_per_event * setup.plan.batch_events : 0;
    for (int i = 0; i < ring_size; ++i) {
      packed_.push_back(setup.allocate(i, setup.plan.raw_capacity));
      whole_.emplace_back().reserve(setup.keep_whole_events ? std::max(whole_share_, max_event_bytes) : 0);
    }
  }

  void fill(Batch& batch, int ring_index) override {
    std::byte* packed = packed_[ring_index].get();
    std::vector<std::byte>& whole = whole_[ring_index];
    whole.clear();
    batch.events.clear();
    batch.packed = packed;
    batch.offsets[0] = 0;
    while (batch.size() < setup_.plan.batch_events && position_ < setup_.max_events &&
           !must_stop(setup_.stop)) {
      if (!waiting_) {
        if (batch.size() > 0 && !setup_.source.is_ready_by(batch.results.opened + setup_.max_wait)) break;
        if (skip_to_own(setup_, position_)) waiting_ = setup_.source.next();
        // A source that is told to stop as well may have cut this event short.
        if (must_stop(setup_.stop) || !waiting_) break;
        waiting_flag_ = packer_.choose(*waiting_);
      }
      RawEvent event = *waiting_;
      if (!setup_.keep_whole_events) event.banks = {};
      if (event.banks.size() > max_event_bytes) {
        throw std::length_error(fmt::format("event {} is too large to write or validate: the limit is {} MiB",
                                            position_, max_event_bytes >> 20));
      }
      const size_t begin = batch.offsets[batch.size()];
      const size_t end = begin + packer_.packed_bytes();
      const bool fits = end <= setup_.plan.raw_budget && whole.size() + event.banks.size() <= whole_share_;
      if (!fits && batch.size() > 0) break;

      if (batch.size() == 0) batch.results.opened = Clock::now();
      packer_.write(packed + begin);
      whole.insert(whole.end(), event.banks.begin(), event.banks.end());
      event.banks = Bytes(whole).last(event.banks.size());
      batch.events.push_back({position_++, false, waiting_flag_, event, waiting_->banks.size()});
      batch.offsets[batch.size()] = end;
      waiting_.reset();
    }
  }

  [[nodiscard]] double progress() const override {
    return std::max(setup_.source.progress(),
                    setup_.max_events == UINT64_MAX
                        ? -1
                        : static_cast<double>(position_) / static_cast<double>(setup_.max_events));
  }

 private:
  FeederSetup setup_;
  Packer& packer_;
  size_t whole_share_;
  std::vector<Memory> packed_;
  std::vector<std::vector<std::byte>> whole_;
  uint64_t position_ = 0;
  std::optional<RawEvent> waiting_;  // read, but too large for the last batch
  Flag waiting_flag_;
};

// The store goes on past the last event with the first ones again. So every batch, even one that spans
// passes, is a single piece of pinned memory, and the host copies nothing.
class ReplayFeeder final : public Feeder {
 public:
  ReplayFeeder(const FeederSetup& setup, uint64_t passes) : plan_(setup.plan), stop_(setup.stop) {
    Packer& packer = setup.packer;
    std::vector<std::byte> packed;
    for (uint64_t position = 0; skip_to_own(setup, position); ++position) {
      std::optional<RawEvent> event = setup.source.next();
      if (must_stop(stop_) || !event) break;
      const Flag flag = packer.choose(*event);
      packed.resize(packed.size() + packer.packed_bytes());
      packer.write(&packed[starts_.back()]);
      starts_.push_back(packed.size());
      const size_t bytes = event->banks.size();
      event->banks =
          setup.keep_whole_events ? whole_.emplace_back(event->banks.begin(), event->banks.end()) : Bytes();
      events_.push_back({position, false, flag, *event, bytes});
    }
    total_ = events_.size() * passes;
    if (total_ == 0) return;
    for (int i = 0; i < plan_.batch_events && starts_.back() < packed.size() + plan_.raw_budget; ++i) {
      starts_.push_back(starts_.back() + starts_[i + 1] - starts_[i]);
    }
    store_ = setup.device.allocate_pinned(starts_.back());
    for (size_t at = 0; at < starts_.back(); at += packed.size()) {
      std::copy_n(packed.data(), std::min(packed.size(), starts_.back() - at), store_.get() + at);
    }
  }

  void fill(Batch& batch, int /*ring_index*/) override {
    batch.events.clear();
    if (next_ == total_ || must_stop(stop_)) return;
    const size_t first = next_ % events_.size();
    batch.results.opened = Clock::now();
    batch.packed = store_.get() + starts_[first];
    batch.offsets[0] = 0;
    for (size_t i = first + 1; i < starts_.size() && next_ < total_ && batch.size() < plan_.batch_events;
         ++i) {
      if (starts_[i] - starts_[first] > plan_.raw_budget && batch.size() > 0) break;
      batch.events.push_back(events_[next_ % events_.size()]);
      batch.events.back().repetition = next_++ >= events_.size();
      batch.offsets[batch.size()] = starts_[i] - starts_[first];
    }
  }

  [[nodiscard]] double progress() const override {
    return static_cast<double>(next_) / static_cast<double>(std::max<uint64_t>(total_, 1));
  }
  [[nodiscard]] size_t stored_events() const override {
    return events_.empty() ? 0 : events_.back().position + 1;
  }

 private:
  const MemoryPlan& plan_;
  const std::atomic<bool>* stop_;
  std::vector<BatchEvent> events_;
  std::vector<std::vector<std::byte>> whole_;
  std::vector<size_t> starts_{0};
  Memory store_{nullptr, nullptr};
  uint64_t next_ = 0;
  uint64_t total_ = 0;
};

}  // namespace

std::unique_ptr<Feeder> stream_events(const FeederSetup& setup, int ring_size) {
  return std::make_unique<StreamingFeeder>(setup, ring_size);
}

std::unique_ptr<Feeder> replay_events(const FeederSetup& setup, uint64_t passes) {
  return std::make_unique<ReplayFeeder>(setup, passes);
}

}  // namespace sluice
