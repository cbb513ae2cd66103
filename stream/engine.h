// Runs a sequence over events. This is the header for programs that use Sluice as a library.
#pragma once

#include <map>
#include <optional>

#include "stream/pipeline.h"
#include "stream/sizing.h"

namespace sluice {

// The data behind the algorithms' Constants, by name.
class Conditions {
 public:
  template <class Data>
  void set(const Data& data) {
    const Bytes bytes = std::as_bytes(std::span(&data, 1));
    data_[Data::name].assign(bytes.begin(), bytes.end());
  }
  // Says why data is missing, for the refusal of a sequence that needs it.
  template <class Data>
  void withhold(const std::string& reason) {
    reasons_[Data::name] = reason;
  }
  [[nodiscard]] std::string why_missing(const std::string& name) const {
    return reasons_.contains(name) ? reasons_.at(name) : "";
  }
  // Empty if there is none.
  [[nodiscard]] Bytes find(const std::string& name) const {
    const auto found = data_.find(name);
    return found == data_.end() ? Bytes() : found->second;
  }

  // An event that falls short of this, in a type that the sequence reads, is flagged.
  Cabling cabling;

 private:
  std::map<std::string, std::vector<std::byte>> data_;
  std::map<std::string, std::string> reasons_;
};

struct RunOptions {
  uint64_t max_events = UINT64_MAX;
  uint64_t repeat = 0;  // 0: stream the input; else read it first, and run it this many times from memory
  bool keep_collections = false;
  bool keep_whole_events = false;
  Timed timed{};
  std::optional<uint8_t> arena_fill{};  // to show that no result depends on what the arena held
  // Once this is true no more events are read, and those under way are finished.
  const std::atomic<bool>* stop = nullptr;
  InputShare share{};
  // How long a batch that has an event waits for more of a live input.
  Clock::duration max_wait = std::chrono::milliseconds(100);
};

class Engine {
 public:
  // Throws ConfigurationError. The backend must outlive the engine.
  Engine(const Backend& backend, const SequenceFile& file, EngineOptions options);

  [[nodiscard]] const Sequence& sequence() const { return sequence_; }
  [[nodiscard]] const MemoryPlan& plan() const { return plan_; }
  [[nodiscard]] int streams() const {
    return streams_ * (options_.splits_events ? 1 : static_cast<int>(backend_.devices().size()));
  }

  // Allocates everything first, and nothing once events flow.
  RunSummary run(EventSource& source, const Conditions& conditions, const RunOptions& options,
                 const std::vector<Sink*>& sinks = {}) const;

 private:
  [[nodiscard]] Memory upload(Device& device, const Conditions& conditions) const;

  const Backend& backend_;
  Sequence sequence_;
  MemoryPlan plan_;
  int streams_;  // of each device
  EngineOptions options_;
};

}  // namespace sluice
