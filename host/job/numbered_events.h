#pragma once

#include <xxhash.h>

#include <algorithm>

#include "host/io/forwarded_events.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/mdf/odin.h"
#include "host/output/decision_bank.h"

namespace sluice {

// ODIN's, or else that of an earlier decision, or else the record's.
inline uint32_t run_of(const RawEvent& event) {
  if (const auto id = read_odin(banks_with(event, bank::odin))) return id->run;
  const auto earlier = read_decision_header(banks_with(event, bank::decision));
  return earlier ? earlier->run : event.run;
}

// Gives events the run and number that prescales go by: ODIN's, or else those of an earlier decision, or else
// a hash of their banks and of any number in the input. Positions and such numbers alone start anew in every
// job.
class NumberedEvents final : public ForwardedEvents {
 public:
  // The hash is worked out only where it is needed. A `run` is for events that name none.
  NumberedEvents(EventSource& from, bool needs_numbers, std::optional<uint32_t> run)
      : ForwardedEvents(&from), needs_numbers_(needs_numbers), run_(run) {}

  static bool are_needed(const Sequence& sequence, bool whatever_the_prescales) {
    return std::ranges::any_of(sequence.lines,
                               [&](const Line& line) { return whatever_the_prescales || line.prescale < 1; });
  }

  std::optional<RawEvent> next() override {
    std::optional<RawEvent> event = source->next();
    if (!event) return event;
    event->record_run = event->run = run_.value_or(event->run);
    if (const auto id = read_odin(banks_with(*event, bank::odin))) {
      event->run = id->run;
      event->number = id->number;
    } else if (const auto earlier = read_decision_header(banks_with(*event, bank::decision))) {
      event->run = earlier->run;
      event->number = earlier->number;
    } else if (needs_numbers_ && !event->banks.empty()) {
      event->number =
          XXH3_64bits_withSeed(event->banks.data(), event->banks.size(), event->number.value_or(0));
    }
    return event;
  }

 private:
  bool needs_numbers_;
  std::optional<uint32_t> run_;
};

}  // namespace sluice
