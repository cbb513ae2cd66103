// Hits as records, and their way into lanes and back.
#pragma once

#include "stream/backend/loops.h"

namespace sluice::clue {

// A hit among the others of its layer. `across` is the periodic coordinate, if there is one.
struct alignas(16) Point {
  float along, across, weight;
  int row;
};

// Has a CPU fetch eight of n points from `first` on, where it could not guess that they are next.
SLUICE_DEVICE void prefetch([[maybe_unused]] const Point* points, [[maybe_unused]] int n,
                            [[maybe_unused]] int first) {
#ifdef SLUICE_CPU
  if (first + 4 >= n) return;
  __builtin_prefetch(points + first, 0, 2);
  __builtin_prefetch(points + first + 4, 0, 2);
#endif
}

// A point in each lane.
struct PointLanes {
  Float along, across, weight;
  Int row;

#ifdef SLUICE_VECTORS
  // Idle lanes have place 0.
  static PointLanes gather(const Point* points, Int place) {
    const Places at(place);
    const auto pair = [&](int lane) {
      return hn::Combine(Tag<float>(), hn::LoadU(Half(), &points[at[lane + 4]].along),
                         hn::LoadU(Half(), &points[at[lane]].along));
    };
    const auto [a, b, c, d] = transposed(pair(0), pair(1), pair(2), pair(3));
    return {a, b, c, as_int(d)};
  }

  void scatter(Lanes lanes, Point* points, Int place) const {
    const Places at(place);
    const auto pairs = transposed(along, across, weight, as_float(row));
    const int n = count(lanes.valid());
    for (int lane = 0; lane < 4; ++lane) {
      if (lane < n) hn::StoreU(hn::LowerHalf(Half(), pairs[lane].raw), Half(), &points[at[lane]].along);
      if (lane + 4 < n)
        hn::StoreU(hn::UpperHalf(Half(), pairs[lane].raw), Half(), &points[at[lane + 4]].along);
    }
  }

 private:
  using Half = hn::Half<Tag<float>>;

  struct Places : std::array<unsigned, Lanes::width> {
    explicit Places(Int place) {
      hn::StoreU(hn::BitCast(Tag<unsigned>(), place.raw), Tag<unsigned>(), data());
      asm("" : "+m"(*this));  // loads are cheaper than extracting lanes
    }
  };

  // Four by four, in each half of the vectors.
  static std::array<Float, 4> transposed(Float a, Float b, Float c, Float d) {
    const auto zip = [](Float x, Float y) {
      return std::array<Float, 2>{hn::InterleaveLower(Tag<float>(), x.raw, y.raw),
                                  hn::InterleaveUpper(Tag<float>(), x.raw, y.raw)};
    };
    const auto ac = zip(a, c), bd = zip(b, d);
    const auto low = zip(ac[0], bd[0]), high = zip(ac[1], bd[1]);
    return {low[0], low[1], high[0], high[1]};
  }
#else
  SLUICE_DEVICE static PointLanes gather(const Point* points, Int place) {
    const Point point = points[place];
    return {point.along, point.across, point.weight, point.row};
  }

  SLUICE_DEVICE void scatter(Lanes /*lanes*/, Point* points, Int place) const {
    points[place] = {along, across, weight, row};
  }
#endif
};

}  // namespace sluice::clue
