// The fired channels of a muon bank. Each function calls fired(tile, time) for them, unconnected ones too,
// and returns what is wrong with the bank.
#pragma once

#include "device/common/bank_versions.h"
#include "device/muon/geometry.h"
#include "stream/backend/block.h"

namespace sluice::muon {

// Words that the trigger does not need, and then four counted blocks of channels.
template <class Fired>
SLUICE_DEVICE Cause for_counted_channels(const Bank& raw, const MuonGeometry& detector, Fired fired) {
  if (raw.source >= boards) return Cause::bank_source;
  const uint16_t* words = reinterpret_cast<const uint16_t*>(raw.words);
  const int size = raw.bytes / 2;
  if (size == 0 || raw.bytes % 2 != 0) return Cause::bank_length;
  int at = (words[0] + 3) & ~1;
  bool is_cabled = true;
  SLUICE_SHORT_LOOP
  for (int part = 0; part < 4 && at <= size; ++part) {
    const int end = at + 1 + (at < size ? words[at] : 0);
    SLUICE_SHORT_LOOP
    for (int i = at + 1; i < min(end, size); ++i) {
      const int channel = words[i] % board_channels;
      is_cabled &= channel < detector.channels[raw.source];
      fired(detector.tile_of_channel[raw.source][channel], words[i] / board_channels);
    }
    at = end;
  }
  if (at > size || size - at > 1) return Cause::bank_length;
  return is_cabled ? Cause::none : Cause::channel;
}

// A frame for each link: its length, a bit for each channel and the times of the first twelve, in 4-bit
// digits.
template <class Fired>
SLUICE_DEVICE Cause for_framed_channels(const Bank& raw, const MuonGeometry& detector, Fired fired) {
  constexpr int is_empty = 16, has_link_list = 32, first_time = 13, most_times = 12;
  const int board = raw.source & recorded_source_bits;
  if (!is_of_system(raw, 13, 14) || board >= recorded_boards) return Cause::bank_source;
  const uint8_t* bytes = reinterpret_cast<const uint8_t*>(raw.words);
  if (raw.bytes == 0) return Cause::bank_length;
  if ((bytes[0] & is_empty) != 0) return Cause::none;
  int at = (bytes[0] & has_link_list) != 0 ? 4 : 1;
  if (at > raw.bytes) return Cause::bank_length;
  const int cabled = (1 << detector.links[board]) - 1;
  SLUICE_SHORT_LOOP
  for (int left = at == 4 ? bytes[1] << 16 | bytes[2] << 8 | bytes[3] : cabled; left != 0; left &= left - 1) {
    if (at >= raw.bytes) return Cause::bank_length;
    const uint8_t* frame = bytes + at;
    const auto digit = [&](int d) { return frame[d / 2] >> (d % 2 == 0 ? 4 : 0) & 15; };
    const int length = digit(0) + 1;
    at += length;
    if (length == 1) continue;
    if (2 * length < first_time || at > raw.bytes) return Cause::bank_length;
    SLUICE_SHORT_LOOP
    for (int group = 0, n = 0; group < link_channels / 4; ++group) {
      for (int set = digit(first_time - 1 - group); set != 0; set &= set - 1, ++n) {
        const bool has_time = n < most_times && first_time + n < 2 * length;
        fired(detector.tile_of_link[board][lowest_bit(left)][4 * group + lowest_bit(set)],
              has_time ? digit(first_time + n) : 0);
      }
    }
  }
  return Cause::none;
}

template <class Fired>
SLUICE_DEVICE Cause for_channels(const Bank& raw, const MuonGeometry& detector, Fired fired) {
  if (raw.version == bank_version && detector.has_channels) return for_counted_channels(raw, detector, fired);
  if (raw.version == recorded_version && detector.has_links) return for_framed_channels(raw, detector, fired);
  return Cause::bank_version;
}

}  // namespace sluice::muon
