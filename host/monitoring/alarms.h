// Watches a job for what the shift must hear of. docs/fill.md has the thresholds.
#pragma once

#include "host/monitoring/alarm_board.h"
#include "host/monitoring/reference.h"
#include "host/monitoring/source_judge.h"
#include "stream/engine.h"

namespace sluice {

// Each algorithm's measurement of the beam in x and y.
std::vector<std::pair<const Stage*, std::array<Mean, 2>>> beam_measurements(const Sequence& sequence);

// The bin of the board for whose lack an event is flagged, or -1.
int missing_bin(Flag flag, const SourceBins& numbering);

// It allocates only when an alarm comes or goes, or while one is up.
class Alarms final : public Sink {
 public:
  static constexpr uint64_t window = 2000;  // events, which are judged together

  // The first three must outlive it.
  Alarms(const Engine& engine, const Adjustable& adjustable, const Reference& reference,
         std::function<void(const std::string&)> tell);

  void event(const EventResult& result) override;
  void batch(const BatchResults& results, double progress) override;
  // Judges what is left of the last window.
  void finish();
  // To be called often, from one other thread. `waits` is as for FillEvents.
  void watch_input(uint64_t waits, double most_seconds);

  [[nodiscard]] std::vector<Alarm> raised() const { return board_.raised(); }

 private:
  struct Beam {
    const Stage* stage;
    std::array<Mean, 2> means;
    double events = 0;
    std::array<double, 2> at{}, off{}, off2{};  // sums
  };
  struct LineRate {
    size_t line;
    bool is_after_prescale;
    double in_reference;
    double count = 0, events = 0;            // in this window
    double open_count = 0, open_events = 0;  // since the last verdict
    double raised_share = 0;
  };

  void judge();
  void judge_sources(size_t number);
  void judge_beam(Beam& beam, int number);
  void judge_line(LineRate& rate);

  const Sequence& sequence_;
  const Reference& reference_;
  AlarmBoard board_;
  std::vector<SourceJudge> judges_;
  std::vector<Beam> beams_;
  std::vector<LineRate> lines_;

  // Of the window.
  uint64_t events_ = 0, decoded_ = 0, position_ = 0;
  std::vector<uint64_t> bins_, missing_;  // the second has the events that were flagged for a source
  std::vector<bool> is_masked_;
  std::array<uint64_t, 256> without_type_{};

  std::atomic<uint64_t> last_position_ = 0;
  uint64_t last_waits_ = 0;
  Clock::time_point last_change_ = Clock::now();
};

}  // namespace sluice
