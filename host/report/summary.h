// The end of a run, for people and as JSON.
#pragma once

#include "host/detectors/detector.h"
#include "host/monitoring/alarm_board.h"

namespace sluice {

// Remembers the first flagged events. The summary counts all, and --dump lists all.
class FirstFlagged final : public Sink {
 public:
  static constexpr size_t most = 100;

  FirstFlagged() { events.reserve(most); }
  void event(const EventResult& result) override {
    if (result.flag && events.size() < most) events.emplace_back(result.position, result.flag);
  }

  std::vector<std::pair<uint64_t, Flag>> events;
};

struct RunReport {
  const Backend& backend;
  const Engine& engine;
  const RunSummary& summary;
  const FirstFlagged& flagged;
  const Validation* validation;  // may be null
  uint64_t passes;
  double input_khz;
  uint64_t resumed_from;  // the position before which an earlier run did the events
  int ranks;
  uint64_t geometry;  // its fingerprint, if the detector has one
  const Adjustable& adjustable;
  std::vector<Alarm> alarms;
  bool has_conditions;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
};

}  // namespace sluice
