// A bit for each straw tube. It sorts the fired ones, and finds a tube's place among them.
#pragma once

#include "device/stt/geometry.h"
#include "stream/backend/block.h"

namespace sluice::stt {

class FiredTubes {
 public:
  static constexpr int64_t scratch = Straws::max_ids / 4 + 3 * int64_t{scratch_padding};

  SLUICE_DEVICE FiredTubes(Block& block, const Straws& straws)
      : size_(straws.id_count / 32 + 1),
        words_(block.scratch<int>(size_)),
        before_(block.scratch<int>(size_ + 1)) {}

  // Marks tube(i) for n records. Returns how many different tubes those are.
  template <class Tube>
  SLUICE_DEVICE int mark(const Block& block, int n, Tube tube) {
    block.fill(words_, size_, 0);
    block.for_each(n, [&](int i) { Block::atomic_or(words_[tube(i) >> 5], 1 << (tube(i) & 31)); });
    block.for_each(size_, [&](int w) { before_[w] = count_bits(words_[w]); });
    return block.exclusive_scan(before_, size_);
  }

  [[nodiscard]] SLUICE_DEVICE bool has(int tube) const { return (words_[tube >> 5] >> (tube & 31) & 1) != 0; }
  // How many lower ones fired.
  [[nodiscard]] SLUICE_DEVICE int rank(int tube) const {
    return before_[tube >> 5] + count_bits(words_[tube >> 5] & ~(-1 << (tube & 31)));
  }

 private:
  int size_;
  int* words_;
  int* before_;
};

}  // namespace sluice::stt
