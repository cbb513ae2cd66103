#include "stream/packer.h"

#include <algorithm>

namespace sluice {
namespace {

size_t packed_size(const RawBank& bank) { return sizeof(BankEntry) + round_up(bank.payload.size(), 4); }

}  // namespace

Packer::Packer(const Sequence& sequence) {
  for (const Stage& stage : sequence.stages) {
    for (const Stage::BankPort& port : stage.banks) ports_.push_back(port.banks);
  }
  chosen_.reserve(sequence.raw_bytes().limit / sizeof(BankEntry));
  types_.reserve(ports_.size());
}

Flag Packer::choose(const RawEvent& event) {
  chosen_.clear();
  const Flag flag = collect(event);
  if (flag) chosen_.clear();
  types_.clear();
  for (auto first = chosen_.begin(); first != chosen_.end();) {
    const auto end = std::ranges::upper_bound(first, chosen_.end(), first->type, {}, &RawBank::type);
    types_.push_back({first->type, static_cast<uint32_t>(end - first)});
    first = end;
  }
  return flag;
}

Flag Packer::collect(const RawEvent& event) {
  if (event.damage == Damage::checksum) return {0, Cause::checksum};
  if (event.damage == Damage::compression) return {0, Cause::compression};
  std::array<int64_t, 256> bytes{};
  const auto broken = for_each_bank(
      event.banks, [&](const RawBank& bank) { bytes[bank.type] += static_cast<int64_t>(packed_size(bank)); });
  if (broken || event.damage == Damage::framing) return {0, Cause::framing};

  std::array<bool, 256> wanted{};
  for (const Banks& port : ports_) {
    const uint8_t type = bytes[port.type] > 0 || port.second_type == 0 ? port.type : port.second_type;
    if (bytes[type] > port.size.limit) {
      return {0, Cause::too_many_bytes, type, static_cast<uint32_t>(port.size.limit)};
    }
    wanted[type] = true;
  }
  for_each_bank(event.banks, [&](const RawBank& bank) {
    if (wanted[bank.type]) chosen_.push_back(bank);
  });

  const auto key = [](const RawBank& bank) { return bank.type << 16 | bank.source; };
  if (!std::ranges::is_sorted(chosen_, {}, key)) std::ranges::sort(chosen_, {}, key);
  const auto twice = std::ranges::adjacent_find(chosen_, {}, key);
  return twice == chosen_.end() ? Flag{} : Flag{0, Cause::repeated_bank, twice->type, twice->source};
}

size_t Packer::packed_bytes() const {
  size_t bytes = directory_bytes(static_cast<int>(types_.size()));
  for (const RawBank& bank : chosen_) bytes += packed_size(bank);
  return bytes;
}

void Packer::write(std::byte* packed) const {
  *reinterpret_cast<PackedHeader*>(packed) = {static_cast<int32_t>(chosen_.size()),
                                              static_cast<int32_t>(types_.size())};
  auto* entry = reinterpret_cast<BankEntry*>(
      std::ranges::copy(types_, reinterpret_cast<TypeEntry*>(packed + sizeof(PackedHeader))).out);
  auto* payloads = reinterpret_cast<std::byte*>(entry + chosen_.size());
  size_t at = 0;
  for (const RawBank& bank : chosen_) {
    std::ranges::copy(bank.payload, payloads + at);
    at += bank.payload.size();
    *entry++ = {bank.type, bank.version, bank.source, static_cast<uint32_t>(at)};
    while (at % 4 != 0) payloads[at++] = std::byte{0};
  }
}

}  // namespace sluice
