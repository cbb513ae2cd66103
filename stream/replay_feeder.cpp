// Reads a whole source first, and then fills batches with its events again and again.
#include <algorithm>

#include "stream/feeder.h"

namespace sluice {
namespace {

// The store goes on past the last event with the first ones again. So every batch, even one that spans
// passes, is a single piece of pinned memory, and the host copies nothing.
class ReplayFeeder final : public Feeder {
 public:
  ReplayFeeder(const FeederSetup& setup, uint64_t passes) : plan_(setup.plan), stop_(setup.stop) {
    Packer& packer = setup.packer;
    std::vector<std::byte> packed;
    for (uint64_t position = 0; position < setup.max_events && !must_stop(stop_); ++position) {
      if (!is_wanted(setup.share, position)) {
        if (!pass_over(setup, position)) break;
        continue;
      }
      std::optional<RawEvent> event = next_event(setup);
      if (must_stop(stop_) || !event) break;
      const Flag flag = packer.choose(*event);
      packed.resize(packed.size() + packer.packed_bytes());
      Packer::write(event->banks, packer.choice(), std::span(packed).last(packer.packed_bytes()));
      starts_.push_back(packed.size());
      const Weight weight = packer.weigh(*event);
      event->banks =
          setup.keep_whole_events ? whole_.emplace_back(event->banks.begin(), event->banks.end()) : Bytes();
      events_.push_back({position, false, flag, *event, weight});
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

  void feed(int /*reader*/, Ring& ring) override {
    for (int index = 0; next_ < total_ && !must_stop(stop_);) {
      Batch* batch = ring.open(index);
      if (batch == nullptr) return;
      fill(*batch);
      ring.hand_on(index, static_cast<double>(next_) / static_cast<double>(total_));
    }
  }

  [[nodiscard]] size_t stored_events() const override {
    return events_.empty() ? 0 : events_.back().position + 1;
  }

 private:
  void fill(Batch& batch) {
    const size_t first = next_ % events_.size();
    batch.packed = store_.get() + starts_[first];
    for (size_t i = first + 1; i < starts_.size() && next_ < total_ && batch.size() < plan_.batch_events;
         ++i) {
      if (starts_[i] - starts_[first] > plan_.raw_budget && batch.size() > 0) break;
      if (!share_a_batch(events_[first].raw, events_[next_ % events_.size()].raw, false)) break;
      batch.events.push_back(events_[next_ % events_.size()]);
      batch.events.back().repetition = next_++ >= events_.size();
      batch.offsets[batch.size()] = starts_[i] - starts_[first];
    }
  }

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

std::unique_ptr<Feeder> replay_events(const FeederSetup& setup, uint64_t passes) {
  return std::make_unique<ReplayFeeder>(setup, passes);
}

}  // namespace sluice
