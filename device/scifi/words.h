// The hits of a SciFi bank, with a word in each lane.
#pragma once

#include "device/scifi/bank.h"
#include "stream/backend/block.h"

namespace sluice::scifi {

// The hits that one word stands for, four channels apart. Of a wide cluster, the second word has the last hit
// and the first has the others. A code is the channel, then the half-channel bit, then whether the cluster is
// wide.
struct WordHits {
  static constexpr int code_step = 4 << 2;

  Int code, size;
  Mask is_sound;  // its channels are still to be checked
};

// The words of a bank that has no fault.
class BankWords {
 public:
  SLUICE_DEVICE explicit BankWords(const Bank& raw)
      : words_(reinterpret_cast<const uint16_t*>(raw.words + 1)), version_(raw.version) {}

  // Without padding.
  SLUICE_DEVICE static int size_of(const Bank& raw) {
    const int all = raw.bytes / 2 - 2;
    return all - ones(all > 0 && BankWords(raw).words_[all - 1] == 0);
  }

  [[nodiscard]] SLUICE_DEVICE WordHits hits(Lanes at, int size, const ScifiGeometry& detector,
                                            int board) const {
    const Int word = at.load(words_), before = at.load(words_ - 1), link = word >> link_shift;
    Int channel = (word >> 2) + detector.base[board];
    Mask is_sound = true;
    if (version_ >= first_with_links) {
      const Int first = at.gather(detector.first_of_link[board], min(link, Int(links - 1)));
      is_sound = link < int{links} && first >= 0;
      channel = first + (word >> 2 & 127);
    }
    WordHits own{channel << 2 | (word & 3), 1, is_sound};

    const Mask closes = is_closing(at, word, before), has_next = at.index() + 1 < size && !closes;
    const Int next = any(has_next) ? at.load(words_ + 1) : Int(0);
    const Mask opens = has_next && is_pair(word, next);
    if (version_ > bank_version)
      own.is_sound =
          is_sound && (opens || !(has_next && (word & wide_flag) != 0 && (next >> link_shift) == link));
    const auto split =
        Split<Int>::of_wide(version_, choose(closes, before, word), choose(closes, word, next));
    const Int place = choose(closes, split.last - (((word >> 2) - (before >> 2)) << 1), split.first);
    own.code = choose(opens || closes, (channel << 2) + (place << 1) + wide_flag, own.code);
    own.size = choose(opens, split.more, Int(1));
    return own;
  }

 private:
  // Whether two words in a row can be the ends of a wide cluster.
  [[nodiscard]] SLUICE_DEVICE Mask is_pair(Int opening, Int closing) const {
    const Int apart = (closing >> 2) - (opening >> 2);
    const Mask may_be =
        (opening & closing & wide_flag) != 0 && (opening >> link_shift) == (closing >> link_shift);
    if (version_ <= bank_version) return may_be && apart > 2;
    return may_be && apart > 0 &&
           ((version_ == first_with_links ? ~opening : opening & ~closing) & half_flag) != 0;
  }

  // Where each of several words in a row could be a pair with the next, they pair off from the first.
  [[nodiscard]] SLUICE_DEVICE Mask is_closing(Lanes at, Int word, Int before) const {
    Mask is_linked = at.valid() && at.index() >= 1 && is_pair(before, word);
    Int pairs = ones(is_linked), later = before, earlier = at.load(words_ - 2);
    SLUICE_SHORT_LOOP
    for (int back = 2;; ++back) {
      is_linked = is_linked && at.index() >= back && is_pair(earlier, later);
      if (!any(is_linked)) return (pairs & 1) != 0;
      pairs = pairs + ones(is_linked);
      later = earlier;
      earlier = at.gather(words_, max(at.index() - (back + 1), Int(0)));
    }
  }

  const uint16_t* words_;  // the header's four bytes lie before them
  int version_;
};

}  // namespace sluice::scifi
