#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stream/raw_event.h"

namespace sluice {

// Regroups a multi-event packet, which is ordered by readout board, into events in bank framing.
class MepPacket {
 public:
  MepPacket();

  // `body` must outlive the packet's events. Returns what is wrong with it, if anything: broken blocks are
  // left out of every event, and a packet with nothing sound has no events.
  std::string open(Bytes body);

  [[nodiscard]] size_t events_left() const { return events_ - next_event_; }

  struct Event {
    Bytes banks;       // valid until the following call
    size_t too_large;  // fragments left out, as no bank or event could hold them
  };
  Event next();

 private:
  struct Block {
    uint16_t source;
    uint8_t version;
    Bytes types, sizes, fragments;
  };

  const char* add_block(uint16_t source, uint16_t version, Bytes block, size_t& unclaimed);

  std::vector<Block> blocks_;
  std::vector<std::byte> banks_;
  size_t events_ = 0, next_event_ = 0;
};

}  // namespace sluice
