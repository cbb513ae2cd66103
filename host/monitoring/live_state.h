// A running job's histograms, alarms and rates over time, for other threads to read.
#pragma once

#include <prometheus/metric_family.h>

#include "host/io/input_loss.h"
#include "host/monitoring/alarms.h"

namespace sluice {

// All of it must outlive whatever watches it.
struct WatchedJob {
  std::string name;
  const Engine& engine;
  const Adjustable& adjustable;
  const Reference& reference;
  const Alarms& alarms;
  const InputLoss& loss;
  double input_khz;
};

class LiveState final : public Sink {
 public:
  explicit LiveState(WatchedJob job);

  void event(const EventResult& result) override;
  void batch(const BatchResults& results, double progress) override;

  // For the page.
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::vector<prometheus::MetricFamily> metrics() const;

 private:
  // A row has these, and then each line's events after its prescale. All count from the job's start.
  enum Column : uint8_t { milliseconds, run, events, kept, flagged, first_line };
  // Beyond that, every other row goes, so that the page always shows the whole job.
  static constexpr size_t most_rows = 512;

  const WatchedJob job_;
  const Clock::time_point started_ = Clock::now();
  std::vector<uint64_t> counting_;

  mutable std::mutex mutex_;
  std::vector<uint64_t> bins_, latest_, history_;
  uint64_t interval_ms_ = 500;
};

}  // namespace sluice
