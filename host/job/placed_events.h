#pragma once

#include <fmt/format.h>

#include "host/detectors/detector.h"
#include "host/io/forwarded_events.h"
#include "host/io/mdf/output_banks.h"

namespace sluice {

// An event whose data cannot be kept, being malformed text or too large, keeps its place in the input
// instead.
class PlacedEvents final : public ForwardedEvents {
 public:
  PlacedEvents(const Complaints& complaints, bool keeps_whole_events)
      : complaints_(complaints), keeps_whole_events_(keeps_whole_events) {
    complaints_.damage = [this, tell = complaints.damage](const std::string& fault) {
      last_fault_ = fault;
      tell(fault);
    };
  }
  PlacedEvents(const PlacedEvents&) = delete;
  PlacedEvents& operator=(const PlacedEvents&) = delete;

  // What `source` must be made with.
  [[nodiscard]] const Complaints& complaints() const { return complaints_; }

  std::optional<RawEvent> next() override {
    std::optional<RawEvent> event = source->next();
    if (!event || !keeps_whole_events_) return event;
    if (event->banks.size() > max_event_bytes) {
      complaints_.damage(fmt::format("{}: the event is too large to write or validate: the limit is {} MiB",
                                     source->place(), max_event_bytes >> 20));
      event->damage = Damage::size;
    } else if (event->damage != Damage::framing || !event->banks.empty()) {
      return event;
    }
    note_.clear();
    const Bytes text = std::as_bytes(std::span(last_fault_));
    append_bank(note_,
                {bank::place, bank::output_version, 0, text.first(std::min(text.size(), max_bank_payload))});
    event->banks = note_;
    return event;
  }

 private:
  Complaints complaints_;
  bool keeps_whole_events_;
  std::string last_fault_;
  std::vector<std::byte> note_;
};

}  // namespace sluice
