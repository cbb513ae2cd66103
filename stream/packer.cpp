#include "stream/packer.h"

#include <algorithm>
#include <utility>

#include "stream/packet.h"

namespace sluice {
namespace {

uint64_t chosen_bank(uint8_t type, uint16_t source, size_t place) {
  return uint64_t{type} << 48 | uint64_t{source} << 32 | place;
}
uint8_t chosen_type(uint64_t chosen) { return chosen >> 48; }
uint16_t chosen_source(uint64_t chosen) { return chosen >> 32; }
uint32_t chosen_place(uint64_t chosen) { return chosen; }

// Calls visit(entry) for each type of a sorted choice.
template <class Visit>
void for_chosen_types(std::span<const uint64_t> choice, Visit visit) {
  for (auto first = choice.begin(); first != choice.end();) {
    const auto end = std::ranges::upper_bound(first, choice.end(), chosen_type(*first), {}, chosen_type);
    visit(TypeEntry{chosen_type(*first), static_cast<uint32_t>(end - first)});
    first = end;
  }
}

}  // namespace

Packer::Packer(const Sequence& sequence, const Cabling& cabling, bool counts_faults, bool tolerates_gaps)
    : most_banks_(std::min<size_t>(sequence.raw_bytes().limit / sizeof(BankEntry), Flag::every_source)),
      counts_faults_(counts_faults),
      tolerates_gaps_(tolerates_gaps),
      signal_type_(cabling.signal_type),
      name_(cabling.name) {
  for (const Stage& stage : sequence.stages) {
    for (const Stage::BankPort& port : stage.banks) ports_.push_back(port.banks);
  }
  chosen_.reserve(most_banks_);
  boards_.reserve(most_banks_);
  use(cabling);
  for (const Cabling::Readout& readout : cabling.readouts) {
    for (size_t i = 0; counts_faults && i < readout.sources.size(); ++i)
      faults_.source(readout.type, readout.sources[i]);
  }
  for (const Cabling::Need& need : cabling.needs) {
    const auto is_needed = [&](const Banks& port) {
      return std::ranges::count(need.any_of, port.type) + std::ranges::count(need.any_of, port.second_type) >
             0;
    };
    if (std::ranges::any_of(ports_, is_needed)) needs_.push_back(need);
  }
  for (const uint8_t type : cabling.error_types) error_types_.set(type);
  for (const uint8_t type : cabling.truth_types) truth_types_.set(type);
  if (counts_faults && !cabling.error_types.empty()) faults_.error_banks.resize(Flag::every_source);
}

void Packer::use(const Cabling& cabling) {
  if (std::exchange(cabling_, &cabling) == &cabling) return;
  masked_types_.reset();
  for (const Cabling::Masked& boards : cabling.masked) masked_types_.set(boards.type);
}

bool Packer::is_masked(uint8_t type, uint16_t source) const {
  return (type == 0 || masked_types_[type]) &&
         std::ranges::any_of(cabling_->masked, [&](const Cabling::Masked& boards) {
           return (type == 0 || boards.type == type) &&
                  std::ranges::binary_search(boards.sources, source & boards.source_bits);
         });
}

Flag Packer::choose(const RawEvent& event) {
  chosen_.clear();
  packed_bytes_ = directory_bytes(0);
  const Flag flag = collect(event);
  if (!flag) return flag;
  chosen_.clear();
  packed_bytes_ = directory_bytes(0);
  return flag;
}

Weight Packer::weigh(const RawEvent& event) const {
  Weight weight{static_cast<uint32_t>(event.banks.size())};
  for_each_run(event, [&](const BankRun& run) {
    const uint8_t type = unwrapped_type(run.type, run.version);
    if (truth_types_[type]) weight.truth_bytes += std::min(run.end, weight.bytes) - run.begin;
    weight.has_signal = weight.has_signal || type == signal_type_;
  });
  return weight;
}

void Packer::weigh_events(Packet& packet) const {
  packet.weights.resize(packet.events);
  for (int event = 0; event < packet.events; ++event) packet.weights[event] = {packet.bytes[event]};
  for (const Packet::Block& block : packet.blocks) {
    const auto type_of = [&](int event) { return unwrapped_type(block.type(event), block.version); };
    if (block.is_uniform && !truth_types_[type_of(0)]) continue;
    for (int event = 0; event < packet.events; ++event) {
      Weight& weight = packet.weights[event];
      if (truth_types_[type_of(event)])
        weight.truth_bytes += sizeof(BankHeader) + round_up(block.size(event), 4);
      weight.has_signal = weight.has_signal || type_of(event) == signal_type_;
    }
  }
}

void Packer::count_banks(Seen& seen, uint8_t type, uint8_t version, int banks) const {
  seen.banks += banks;
  const auto& readouts = cabling_->readouts;
  for (auto readout = readouts.begin(); seen.readout == nullptr && readout != readouts.end(); ++readout) {
    if (readout->type == type && readout->version == version) seen.readout = &*readout;
  }
  if (seen.readout != nullptr && seen.readout->version == version) seen.readable += banks;
}

uint8_t Packer::type_for(const Banks& port, const SeenTypes& seen) const {
  if (port.second_type == 0 || seen[port.second_type].banks == 0) return port.type;
  if (seen[port.type].banks == 0) return port.second_type;
  const auto merit = [&](uint8_t type) {
    const int cabled =
        seen[type].readout != nullptr ? static_cast<int>(seen[type].readout->sources.size()) : 0;
    return std::pair(std::min(seen[type].readable, cabled) / std::max<double>(cabled, 1),
                     seen[type].has_data());
  };
  return merit(port.second_type) > merit(port.type) ? port.second_type : port.type;
}

Flag Packer::check_name(const BankHeader& header) const {
  const bool is_known = header.version >= name_.first_version && header.version <= name_.last_version;
  if (is_known && header.length >= sizeof header + name_.least_bytes) return {};
  return {0, is_known ? Cause::bank_length : Cause::bank_version, header.type,
          static_cast<uint32_t>(header.version << Flag::version_shift | Flag::has_version | header.source)};
}

bool Packer::survey(const RawEvent& event, SeenTypes& seen) const {
  static_assert(sizeof(BankEntry) == sizeof(BankHeader), "a bank takes the same room when it is packed");
  return !for_each_run(event, [&](BankRun run) {
    int64_t bytes = run.end - run.begin;
    for (size_t at = run.begin; masked_types_[run.type] && at < run.end;) {
      BankHeader header{};
      std::memcpy(&header, &event.banks[at], sizeof header);
      at += round_up(header.length, 4);
      if (is_masked(run.type, header.source))
        bytes -= static_cast<int64_t>(round_up(header.length, 4)), --run.banks;
    }
    if (run.banks == 0) return;
    seen[run.type].bytes += bytes;
    count_banks(seen[run.type], run.type, run.version, run.banks);
  });
}

Flag Packer::collect(const RawEvent& event) {
  if (event.damage == Damage::checksum) return {0, Cause::checksum};
  if (event.damage == Damage::compression) return {0, Cause::compression};
  if (event.damage == Damage::size) return {0, Cause::too_many_bytes, 0, max_event_bytes};
  SeenTypes seen{};
  if (!survey(event, seen) || event.damage == Damage::framing) return {0, Cause::framing};
  if (const Flag flag = flag_of_setup(event)) return flag;

  Types wanted;
  for (const Banks& port : ports_) {
    const uint8_t type = type_for(port, seen);
    if (seen[type].bytes > port.size.limit)
      return {0, Cause::too_many_bytes, type, static_cast<uint32_t>(port.size.limit)};
    if (!wanted[type] && seen[type].banks > 0) packed_bytes_ += sizeof(TypeEntry) + seen[type].bytes;
    wanted.set(type);
  }
  Flag error, bad_name;
  for_each_run(event, [&](const BankRun& run) {
    const bool is_wanted = wanted[run.type], is_error = error_types_[run.type];
    const bool is_name = name_.type != 0 && run.type == name_.type;
    for (size_t at = run.begin; (is_wanted || is_error || is_name) && at < run.end;) {
      BankHeader header{};
      std::memcpy(&header, &event.banks[at], sizeof header);
      if (is_wanted && !is_masked(run.type, header.source))
        chosen_.push_back(chosen_bank(run.type, header.source, at));
      if (is_name && !bad_name) bad_name = check_name(header);
      if (is_error && counts_faults_) ++faults_.error_banks[header.source];
      // If it is another type's board after all, the gap that it leaves flags the event.
      if (is_error && !error && !tolerates_gaps_ && !is_masked(0, header.source))
        error = {0, Cause::readout_error, run.type, header.source};
      at += round_up(header.length, 4);
    }
  });
  const Flag fault = check(seen, error);
  return fault ? fault : bad_name;
}

bool Packer::choose(Packet& packet) {
  packet_fault_ = {};
  if (packet.events == 0 || packet.has_oversized) return false;
  Types telling;
  for (const Banks& port : ports_) telling.set(port.type).set(port.second_type);
  for (const Cabling::Need& need : needs_) {
    telling.set(need.only_with);
    for (const uint8_t type : need.any_of) telling.set(type);
  }
  for (int type = 0; type < 256; ++type) {
    if (error_types_[type] ? packet.types[type] : telling[type] && packet.mixed[type]) return false;
  }
  SeenTypes seen{};
  for (const Packet::Block& block : packet.blocks) {
    if (!block.is_uniform || is_masked(block.type(0), block.source)) continue;
    seen[block.type(0)].bytes = INT32_MAX;
    count_banks(seen[block.type(0)], block.type(0), block.version, 1);
  }
  Types wanted;
  for (const Banks& port : ports_) wanted.set(type_for(port, seen));
  chosen_.clear();
  for (size_t b = 0; b < packet.blocks.size(); ++b) {
    const Packet::Block& block = packet.blocks[b];
    if (block.is_uniform && wanted[block.type(0)] && !is_masked(block.type(0), block.source))
      chosen_.push_back(chosen_bank(block.type(0), block.source, b));
  }
  packet_fault_ = check(seen, {});
  if (packet_fault_) return false;

  packet.wanted.blocks.resize(chosen_.size());
  std::ranges::transform(chosen_, packet.wanted.blocks.begin(), chosen_place);
  packet.wanted.rewind();
  packet.wanted_types.clear();
  for_chosen_types(chosen_, [&](TypeEntry entry) { packet.wanted_types.push_back(entry); });
  packet.packed_bytes.assign(packet.events, directory_bytes(static_cast<int>(packet.wanted_types.size())));
  std::span<const int> blocks = packet.wanted.blocks;
  for (const TypeEntry entry : packet.wanted_types) {
    packet.of_one_type.assign(packet.events, 0);
    for (const int b : blocks.first(entry.banks)) packet.add_sizes(packet.blocks[b], packet.of_one_type);
    blocks = blocks.subspan(entry.banks);
    const auto [least, most] = std::ranges::minmax(packet.of_one_type);
    for (const Banks& port : ports_) {
      if (type_for(port, seen) != entry.type) continue;
      // An event whose first readout is empty takes its second.
      const bool has_second =
          entry.type == port.type && port.second_type != 0 && seen[port.second_type].banks > 0;
      if (most > port.size.limit || (has_second && least <= bytes_without_data * entry.banks)) return false;
    }
    std::ranges::transform(packet.packed_bytes, packet.of_one_type, packet.packed_bytes.begin(), std::plus());
  }
  weigh_events(packet);
  packet.cabling = cabling_;
  return true;
}

Flag Packer::check(const SeenTypes& seen, Flag error) {
  if (!std::ranges::is_sorted(chosen_)) std::ranges::sort(chosen_);
  const auto twice = std::ranges::adjacent_find(chosen_, {}, [](uint64_t chosen) { return chosen >> 32; });
  if (twice != chosen_.end()) return {0, Cause::repeated_bank, chosen_type(*twice), chosen_source(*twice)};

  Flag fault = error;
  Types checked;
  for (const Banks& port : ports_) {
    const uint8_t type = type_for(port, seen);
    const auto usual = std::ranges::find(cabling_->readouts, type, &Cabling::Readout::type);
    // The decoder flags another version, whose sources may be numbered otherwise.
    if (checked[type] || usual == cabling_->readouts.end() || tolerates_gaps_ ||
        seen[type].readable < seen[type].banks)
      continue;
    checked.set(type);
    const Flag missing = find_missing(seen[type].readout != nullptr ? *seen[type].readout : *usual,
                                      error ? std::optional<uint16_t>(error.detail) : std::nullopt);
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
Flag Packer::find_missing(const Cabling::Readout& readout, std::optional<uint16_t> source_in_error) {
  const uint8_t type = readout.type;
  const auto banks = std::ranges::equal_range(chosen_, type, {}, chosen_type);
  boards_.resize(banks.size());
  std::ranges::transform(banks, boards_.begin(),
                         [&](uint64_t bank) { return chosen_source(bank) & readout.source_bits; });
  if (!std::ranges::is_sorted(boards_)) std::ranges::sort(boards_);
  if (const auto twice = std::ranges::adjacent_find(boards_); twice != boards_.end())
    return {0, Cause::repeated_bank, type, *twice};

  const auto is_excused = [&](uint16_t source) { return is_masked(type, source); };
  const bool lacks_all =
      boards_.empty() && (readout.sources.empty() || !std::ranges::all_of(readout.sources, is_excused));
  Flag fault = lacks_all ? Flag{0, Cause::missing_bank, type, Flag::every_source} : Flag{};
  auto board = boards_.begin();
  for (const uint16_t cabled : readout.sources) {
    while (board != boards_.end() && *board < cabled) ++board;
    if ((board != boards_.end() && *board == cabled) || is_excused(cabled)) continue;
    if (counts_faults_) ++faults_.source(type, cabled).events;
    if (!fault) fault = {0, Cause::missing_bank, type, cabled};
    if (source_in_error && cabled == (*source_in_error & readout.source_bits))
      fault = {0, Cause::readout_error, type, *source_in_error};
  }
  return fault;
}

void Packer::write(Bytes banks, std::span<const uint64_t> choice, std::span<std::byte> to) {
  std::byte *const packed = to.data(), *const end = packed + to.size();
  auto* type = reinterpret_cast<TypeEntry*>(packed + sizeof(PackedHeader));
  int types = 0;
  for_chosen_types(choice, [&](TypeEntry entry) { type[types++] = entry; });
  *reinterpret_cast<PackedHeader*>(packed) = {static_cast<int32_t>(choice.size()), types};
  auto* entry = reinterpret_cast<BankEntry*>(type + types);
  auto* payloads = reinterpret_cast<std::byte*>(entry + choice.size());
  size_t at = 0;
  for (const uint64_t chosen : choice) {
    BankHeader header{};
    const std::byte* bank = banks.data() + chosen_place(chosen);
    std::memcpy(&header, bank, sizeof header);
    const size_t size = header.length - sizeof header;
    // Most banks are short. Where both sides have the room, they take one copy of a fixed size and no branch.
    constexpr size_t piece = 128;
    const std::byte* from = bank + sizeof header;
    if (size <= piece && payloads + at + piece + 4 <= end && from + piece <= banks.data() + banks.size()) {
      std::memcpy(payloads + at, from, piece);
      std::memset(payloads + at + size, 0, 4);
    } else {
      if (size % 4 != 0) std::memset(payloads + at + size / 4 * 4, 0, 4);
      std::memcpy(payloads + at, from, size);
    }
    *entry++ = {header.type, header.version, header.source, static_cast<uint32_t>(at + size)};
    at += round_up(size, 4);
  }
}

}  // namespace sluice
