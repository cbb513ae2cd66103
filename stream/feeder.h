// Fills batches with events, straight from a source or replayed from memory.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "stream/packer.h"
#include "stream/run_conditions.h"

namespace sluice {

// The batches that go round between the readers, the streams and the writer.
class Ring {
 public:
  virtual ~Ring() = default;
  // Waits for the next batch, empties it and sets `index` to its place. Null if the run has failed. One
  // thread at a time.
  virtual Batch* open(int& index) = 0;
  // Whether that would not wait.
  [[nodiscard]] virtual bool has_room() = 0;
  // The batch is complete, with at least one event. `progress` is as EventSource::progress.
  virtual void hand_on(int index, double progress) = 0;
};

class Feeder {
 public:
  virtual ~Feeder() = default;
  [[nodiscard]] virtual int readers() const { return 1; }
  // Runs on each reader's thread, until the input ends.
  virtual void feed(int reader, Ring& ring) = 0;
  // If it replays events: one more than the last one's position.
  [[nodiscard]] virtual size_t stored_events() const { return 0; }
  [[nodiscard]] bool was_stopped() const { return was_stopped_; }

 protected:
  bool must_stop(const std::atomic<bool>* stop) {
    was_stopped_ = was_stopped_ || (stop != nullptr && *stop);
    return was_stopped_;
  }

 private:
  bool was_stopped_ = false;
};

struct FeederSetup {
  EventSource& source;
  Device& device;
  Packer& packer;
  const RunConditions& usual;
  bool surveys;  // as in EngineOptions
  const MemoryPlan& plan;
  uint64_t max_events;
  bool keep_whole_events, needs_rejected_events;
  int readers;
  const std::atomic<bool>* stop;
  InputShare share;
  Clock::duration max_wait;
  // Pinned memory for one of the ring's batches, near the device that will read it.
  std::function<Memory(int ring_index, size_t bytes)> allocate;
};

inline bool is_wanted(const InputShare& share, uint64_t position) {
  return position % share.count == share.index && position >= share.first;
}
// For an event that is not wanted. False at the end of the input.
inline bool pass_over(const FeederSetup& setup, uint64_t position) {
  const bool is_own = position % setup.share.count == setup.share.index;
  return is_own && setup.share.rereads ? setup.source.next().has_value() : setup.source.skip();
}

// The source's next event, with its conditions, for which the packer is then set.
inline std::optional<RawEvent> next_event(const FeederSetup& setup) {
  std::optional<RawEvent> event = setup.source.next();
  if (!event) return event;
  if (event->conditions == nullptr) event->conditions = &setup.usual;
  event->recorded = nullptr;
  setup.packer.use(event->conditions->detector.cabling);
  return event;
}

inline bool share_a_batch(const RawEvent& a, const RawEvent& b, bool surveys) {
  return a.conditions == b.conditions && (!surveys || a.run == b.run);
}

std::unique_ptr<Feeder> stream_events(const FeederSetup& setup, int ring_size);

// Reads the whole source at once.
std::unique_ptr<Feeder> replay_events(const FeederSetup& setup, uint64_t passes);

}  // namespace sluice
