#include "host/io/mdf/mep_packet.h"

#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/mdf/odin.h"

namespace sluice {

uint32_t packet_checksum(uint32_t stored, Bytes body) {
  return stored != 0 ? stored : static_cast<uint32_t>(XXH3_64bits(body.data(), body.size())) | 1;
}

MepPacket::MepPacket() {
  // Only the pages that get written become resident.
  blocks.reserve(UINT16_MAX);
  extents_.reserve(UINT16_MAX);
  for (auto* list : {&bytes, &packed_bytes, &of_one_type, &all.starts, &wanted.starts})
    list->reserve(UINT16_MAX);
  for (auto* list : {&all.blocks, &wanted.blocks}) list->reserve(UINT16_MAX);
}

std::span<std::byte> MepPacket::room_for(size_t size) {
  memory_.grow_to(size);
  return memory_.bytes().first(size);
}

std::string MepPacket::open(Bytes body) {
  body_ = body;
  descriptor = -1;
  return parse(body.size());
}

std::string MepPacket::open(int file, uint64_t offset, size_t size) {
  descriptor = file;
  file_offset_ = offset;
  room_for(size);
  fetched_ = 0;
  return parse(size);
}

const std::byte* MepPacket::fetch(size_t at, size_t size) {
  if (descriptor < 0) return body_.data() + at;
  std::byte* to = memory_.bytes().data() + fetched_;
  if (size > memory_.bytes().size() - fetched_ ||
      pread(descriptor, to, size, static_cast<off_t>(file_offset_ + at)) != static_cast<ssize_t>(size))
    return nullptr;
  fetched_ += size;
  return to;
}

std::string MepPacket::parse(size_t size) {
  blocks.clear();
  extents_.clear();
  events = 0;
  const std::byte* start = size >= sizeof(PacketHeader) ? fetch(0, sizeof(PacketHeader)) : nullptr;
  if (start == nullptr) return "the packet is too short for its header; its events are lost";
  const auto header = load_unaligned<PacketHeader>({start, sizeof(PacketHeader)});
  const size_t count = header.blocks;
  const size_t list_bytes = round_up(2 * count, 4), all_lists = 2 * list_bytes + 4 * count;
  const std::byte* lists = size - sizeof header >= all_lists ? fetch(sizeof header, all_lists) : nullptr;
  if (lists == nullptr)
    return fmt::format("the packet is too short to list {} blocks; its events are lost", count);
  const Bytes sources(lists, list_bytes), versions(lists + list_bytes, list_bytes),
      offsets(lists + 2 * list_bytes, 4 * count);
  const size_t first = sizeof header + all_lists, block_bytes = size - first;

  events = header.events;
  std::string fault;
  size_t unclaimed = block_bytes;
  for (size_t i = 0; i < count; ++i) {
    const auto source = load_unaligned<uint16_t>(sources, 2 * i);
    const size_t offset = std::min<size_t>(load_unaligned<uint32_t>(offsets, 4 * i), block_bytes);
    const char* cause = add_block(source, load_unaligned<uint16_t>(versions, 2 * i), first + offset,
                                  block_bytes - offset, unclaimed);
    if (cause != nullptr && fault.empty()) fault = fmt::format("block {} (source {}) {}", i, source, cause);
  }
  // Otherwise one board's data could pass for another's.
  std::ranges::sort(extents_);
  const auto overlap = [](const auto& a, const auto& b) { return a.second > b.first; };
  if (fault.empty() && std::ranges::adjacent_find(extents_, overlap) != extents_.end()) {
    fault = "two of the packet's blocks overlap";
  } else if (fault.empty() && header.block_bytes != block_bytes) {
    fault =
        fmt::format("the packet has {} bytes of blocks, not the {} stated", block_bytes, header.block_bytes);
  } else if (!fault.empty()) {
    fault += fmt::format("; left out {} of the packet's {} blocks", count - blocks.size(), count);
  }
  if (!fault.empty() && blocks.empty()) {
    events = 0;
    fault += "; its events are lost";
  }
  survey();
  return fault;
}

// Returns why not, if the block cannot be used. Counting down the unclaimed bytes keeps overlapping blocks
// from making a small packet into an enormous output.
const char* MepPacket::add_block(uint16_t source, uint16_t version, size_t at, size_t size,
                                 size_t& unclaimed) {
  if (version > UINT8_MAX) return "has a version that no bank can have";
  const size_t type_bytes = round_up(events, 4),
               front = sizeof(BlockHeader) + type_bytes + round_up(size_t{2} * events, 4);
  const std::byte* start = size >= sizeof(BlockHeader) ? fetch(at, std::min(front, size)) : nullptr;
  if (start == nullptr) return "lies outside the packet";
  const auto header = load_unaligned<BlockHeader>({start, sizeof(BlockHeader)});
  if (header.fragments != events) return "does not have one fragment per event";
  const size_t total = front + header.fragment_bytes;
  if (total > size) return "overruns the packet";
  if (total > unclaimed) return "does not fit beside the other blocks";

  Block block{source,
              static_cast<uint8_t>(version),
              start + sizeof header,
              start + sizeof header + type_bytes,
              descriptor < 0 ? start + front : nullptr,
              file_offset_ + at + front};
  const size_t sum = block.total = block.bytes_of(0, events);
  if (sum != header.fragment_bytes && round_up(sum, 4) != header.fragment_bytes)
    return "has fragment sizes that do not add up";
  if (blocks.empty()) first_event_ = header.first_event;
  if (header.first_event != first_event_) return "starts at another event than the first block";
  unclaimed -= total;
  extents_.emplace_back(at, at + total);
  blocks.push_back(block);
  return nullptr;
}

bool MepPacket::load_names() {
  if (mixed[bank::odin] || mixed[bank::simulation] || events == 0) return false;
  naming_.blocks.clear();
  bool has_odin = false;
  for (size_t b = 0; b < blocks.size(); ++b) {
    Block& block = blocks[b];
    const uint8_t type = unwrapped_type(block.type(0), block.version);
    if (!block.is_uniform && block.version == bank::simulation) return false;
    if (!block.is_uniform || (type != bank::odin && type != bank::simulation)) continue;
    if (block.fragments == nullptr) block.fragments = fetch(block.offset - file_offset_, block.total);
    if (block.fragments == nullptr) return false;
    naming_.blocks.push_back(static_cast<int>(b));
    bool is_odin = block.type(0) == bank::odin;
    for (int event = 0; is_odin && event < events; ++event)
      is_odin = is_readable_odin(block.version, block.size(event));
    has_odin = has_odin || is_odin;
  }
  naming_.rewind();
  return has_odin;
}

Bytes MepPacket::names_of(int event) {
  names_.clear();
  assemble(event, naming_, names_);
  return names_;
}

}  // namespace sluice
