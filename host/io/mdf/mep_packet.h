// LHCb's multi-event packets, in the layout of its 2019 prototype event builder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/io/reserved_memory.h"
#include "stream/packet.h"

namespace sluice {

struct PacketHeader {
  uint16_t blocks, events;
  uint32_t unused;
  uint64_t block_bytes;
};

struct BlockHeader {
  uint64_t first_event;
  uint16_t fragments, unused;
  uint32_t fragment_bytes;
};

// What stands for the content of a packet's events: its record's checksum, or else a hash of its body.
uint32_t packet_checksum(uint32_t stored, Bytes body);

class MepPacket final : public Packet {
 public:
  MepPacket();

  // These return what is wrong with it, if anything: broken blocks are left out of every event, and a packet
  // with nothing sound has no events. `body` must outlive the events.
  std::string open(Bytes body);
  // Reads only what says where the fragments are.
  std::string open(int file, uint64_t offset, size_t size);
  // Memory of its own for a body, in place of what it held.
  std::span<std::byte> room_for(size_t size);

  // Gets ready to hand out its events without their fragments. False unless each has an ODIN bank, since
  // any other would be known by a hash of all its banks.
  bool load_names();
  // The banks that name an event, for rising events. Valid until the following call.
  Bytes names_of(int event);

  uint32_t checksum = 0;

 private:
  std::string parse(size_t size);
  const char* add_block(uint16_t source, uint16_t version, size_t at, size_t size, size_t& unclaimed);
  // Null if the file no longer has them.
  const std::byte* fetch(size_t at, size_t size);

  Bytes body_;
  uint64_t file_offset_ = 0;
  ReservedMemory memory_{1};
  size_t fetched_ = 0;
  uint64_t first_event_ = 0;
  std::vector<std::pair<size_t, size_t>> extents_;  // of the blocks
  Cursor naming_;
  std::vector<std::byte> names_;
};

}  // namespace sluice
