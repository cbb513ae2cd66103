// The clusters of a SciFi bank. A wide one comes as two words, and stands for a hit every four channels.
#pragma once

#include "device/scifi/geometry.h"
#include "stream/batch_state.h"
#include "stream/packed_event.h"

namespace sluice::scifi {

// A word has a size flag, a half-channel bit, the channel on a link and the link.
inline constexpr int wide_flag = 1, half_flag = 2, link_shift = 9;

SLUICE_ANYWHERE bool is_known(int version) {
  return version >= oldest_version && version <= recorded_version;
}

// Calls hit(channels after the opening word's, half) for a wide cluster.
template <class Hit>
SLUICE_ANYWHERE void split_wide(int version, int opening, int closing, Hit hit) {
  const int apart = (closing >> 2) - (opening >> 2);
  if (version <= bank_version) {
    for (int offset = 4; offset < apart; offset += 4) hit(offset, opening >> 1 & 1);
    return hit(apart <= 4 ? apart - 2 : apart, closing >> 1 & 1);
  }
  const int width = apart + 2;
  int offset = 0;
  for (; width > 8 && offset < width - 4; offset += 4) hit(offset, 1);
  hit(offset + (width - offset - 1) / 2 - 1, (width - 1) % 2);
}

// The bank's row in the tables of its version, or -1.
SLUICE_ANYWHERE int board_of(const Bank& raw, const ScifiGeometry& detector) {
  if (raw.version < first_with_links) return raw.source < boards ? raw.source : -1;
  int row = 0;
  for (int step = 128; step > 0; step /= 2) {
    if (row + step < boards && detector.sources[row + step] <= raw.source) row += step;
  }
  return detector.sources[row] == raw.source ? row : -1;
}

// Calls hit(channel, half, is_wide) for each of the bank's, and returns what is wrong with it. The channels
// are still to be checked.
template <class Hit>
SLUICE_ANYWHERE Cause for_hits(const Bank& raw, const ScifiGeometry& detector, Hit hit) {
  constexpr int header_bytes = 4, most_words = 743;
  const bool has_links = raw.version >= first_with_links, is_recorded = raw.version > bank_version;
  if (!is_known(raw.version) || !(has_links ? detector.has_links : detector.has_bases))
    return Cause::bank_version;
  const int board = board_of(raw, detector);
  if (board < 0) return Cause::bank_source;
  const uint16_t* words = reinterpret_cast<const uint16_t*>(raw.words + 1);
  int size = (raw.bytes - header_bytes) / 2;
  if (raw.bytes < header_bytes || raw.bytes % 2 != 0 || size > most_words) return Cause::bank_length;
  if (size > 0 && words[size - 1] == 0) --size;  // padding

  const int base = detector.base[board];
  SLUICE_SHORT_LOOP
  for (int i = 0; i < size; ++i) {
    const int word = words[i], link = word >> link_shift;
    int channel = base + (word >> 2);
    if (has_links) {
      if (link >= links || detector.first_of_link[board][link] < 0) return Cause::channel;
      channel = detector.first_of_link[board][link] + (word >> 2 & 127);
    }
    if ((word & wide_flag) != 0 && i + 1 < size && words[i + 1] >> link_shift == link) {
      const int closing = words[i + 1], apart = (closing >> 2) - (word >> 2);
      const bool has_halves =
          raw.version == first_with_links ? (word & half_flag) == 0 : (word & ~closing & half_flag) != 0;
      if ((closing & wide_flag) != 0 && (is_recorded ? apart > 0 && has_halves : apart > 2)) {
        split_wide(raw.version, word, closing, [&](int offset, int half) { hit(channel + offset, half, 1); });
        ++i;
        continue;
      }
      if (is_recorded) return Cause::channel;
    }
    hit(channel, word >> 1 & 1, word & wide_flag);
  }
  return Cause::none;
}

}  // namespace sluice::scifi
