// The cuda back end's sub-group.
#pragma once

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "stream/backend/target.h"

namespace sluice {

// The threads that run in step. All of them must reach each call.
struct Warp {
  using Bits = uint32_t;  // one for each lane

  // A power of two.
  SLUICE_ANYWHERE static constexpr int width() { return 32; }
  SLUICE_DEVICE static int lane() { return static_cast<int>(threadIdx.x % width()); }
  // The first n lanes, or all of them.
  SLUICE_DEVICE static Bits first_lanes(int n) { return __funnelshift_lc(all, 0, n); }
  // Only this call lets a lane see what the others have written.
  SLUICE_DEVICE static void sync() { __syncwarp(); }
  // The lanes that say yes.
  SLUICE_DEVICE static Bits ballot(bool yes) { return __ballot_sync(all, yes); }
  // The lanes that have the same value as this one.
  SLUICE_DEVICE static Bits match(int value) { return __match_any_sync(all, value); }
  // The value of lane `from`.
  template <class T>
  SLUICE_DEVICE static T shuffle(T value, int from) {
    return __shfl_sync(all, value, from);
  }
  // The sum over the lower lanes.
  SLUICE_DEVICE static int scan(int value, int& total) {
    cub::WarpScan<int>::TempStorage unused;
    int before = 0;
    cub::WarpScan<int>(unused).ExclusiveSum(value, before, total);
    return before;
  }
  SLUICE_DEVICE static int sum(int value) {
    cub::WarpReduce<int>::TempStorage unused;
    return shuffle(cub::WarpReduce<int>(unused).Sum(value), 0);
  }
  // Every lane gets the answer. `combine` must not care about order, as sums and minima of integers do not.
  template <class T, class Combine>
  SLUICE_DEVICE static T reduce(T value, Combine combine) {
    typename cub::WarpReduce<T>::TempStorage unused;
    return shuffle(cub::WarpReduce<T>(unused).Reduce(value, combine), 0);
  }

 private:
  static constexpr Bits all = ~Bits{0};
};

}  // namespace sluice
