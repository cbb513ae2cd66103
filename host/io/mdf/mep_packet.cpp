#include "host/io/mdf/mep_packet.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/io/byte_cursor.h"

namespace sluice {
namespace {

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

}  // namespace

MepPacket::MepPacket() {
  blocks_.reserve(UINT16_MAX);
  banks_.reserve(max_event_bytes);
}

std::string MepPacket::open(Bytes body) {
  blocks_.clear();
  events_ = next_event_ = 0;
  if (body.size() < sizeof(PacketHeader))
    return "the packet is too short for its header; its events are lost";
  ByteCursor cursor(body);
  const auto header = cursor.read<PacketHeader>();
  const size_t count = header.blocks;
  const size_t list_bytes = round_up(2 * count, 4);
  if (cursor.left() < 2 * list_bytes + 4 * count) {
    return fmt::format("the packet is too short to list {} blocks; its events are lost", count);
  }
  const Bytes sources = cursor.take(list_bytes);
  const Bytes versions = cursor.take(list_bytes);
  const Bytes offsets = cursor.take(4 * count);
  const Bytes blocks = cursor.take(cursor.left());

  events_ = header.events;
  std::string fault;
  size_t unclaimed = blocks.size();
  for (size_t i = 0; i < count; ++i) {
    const auto source = load_unaligned<uint16_t>(sources, 2 * i);
    const size_t offset = std::min<size_t>(load_unaligned<uint32_t>(offsets, 4 * i), blocks.size());
    const char* cause =
        add_block(source, load_unaligned<uint16_t>(versions, 2 * i), blocks.subspan(offset), unclaimed);
    if (cause != nullptr && fault.empty()) fault = fmt::format("block {} (source {}) {}", i, source, cause);
  }
  if (fault.empty() && header.block_bytes != blocks.size()) {
    fault = fmt::format("the packet has {} bytes of blocks, not the {} stated", blocks.size(),
                        header.block_bytes);
  } else if (!fault.empty()) {
    fault += fmt::format("; left out {} of the packet's {} blocks", count - blocks_.size(), count);
  }
  if (!fault.empty() && blocks_.empty()) {
    events_ = 0;
    fault += "; its events are lost";
  }
  return fault;
}

// Returns why not, if the block cannot be used. Counting down the unclaimed bytes keeps overlapping blocks
// from making a small packet into an enormous output.
const char* MepPacket::add_block(uint16_t source, uint16_t version, Bytes block, size_t& unclaimed) {
  if (version > UINT8_MAX) return "has a version that no bank can have";
  if (block.size() < sizeof(BlockHeader)) return "lies outside the packet";
  ByteCursor cursor(block);
  const auto header = cursor.read<BlockHeader>();
  if (header.fragments != events_) return "does not have one fragment per event";
  const size_t type_bytes = round_up(events_, 4);
  const size_t size_bytes = round_up(2 * events_, 4);
  const size_t total = sizeof header + type_bytes + size_bytes + header.fragment_bytes;
  if (total > block.size()) return "overruns the packet";
  if (total > unclaimed) return "does not fit beside the other blocks";

  const Block parts{source, static_cast<uint8_t>(version), cursor.take(type_bytes), cursor.take(size_bytes),
                    cursor.take(header.fragment_bytes)};
  size_t sum = 0;
  for (size_t event = 0; event < events_; ++event) sum += load_unaligned<uint16_t>(parts.sizes, 2 * event);
  if (sum != header.fragment_bytes && round_up(sum, 4) != header.fragment_bytes) {
    return "has fragment sizes that do not add up";
  }
  unclaimed -= total;
  blocks_.push_back(parts);
  return nullptr;
}

MepPacket::Event MepPacket::next() {
  banks_.clear();
  size_t too_large = 0;
  for (Block& block : blocks_) {
    const size_t size = load_unaligned<uint16_t>(block.sizes, 2 * next_event_);
    if (size > max_bank_payload || banks_.size() + sizeof(BankHeader) + size > max_event_bytes) {
      ++too_large;
    } else {
      append_bank(banks_, {std::to_integer<uint8_t>(block.types[next_event_]), block.version, block.source,
                           block.fragments.first(size)});
    }
    block.fragments = block.fragments.subspan(size);
  }
  ++next_event_;
  return {banks_, too_large};
}

}  // namespace sluice
