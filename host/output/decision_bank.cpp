#include "host/output/decision_bank.h"

#include <cmath>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/bank_arrays.h"

namespace sluice {
namespace {

constexpr size_t max_reason_bytes = 1024;
constexpr size_t max_decision_words = 512 + max_stages * (2 + max_stored_candidates * max_columns);

constexpr size_t words_for_bits(size_t bits) { return (bits + 31) / 32; }

void append_padded(std::vector<uint32_t>& words, Bytes bytes) {
  const size_t at = words.size();
  words.resize(at + words_for_bits(8 * bytes.size()));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(words).subspan(at)).begin());
}

// Back ends differ in the bits of a NaN and the sign of a zero.
uint32_t canonical_bits(float value) {
  return std::isnan(value) ? 0x7FC00000 : value == 0 ? 0 : std::bit_cast<uint32_t>(value);
}

StoredDecision decode_decision(ByteCursor in) {
  StoredDecision decision{in.read<DecisionHeader>(), {}, {}};
  if (decision.header.lines > max_stages) throw std::out_of_range("too many lines");
  const size_t bit_bytes = 4 * words_for_bits(decision.header.lines);
  const Bytes fired = in.take(bit_bytes);
  const Bytes passed = in.take(bit_bytes);
  const size_t length = in.read<uint32_t>();
  decision.reason.assign(reinterpret_cast<const char*>(in.take(round_up(length, 4)).data()), length);
  for (size_t l = 0; l < decision.header.lines; ++l) {
    const auto is_in = [&](Bytes bits) { return (std::to_integer<int>(bits[l / 8]) >> l % 8 & 1) != 0; };
    if (!is_in(fired)) continue;
    StoredDecision::FiredLine line{l, is_in(passed), in.read<uint32_t>(), {}};
    const auto rows = in.read<uint16_t>();
    const auto columns = in.read<uint16_t>();
    if (rows > max_stored_candidates) throw std::out_of_range("too many candidates");
    line.rows.resize(rows);
    for (auto& row : line.rows) {
      while (row.size() < columns) row.push_back(in.read<uint32_t>());
    }
    decision.fired.push_back(std::move(line));
  }
  return decision;
}

}  // namespace

DecisionStamper::DecisionStamper(const Sequence& sequence, uint64_t configuration_hash)
    : sequence_(sequence), configuration_hash_(configuration_hash) {
  reason_.reserve(max_reason_bytes);
  words_.reserve(max_decision_words);
}

void DecisionStamper::append(std::vector<std::byte>& banks, const EventResult& result) {
  encode(result);
  append_bank_array(banks, bank::decision, bank::output_version, words_);
}

void DecisionStamper::encode(const EventResult& result) {
  const size_t lines = sequence_.lines.size();
  const DecisionHeader header{configuration_hash_,
                              result.position,
                              result.number(),
                              result.raw.run,
                              static_cast<uint16_t>(lines),
                              static_cast<uint8_t>(result.flag.cause),
                              result.decision.is_busy};
  words_.clear();
  append_padded(words_, std::as_bytes(std::span(&header, 1)));
  for (const LineBits* bits : {&result.decision.fired, &result.decision.passed}) {
    for (size_t l = 0; l < lines; ++l) {
      if (l % 32 == 0) words_.push_back(0);
      words_.back() |= uint32_t{(*bits)[l]} << l % 32;
    }
  }
  reason_.clear();
  if (result.flag) sequence_.explain(result.flag, reason_);
  words_.push_back(reason_.size());
  append_padded(words_, std::as_bytes(std::span(reason_)));
  for (size_t l = 0; l < lines; ++l) {
    if (result.decision.fired[l]) encode_candidates(result, sequence_.lines[l].candidates);
  }
}

void DecisionStamper::encode_candidates(const EventResult& result, int slot) {
  if (slot < 0) {
    words_.insert(words_.end(), {0, 0});
    return;
  }
  const Layout& layout = *sequence_.slots[slot].layout;
  const int rows = std::min(result.size(slot), max_stored_candidates);
  words_.push_back(result.size(slot));
  words_.push_back(rows | layout.column_count << 16);
  for (int row = 0; row < rows; ++row) {
    ColumnCursor cursor = result.columns(slot);
    for (const ColumnInfo& column : std::span(layout.columns, layout.column_count)) {
      words_.push_back(column.type == ColumnType::real    ? canonical_bits(cursor.next<float>()[row])
                       : column.type == ColumnType::range ? cursor.next<Range>()[row].size()
                                                          : cursor.next<int32_t>()[row]);
    }
  }
}

std::optional<StoredDecision> read_decision(Bytes banks) {
  const auto payload = read_bank_array<std::byte>(banks, bank::decision, bank::output_version);
  if (!payload) return std::nullopt;
  try {
    return decode_decision(ByteCursor(*payload));
  } catch (const std::out_of_range&) {
    throw std::runtime_error("its decision bank is malformed");
  }
}

std::optional<DecisionHeader> read_decision_header(Bytes banks) {
  std::optional<DecisionHeader> header;
  for_each_unwrapped(banks, [&](const RawBank& one) {
    if (!header && one.type == bank::decision && one.version == bank::output_version && one.source == 0 &&
        one.payload.size() >= sizeof(DecisionHeader)) {
      header = load_unaligned<DecisionHeader>(one.payload);
    }
  });
  return header;
}

}  // namespace sluice
