#include "host/io/mdf/odin.h"

#include <array>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/bank_types.h"

namespace sluice {

using OdinWords = std::array<uint32_t, 10>;

bool is_readable_odin(int version, size_t bytes) {
  return (version == 6 || version == 7) && bytes >= sizeof(OdinWords);
}

std::optional<EventId> read_odin(Bytes banks) {
  std::optional<EventId> id;
  for_each_bank(banks, [&](const RawBank& raw) {
    if (id || raw.type != bank::odin || !is_readable_odin(raw.version, raw.payload.size())) return;
    const auto words = load_unaligned<OdinWords>(raw.payload);
    if (raw.version == 6) id = EventId{words[0], uint64_t{words[3]} << 32 | words[4]};
    if (raw.version == 7) id = EventId{words[0], uint64_t{words[9]} << 32 | words[8]};
  });
  return id;
}

void append_odin(std::vector<std::byte>& banks, uint32_t run, uint64_t event_number, uint8_t version) {
  OdinWords words{run};
  words[version == 6 ? 3 : 9] = static_cast<uint32_t>(event_number >> 32);
  words[version == 6 ? 4 : 8] = static_cast<uint32_t>(event_number);
  append_bank(banks, {bank::odin, version, 0, std::as_bytes(std::span(words))});
}

}  // namespace sluice
