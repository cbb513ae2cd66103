// Arrays that outgrow one bank and go on under sources 1, 2 and so on.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "stream/raw_event.h"

namespace sluice {

// An empty array still gets one bank, which tells it from a missing one.
template <class Row>
void append_bank_array(std::vector<std::byte>& banks, uint8_t type, uint8_t version,
                       const std::vector<Row>& rows, size_t rows_per_bank = max_bank_payload / sizeof(Row)) {
  std::span<const Row> rest = rows;
  uint16_t source = 0;
  do {
    const std::span<const Row> part = rest.first(std::min(rest.size(), rows_per_bank));
    append_bank(banks, {type, version, source++, std::as_bytes(part)});
    rest = rest.subspan(part.size());
  } while (!rest.empty());
}

// Nothing if there is no such bank. Throws std::runtime_error if the banks do not make an array.
template <class Row>
std::optional<std::vector<Row>> read_bank_array(Bytes banks, uint8_t type, uint8_t version) {
  std::vector<Row> rows;
  int sources = 0;
  for_each_unwrapped(banks, [&](const RawBank& one) {
    if (one.type != type) return;
    if (one.version != version)
      throw std::runtime_error(fmt::format("bank {} has the unknown version {}", type, one.version));
    if (one.source != sources++ || one.payload.size() % sizeof(Row) != 0) {
      throw std::runtime_error(
          fmt::format("bank {} of source {} is out of order or cut short", type, one.source));
    }
    const size_t before = rows.size();
    rows.resize(before + one.payload.size() / sizeof(Row));
    std::ranges::copy(one.payload, std::as_writable_bytes(std::span(rows).subspan(before)).begin());
  });
  if (sources == 0) return std::nullopt;
  return rows;
}

// The same where a missing bank means no rows.
template <class Row>
std::vector<Row> read_bank_rows(Bytes banks, uint8_t type, uint8_t version) {
  return read_bank_array<Row>(banks, type, version).value_or(std::vector<Row>());
}

}  // namespace sluice
