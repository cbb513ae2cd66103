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

// The hits of a cluster: `more` of them four channels apart, and a last one. Places are in half channels
// after the channel of its first word.
struct Split {
  int more, first, last;

  SLUICE_ANYWHERE static Split of_wide(int version, int opening, int closing) {
    const int apart = (closing >> 2) - (opening >> 2);
    if (version <= bank_version)
      return {(apart - 1) >> 2, 8 + (opening >> 1 & 1),
              2 * (apart <= 4 ? apart - 2 : apart) + (closing >> 1 & 1)};
    const int width = apart + 2, more = width > 8 ? (width - 1) >> 2 : 0;
    return {more, 1, 4 * more + width - 3};
  }

  template <class Hit>
  SLUICE_ANYWHERE void for_places(Hit hit) const {
    SLUICE_SHORT_LOOP
    for (int k = 0; k < more; ++k) hit(first + 8 * k);
    hit(last);
  }
};

// The bank's row in the tables of its version, or -1.
SLUICE_ANYWHERE int board_of(const Bank& raw, const ScifiGeometry& detector) {
  if (raw.version < first_with_links) return raw.source < boards ? raw.source : -1;
  int row = 0;
  for (int step = 128; step > 0; step /= 2) {
    if (row + step < boards && detector.sources[row + step] <= raw.source) row += step;
  }
  return detector.sources[row] == raw.source ? row : -1;
}

// Calls hit(half channel, is_wide) for each of the bank's, and returns what is wrong with it. The channels
// are still to be checked.
template <class Hit>
SLUICE_DEVICE Cause for_hits(const Bank& raw, const ScifiGeometry& detector, Hit hit) {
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

  // Threads stay in step, as nothing leaves the loop early.
  const int base = detector.base[board];
  bool is_sound = true;
  SLUICE_SHORT_LOOP
  for (int i = 0; i < size;) {
    const int word = words[i++], link = word >> link_shift;
    int channel = base + (word >> 2);
    if (has_links) {
      const int first = detector.first_of_link[board][min(link, links - 1)];
      is_sound &= link < links && first >= 0;
      channel = first + (word >> 2 & 127);
    }
    Split split{0, 0, word >> 1 & 1};
    if ((word & wide_flag) != 0 && i < size && words[i] >> link_shift == link) {
      const int closing = words[i], apart = (closing >> 2) - (word >> 2);
      const bool has_halves = ((raw.version == first_with_links ? ~word : word & ~closing) & half_flag) != 0;
      const bool is_pair = (closing & wide_flag) != 0 && (is_recorded ? apart > 0 && has_halves : apart > 2);
      if (is_pair) split = Split::of_wide(raw.version, word, words[i++]);
      is_sound &= is_pair || !is_recorded;
    }
    split.for_places([&](int place) { hit(2 * channel + place, word & wide_flag); });
  }
  return is_sound ? Cause::none : Cause::channel;
}

}  // namespace sluice::scifi
