// The header of an MDF record, which holds one event or one multi-event packet (MEP).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "stream/raw_event.h"

namespace sluice {

// A packet is held whole, as each event is spread all over it. This fits 5,000 events of 200 kB.
inline constexpr size_t max_packet_bytes = size_t{1} << 30;

struct MdfHeader {
  static constexpr uint8_t layout_v1 = 0x17, layout_v3 = 0x37;
  static constexpr uint8_t kind_event = 1, kind_packet = 2;
  static constexpr uint8_t run_mark = 'S';     // the record has a configuration or the end of a run
  static constexpr size_t checksum_from = 16;  // the checksum covers the record from this byte on

  std::array<uint32_t, 3> length;  // of the record with this header, three times over
  uint32_t checksum;               // 0 if there is none
  uint8_t compression;
  uint8_t layout;  // the header's version, and the number of words from trigger_mask on
  uint8_t kind;
  uint8_t mark;  // spare for LHCb
  std::array<uint32_t, 4> trigger_mask;
  uint32_t run, orbit, bunch;

  // As Sluice writes it, but for the checksum.
  static MdfHeader of(uint8_t kind, size_t body_bytes, uint32_t run) {
    MdfHeader header{};
    header.length.fill(static_cast<uint32_t>(sizeof header + body_bytes));
    header.layout = layout_v3;
    header.kind = kind;
    header.trigger_mask.fill(UINT32_MAX);
    header.run = run;
    return header;
  }

  [[nodiscard]] bool is_compressed() const { return (compression & 0xF) != 0; }
  [[nodiscard]] bool is_packet() const { return kind == kind_packet; }
  [[nodiscard]] bool has_known_kind() const { return kind == kind_event || kind == kind_packet; }
  [[nodiscard]] bool has_known_layout() const { return layout == layout_v1 || layout == layout_v3; }
  [[nodiscard]] bool lengths_agree() const { return length[0] == length[1] && length[1] == length[2]; }
  [[nodiscard]] size_t max_body() const { return is_packet() ? max_packet_bytes : max_event_bytes; }
  [[nodiscard]] bool is_flawless() const {
    return lengths_agree() && has_known_layout() && has_known_kind() && length[0] >= sizeof(MdfHeader) &&
           length[0] - sizeof(MdfHeader) <= max_body();
  }
};
static_assert(sizeof(MdfHeader) == 48);

}  // namespace sluice
