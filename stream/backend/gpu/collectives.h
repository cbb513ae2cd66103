// A sub-group and a block for a back end without a library of them. cuda/team.h says what each member means.
#pragma once

#include <bit>

#include "stream/backend/device.h"

namespace sluice {

// `Wave` has width(), lane(), sync(), ballot() and shuffle().
template <class Wave>
struct WarpOf : Wave {
  using Bits = uint64_t;

  SLUICE_DEVICE Bits first_lanes(int n) const { return n >= 64 ? ~Bits{0} : (Bits{1} << n) - 1; }
  // A turn for each different value.
  SLUICE_DEVICE Bits match(int value) const {
    Bits mine = 0;
    for (Bits left = first_lanes(this->width()); left != 0;) {
      const bool is_same = value == this->shuffle(value, std::countr_zero(left));
      const Bits same = this->ballot(is_same);
      mine = is_same ? same : mine;
      left &= ~same;
    }
    return mine;
  }
  SLUICE_DEVICE int scan(int value, int& total) const {
    const int lane = this->lane();
    int sum = value;
    for (int step = 1; step < this->width(); step *= 2) {
      const int below = this->shuffle(sum, lane >= step ? lane - step : lane);
      sum += lane >= step ? below : 0;
    }
    total = this->shuffle(sum, this->width() - 1);
    return sum - value;
  }
  template <class T, class Combine>
  SLUICE_DEVICE T reduce(T value, Combine combine) const {
    for (int step = 1; step < this->width(); step *= 2)
      value = combine(value, this->shuffle(value, this->lane() ^ step));
    return value;
  }
};

// `Threads` has thread(), threads(), warp(), sync(), the atomics, and exchange(), which is shared memory with
// a word for each sub-group.
template <class Threads>
class TeamOf : public Threads {
 public:
  SLUICE_DEVICE TeamOf(const Threads& threads, std::byte* memory, size_t bytes)
      : Threads(threads), fast_memory_(memory), fast_bytes_(bytes) {}

  static constexpr bool is_serial = false;

  SLUICE_DEVICE bool vote(bool yes) const {
    return over_warps(this->warp().ballot(yes) != 0 ? 1 : 0).all != 0;
  }
  SLUICE_DEVICE uint64_t broadcast(uint64_t value) const {
    return over_warps(this->warp().shuffle(this->thread() == 0 ? value : 0, 0)).all;
  }
  SLUICE_DEVICE int scan(int value, int& total) const {
    const int before = this->warp().scan(value, total);
    return before + scan_warps(total);
  }
  SLUICE_DEVICE int total_of(int value) const {
    int total = 0;
    scan(value, total);
    return total;
  }
  SLUICE_DEVICE int count_before(bool yes, int& total) const {
    const auto warp = this->warp();
    const uint64_t votes = warp.ballot(yes);
    total = std::popcount(votes);
    return std::popcount(votes & warp.first_lanes(warp.lane())) + scan_warps(total);
  }
  SLUICE_DEVICE uint64_t sum(uint64_t value) const {
    return over_warps(this->warp().reduce(value, [](uint64_t a, uint64_t b) { return a + b; })).all;
  }

 protected:
  std::byte* fast_memory_;
  size_t fast_bytes_;

 private:
  struct Sums {
    uint64_t before, all;
  };

  // Adds up a value of each sub-group. It is a barrier too.
  SLUICE_DEVICE Sums over_warps(uint64_t value) const {
    const int width = this->warp().width(), own = this->thread() / width, warps = this->threads() / width;
    Sums sums{0, value};
    if (warps > 1) {
      uint64_t* words = this->exchange();
      if (this->warp().lane() == 0) words[own] = value;
      this->sync();
      sums.all = 0;
      for (int w = 0; w < warps; ++w) {
        sums.before = w == own ? sums.all : sums.before;
        sums.all += words[w];
      }
    }
    this->sync();
    return sums;
  }
  // Turns a sub-group's total into the block's, and returns that of the lower ones.
  SLUICE_DEVICE int scan_warps(int& total) const {
    const Sums sums = over_warps(total);
    total = static_cast<int>(sums.all);
    return static_cast<int>(sums.before);
  }
};

}  // namespace sluice
