// The banks that hold each run's conditions, once in an output.
#pragma once

#include "host/io/mdf/output_banks.h"
#include "stream/run_conditions.h"

namespace sluice {

class ConditionsBanks {
 public:
  ConditionsBanks() {
    runs_.reserve(RunCounts::most_runs);
    owed.reserve(max_event_bytes / 2);
  }

  // False if the output has that run already.
  bool note(uint32_t run) {
    const auto place = std::ranges::lower_bound(runs_, run);
    if (place != runs_.end() && *place == run) return false;
    runs_.insert(place, run);
    return true;
  }

  // Adds the event's to those that are owed, if its run is new.
  void add(const RawEvent& event) {
    if (event.conditions == nullptr || event.conditions->record.empty() || !note(event.run)) return;
    append_bank(owed, {bank::conditions, bank::output_version, 0, std::as_bytes(std::span(&event.run, 1))});
    uint16_t source = 0;
    for (const std::string_view piece : event.conditions->record) {
      for (size_t at = 0; at < piece.size(); at += max_bank_payload)
        append_bank(owed, {bank::conditions, bank::output_version, ++source,
                           std::as_bytes(std::span(piece.substr(at, max_bank_payload)))});
    }
  }

  std::vector<std::byte> owed;

 private:
  std::vector<uint32_t> runs_;  // rising
};

}  // namespace sluice
