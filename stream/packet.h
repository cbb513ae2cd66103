// Many events in an event builder's order: a block for each readout board, with a fragment for each event.
#pragma once

#include <bitset>
#include <memory>
#include <vector>

#include "stream/cabling.h"
#include "stream/packed_event.h"
#include "stream/raw_event.h"

namespace sluice {

// Its reader has checked that each block's sizes add up to no more than the fragments that it has.
class Packet : public std::enable_shared_from_this<Packet> {
 public:
  // An empty fragment of this type stands for a bank that the event lacks.
  static constexpr uint8_t absent = 239;

  struct Block {
    uint16_t source;
    uint8_t version;
    const std::byte* types;      // a byte for each event
    const std::byte* sizes;      // two for each
    const std::byte* fragments;  // null if they were left in the file
    uint64_t offset;             // of those in the file
    uint32_t total = 0;          // bytes in all fragments
    bool is_uniform = false;     // in its type

    [[nodiscard]] uint8_t type(int event) const { return std::to_integer<uint8_t>(types[event]); }
    [[nodiscard]] uint32_t size(int event) const {
      uint16_t bytes = 0;
      std::memcpy(&bytes, sizes + sizeof bytes * event, sizeof bytes);
      return bytes;
    }
    [[nodiscard]] uint32_t bytes_of(int begin, int end) const;
  };

  // Where one event's fragment starts in each of some blocks. It only moves forwards.
  struct Cursor {
    std::vector<int> blocks;
    std::vector<uint32_t> starts;
    int event = 0;

    void rewind() {
      starts.assign(blocks.size(), 0);
      event = 0;
    }
  };

  // Once `events` and `blocks` are set. It fills in the four members below them, and rewinds `all`.
  void survey();
  // Adds the room that the block's fragments take as banks to each event's total.
  void add_sizes(const Block& block, std::vector<uint32_t>& totals) const;

  // Appends an event's fragments as banks. Returns how many it left out, as no bank or event could hold them.
  size_t assemble(int event, Cursor& cursor, std::vector<std::byte>& banks) const;

  // The most that write_slice() takes beyond the packed events.
  [[nodiscard]] size_t slice_overhead() const;
  // Writes the `wanted` blocks' share of these events, as a SliceHeader and what follows it. Throws
  // std::runtime_error if the file no longer has them.
  void write_slice(int first, int count, std::byte* to);

  int events = 0;
  std::vector<Block> blocks;
  std::vector<uint32_t> bytes;          // of each event, as banks
  std::bitset<256> types, mixed;        // that occur at all, and in a block with others
  bool has_oversized = false;           // fragment or event
  int descriptor = -1;                  // of the file
  const std::string* origin = nullptr;  // its name

  Cursor all;
  // Set by the Packer.
  const Cabling* cabling = nullptr;
  Cursor wanted;
  std::vector<TypeEntry> wanted_types;
  std::vector<uint32_t> packed_bytes, of_one_type;  // by event
  std::vector<Weight> weights;

 private:
  void move(Cursor& cursor, int event) const;
};

// Whether the event has a bank of one of these types. For one that is left in its packet, whether any event
// there does.
inline bool has_bank(const RawEvent& event, std::span<const uint8_t> types) {
  bool found = std::ranges::any_of(
      types, [&](uint8_t type) { return event.packet != nullptr && event.packet->types[type]; });
  if (!found)
    for_each_run(event,
                 [&](const BankRun& run) { found = found || std::ranges::count(types, run.type) > 0; });
  return found;
}

}  // namespace sluice
