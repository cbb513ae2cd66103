// Fills batches with events, straight from a source or replayed from memory.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "stream/engine.h"
#include "stream/packer.h"

namespace sluice {

class Feeder {
 public:
  virtual ~Feeder() = default;
  // `ring_index` tells the reused batches apart. Leaves the batch empty at the end of the input.
  virtual void fill(Batch& batch, int ring_index) = 0;
  // As EventSource::progress.
  [[nodiscard]] virtual double progress() const = 0;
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
  const MemoryPlan& plan;
  uint64_t max_events;
  bool keep_whole_events;
  const std::atomic<bool>* stop;
  InputShare share;
  Clock::duration max_wait;
  // Pinned memory for one of the ring's batches, near the device that will read it.
  std::function<Memory(int ring_index, size_t bytes)> allocate;
};

std::unique_ptr<Feeder> stream_events(const FeederSetup& setup, int ring_size);

// Reads the whole source at once.
std::unique_ptr<Feeder> replay_events(const FeederSetup& setup, uint64_t passes);

}  // namespace sluice
