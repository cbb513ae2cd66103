// The ODIN bank, which names an event.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stream/raw_event.h"

namespace sluice {

struct EventId {
  uint32_t run = 0;
  uint64_t number = 0;

  bool operator==(const EventId&) const = default;
};

bool is_readable_odin(int version, size_t bytes);
// Nothing unless the event has a whole ODIN bank of version 6 or 7.
std::optional<EventId> read_odin(Bytes banks);

void append_odin(std::vector<std::byte>& banks, uint32_t run, uint64_t event_number, uint8_t version = 6);

}  // namespace sluice
