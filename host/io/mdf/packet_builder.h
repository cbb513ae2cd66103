// Regroups events by readout board, as an event builder sends them.
#pragma once

#include <list>
#include <map>
#include <vector>

#include "stream/raw_event.h"

namespace sluice {

class PacketBuilder {
 public:
  // False if the packet has no room for these banks, which must be well framed. It is then unchanged.
  bool add(Bytes banks);
  [[nodiscard]] int events() const { return events_; }
  // The packet's body. The next event starts a new one.
  std::vector<std::byte> take();

 private:
  // A bank that comes twice in an event gets a second block.
  using Key = std::tuple<uint8_t, uint8_t, uint16_t, int>;
  struct Block {
    uint16_t source;
    uint8_t version;
    std::vector<uint8_t> types{};
    std::vector<uint16_t> sizes{};
    std::vector<std::byte> fragments{};
  };

  std::list<Block> blocks_;  // in the order of the events' banks, as far as those agree
  std::map<Key, std::list<Block>::iterator> by_key_;
  int events_ = 0;
  size_t bytes_ = 0;
  uint64_t first_event_ = 0;
};

}  // namespace sluice
