#include "stream/packer.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

size_t packed_size(const RawBank& bank) { return sizeof(BankEntry) + round_up(bank.payload.size(), 4); }

}  // namespace

Packer::Packer(const Sequence& sequence, const Cabling& cabling) {
  for (const Stage& stage : sequence.stages) {
    for (const Stage::BankPort& port : stage.banks) ports_.push_back(port.banks);
  }
  chosen_.reserve(sequence.raw_bytes().limit / sizeof(BankEntry));
  types_.reserve(ports_.size());
  for (const auto& [type, version, sources] : cabling.readouts) {
    expected_[type] = {true, false, version, static_cast<int>(faults_.missing.size()),
                       static_cast<int>(sources.size())};
    for (const uint16_t source : sources) faults_.missing.push_back({type, source});
  }
  for (const Cabling::Need& need : cabling.needs) {
    const auto is_needed = [&](const Banks& port) {
      return std::ranges::count(need.any_of, port.type) + std::ranges::count(need.any_of, port.second_type) >
             0;
    };
    if (std::ranges::any_of(ports_, is_needed)) needs_.push_back(need);
  }
  for (const uint8_t type : cabling.error_types) expected_[type].is_error = true;
  if (!cabling.error_types.empty()) faults_.error_banks.resize(Flag::every_source);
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
  if (event.damage == Damage::size) return {0, Cause::too_many_bytes, 0, max_event_bytes};
  std::array<Seen, 256> seen{};
  const auto broken = for_each_bank(event.banks, [&](const RawBank& bank) {
    Seen& of_type = seen[bank.type];
    of_type.bytes += static_cast<int64_t>(packed_size(bank));
    ++of_type.banks;
    of_type.has_data = of_type.has_data || bank.payload.size() > sizeof(int32_t);  // more than a count
    of_type.readable += bank.version == expected_[bank.type].version ? 1 : 0;
  });
  if (broken || event.damage == Damage::framing) return {0, Cause::framing};
  if (event.has_other_geometry) return {0, Cause::geometry};

  std::array<bool, 256> wanted{};
  const auto usable = [&](uint8_t type) { return std::min(seen[type].readable, expected_[type].sources); };
  const auto type_for = [&](const Banks& port) {
    if (seen[port.second_type].banks == 0 || port.second_type == 0) return port.type;
    if (seen[port.type].banks == 0) return port.second_type;
    const auto merit = [&](uint8_t type) { return std::pair(usable(type), seen[type].has_data); };
    return merit(port.second_type) > merit(port.type) ? port.second_type : port.type;
  };
  for (const Banks& port : ports_) {
    const uint8_t type = type_for(port);
    if (seen[type].bytes > port.size.limit) {
      return {0, Cause::too_many_bytes, type, static_cast<uint32_t>(port.size.limit)};
    }
    wanted[type] = true;
  }
  Flag error;
  for_each_bank(event.banks, [&](const RawBank& bank) {
    if (wanted[bank.type]) chosen_.push_back(bank);
    if (!expected_[bank.type].is_error) return;
    ++faults_.error_banks[bank.source];
    if (!error) error = {0, Cause::readout_error, bank.type, bank.source};
  });

  const auto key = [](const RawBank& bank) { return bank.type << 16 | bank.source; };
  if (!std::ranges::is_sorted(chosen_, {}, key)) std::ranges::sort(chosen_, {}, key);
  if (const auto twice = std::ranges::adjacent_find(chosen_, {}, key); twice != chosen_.end())
    return {0, Cause::repeated_bank, twice->type, twice->source};

  Flag fault = error;
  for (const Banks& port : ports_) {
    const uint8_t type = type_for(port);
    // The decoder flags another version, whose sources may be numbered otherwise.
    if (!std::exchange(wanted[type], false) || !expected_[type].is_cabled ||
        seen[type].readable < seen[type].banks)
      continue;
    const Flag missing = find_missing(type, error ? std::optional<uint16_t>(error.detail) : std::nullopt);
    // An error bank does not say whose it is, but the gap that it leaves does.
    if (!fault || missing.cause == Cause::readout_error) fault = missing;
  }
  for (const auto& [any_of, only_with] : needs_) {
    const auto is_there = [&](uint8_t type) { return seen[type].banks > 0; };
    if (!fault && (only_with == 0 || is_there(only_with)) && std::ranges::none_of(any_of, is_there))
      fault = {0, Cause::missing_bank, any_of.front(), Flag::every_source};
  }
  return fault;
}

// Counts every source of the type that has no bank, and names one.
Flag Packer::find_missing(uint8_t type, std::optional<uint16_t> source_in_error) {
  auto [bank, end] = std::ranges::equal_range(chosen_, type, {}, &RawBank::type);
  Flag fault = bank == end ? Flag{0, Cause::missing_bank, type, Flag::every_source} : Flag{};
  for (auto& cabled : std::span(faults_.missing).subspan(expected_[type].first, expected_[type].sources)) {
    while (bank != end && bank->source < cabled.source) ++bank;
    if (bank != end && bank->source == cabled.source) continue;
    ++cabled.events;
    if (!fault) fault = {0, Cause::missing_bank, type, cabled.source};
    if (cabled.source == source_in_error) fault = {0, Cause::readout_error, type, cabled.source};
  }
  return fault;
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
