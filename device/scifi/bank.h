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
template <class I>
struct Split {
  I more, first, last;

  SLUICE_DEVICE static Split of_wide(int version, I opening, I closing) {
    const I apart = (closing >> 2) - (opening >> 2);
    if (version <= bank_version)
      return {(apart - 1) >> 2, (opening >> 1 & 1) + 8,
              (choose(apart <= 4, apart - 2, apart) << 1) + (closing >> 1 & 1)};
    const I width = apart + 2, more = unless(width <= 8, (width - 1) >> 2);
    return {more, 1, (more << 2) + width - 3};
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

// What is wrong with a bank, but for its words.
SLUICE_DEVICE Cause fault_of(const Bank& raw, const ScifiGeometry& detector) {
  constexpr int header_bytes = 4, most_words = 743;
  if (!is_known(raw.version) || !(raw.version >= first_with_links ? detector.has_links : detector.has_bases))
    return Cause::bank_version;
  if (board_of(raw, detector) < 0) return Cause::bank_source;
  const bool fits =
      raw.bytes >= header_bytes && raw.bytes % 2 == 0 && raw.bytes <= header_bytes + 2 * most_words;
  return fits ? Cause::none : Cause::bank_length;
}

}  // namespace sluice::scifi
