#include "host/io/mdf/packet_builder.h"

#include "host/io/byte_cursor.h"
#include "host/io/mdf/mdf_header.h"
#include "host/io/mdf/mep_packet.h"
#include "host/io/mdf/odin.h"

namespace sluice {

bool PacketBuilder::add(Bytes banks) {
  size_t count = 0;
  bool looks_absent = false;
  for_each_bank(banks, [&](const RawBank& bank) {
    ++count;
    looks_absent = looks_absent || (bank.type == Packet::absent && bank.payload.empty());
  });
  // At worst, each of its banks needs a new block.
  const size_t most_blocks = blocks_.size() + count,
               per_block = sizeof(BlockHeader) + 24 + size_t{3} * (events_ + 1);
  if (looks_absent || most_blocks > UINT16_MAX ||
      sizeof(PacketHeader) + bytes_ + banks.size() + most_blocks * per_block > max_packet_bytes)
    return false;

  if (events_ == 0) first_event_ = read_odin(banks).value_or(EventId{}).number;
  auto next = blocks_.begin();
  for_each_bank(banks, [&](const RawBank& bank) {
    Key key{bank.type, bank.version, bank.source, 0};
    auto found = by_key_.find(key);
    while (found != by_key_.end() && std::ssize(found->second->types) > events_) {
      ++std::get<int>(key);
      found = by_key_.find(key);
    }
    if (found == by_key_.end())
      found = by_key_.emplace(key, blocks_.insert(next, {bank.source, bank.version})).first;
    Block& block = *found->second;
    next = std::next(found->second);
    block.types.resize(events_, Packet::absent);
    block.sizes.resize(events_);
    block.types.push_back(bank.type);
    block.sizes.push_back(bank.payload.size());
    block.fragments.insert(block.fragments.end(), bank.payload.begin(), bank.payload.end());
    bytes_ += bank.payload.size();
  });
  ++events_;
  return true;
}

std::vector<std::byte> PacketBuilder::take() {
  std::vector<std::byte> body;
  const auto append = [&](const auto& values) {
    const Bytes bytes = std::as_bytes(std::span(values));
    body.insert(body.end(), bytes.begin(), bytes.end());
    body.resize(round_up(body.size(), 4));
  };
  std::vector<uint16_t> sources, versions;
  std::vector<uint32_t> offsets;
  size_t total = 0;
  for (const Block& block : blocks_) {
    sources.push_back(block.source);
    versions.push_back(block.version);
    offsets.push_back(total);
    total += sizeof(BlockHeader) + round_up(events_, 4) + round_up(size_t{2} * events_, 4) +
             round_up(block.fragments.size(), 4);
  }
  body.reserve(sizeof(PacketHeader) + 8 * blocks_.size() + 4 + total);
  append_values(
      body, PacketHeader{static_cast<uint16_t>(blocks_.size()), static_cast<uint16_t>(events_), 0, total});
  append(sources);
  append(versions);
  append(offsets);
  for (Block& block : blocks_) {
    block.types.resize(events_, Packet::absent);
    block.sizes.resize(events_);
    append_values(body, BlockHeader{first_event_, static_cast<uint16_t>(events_), 0,
                                    static_cast<uint32_t>(round_up(block.fragments.size(), 4))});
    append(block.types);
    append(block.sizes);
    append(block.fragments);
  }
  *this = {};
  return body;
}

}  // namespace sluice
