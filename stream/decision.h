// From the lines' candidates to what becomes of an event.
#pragma once

#include <bitset>

#include "stream/raw_event.h"
#include "stream/sequence.h"

namespace sluice {

// A bit for each of Sequence::lines.
using LineBits = std::bitset<max_stages>;

struct Decision {
  LineBits fired, passed;  // before and after the prescales
  bool is_busy = false;    // removed by the cut on busy events
  bool is_kept = true;     // accepted or flagged
};

// Whether an event is among the share that the line keeps. It depends on nothing but the
// line's name and the event's run and number.
bool passes_prescale(const Line& line, double share, uint32_t run, uint64_t number);

// Counts of the first pass.
struct LineCounts {
  explicit LineCounts(size_t lines = 0)
      : fired(lines),
        alone(lines),
        together(lines * lines),
        background{.fired = fired, .passed = fired, .bytes = fired} {}

  void add(const Decision& decision, const Weight& weight);
  [[nodiscard]] uint64_t both_passed(size_t a, size_t b) const { return together[a * fired.size() + b]; }
  [[nodiscard]] uint64_t passed(size_t line) const { return both_passed(line, line); }

  uint64_t events = 0, busy = 0, kept = 0;
  uint64_t read_bytes = 0;  // of raw banks
  // By line. The last two are after the prescales.
  std::vector<uint64_t> fired, alone, together;

  // What rates come from: the events without embedded signal, and their bytes without truth.
  struct Background {
    uint64_t events = 0, kept = 0, kept_bytes = 0;
    std::vector<uint64_t> fired, passed, bytes;  // by line
  } background;
};

// The same for each run.
struct RunCounts {
  // Corrupt data can name any run. Later ones count only in the totals.
  static constexpr size_t most_runs = 10'000;

  struct Run {
    uint64_t number = 0;
    uint64_t read = 0, accepted = 0, flagged = 0;
    uint64_t background = 0, background_kept = 0;
  };
  struct OfLine {
    uint64_t fired = 0, passed = 0, background_fired = 0, background_passed = 0;
    double prescale = 1;
  };

  explicit RunCounts(size_t line_count = 0) : width(line_count) {}

  // The run's row, which is added if it is new and there is room. Otherwise it is `most_runs`.
  size_t row_of(uint32_t run);
  void add(uint32_t run, bool is_flagged, const Decision& decision, const Weight& weight,
           std::span<const double> prescales);

  size_t width;
  std::vector<Run> runs;      // sorted
  std::vector<OfLine> lines;  // `width` for each of those
};

}  // namespace sluice
