// Records of four words, for items that are visited in no order: each then costs one cache line, not four.
#pragma once

#include "stream/backend/rows.h"

namespace sluice {

// An array of a SLUICE_ROW with four fields. Unlike a Table, it is laid out alike on every back end.
template <template <class> class Row>
class Records {
 public:
  static_assert(sizeof(Row<float>) == 16);
  template <class F>
  using RowOf = Row<F>;

  // `words` is aligned to a record.
  SLUICE_DEVICE explicit Records(int* words) : first_(reinterpret_cast<Record*>(words)) {}
  SLUICE_DEVICE Records operator+(int n) const { return Records(reinterpret_cast<int*>(first_ + n)); }
  SLUICE_DEVICE Row<float> operator[](int i) const {
    const Record record = first_[i];
    return record.row;
  }
  SLUICE_DEVICE void set(int i, const Row<float>& row) const { first_[i] = Record{row}; }

  // Has a CPU fetch eight of n records from `first` on, where it could not guess that they are next.
  SLUICE_DEVICE void prefetch([[maybe_unused]] int n, [[maybe_unused]] int first) const {
#ifdef SLUICE_CPU
    if (first + 4 >= n) return;
    __builtin_prefetch(first_ + first, 0, 2);
    __builtin_prefetch(first_ + first + 4, 0, 2);
#endif
  }

  SLUICE_DEVICE void prefetch_one([[maybe_unused]] int i) const {
#ifdef SLUICE_CPU
    __builtin_prefetch(first_ + i);
#endif
  }

#ifdef SLUICE_VECTORS
  // Idle lanes have place 0.
  friend Row<Float> gather_row(Lanes /*lanes*/, const Records& records, Int place) {
    const Places at(place);
    const auto pair = [&](int lane) -> Float {
      return hn::Combine(Tag<float>(), hn::LoadU(Half(), records.words(at[lane + 4])),
                         hn::LoadU(Half(), records.words(at[lane])));
    };
    return std::bit_cast<Row<Float>>(transposed({pair(0), pair(1), pair(2), pair(3)}));
  }

  void scatter(Lanes lanes, Int place, const Row<Float>& row) const {
    const Places at(place);
    const Four pairs = transposed(std::bit_cast<Four>(row));
    const int n = count(lanes.valid());
    for (int lane = 0; lane < 4; ++lane) {
      if (lane < n) hn::StoreU(hn::LowerHalf(Half(), pairs[lane].raw), Half(), words(at[lane]));
      if (lane + 4 < n) hn::StoreU(hn::UpperHalf(Half(), pairs[lane].raw), Half(), words(at[lane + 4]));
    }
  }

 private:
  using Half = hn::Half<Tag<float>>;
  using Four = std::array<Float, 4>;

  struct Places : std::array<unsigned, Lanes::width> {
    explicit Places(Int place) {
      hn::StoreU(hn::BitCast(Tag<unsigned>(), place.raw), Tag<unsigned>(), data());
      asm("" : "+m"(*this));  // loads are cheaper than extracting lanes
    }
  };

  [[nodiscard]] float* words(unsigned record) const { return reinterpret_cast<float*>(first_ + record); }

  // Four by four, in each half of the vectors.
  static Four transposed(const Four& in) {
    const auto zip = [](Float x, Float y) {
      return std::array<Float, 2>{hn::InterleaveLower(Tag<float>(), x.raw, y.raw),
                                  hn::InterleaveUpper(Tag<float>(), x.raw, y.raw)};
    };
    const auto ac = zip(in[0], in[2]), bd = zip(in[1], in[3]);
    const auto low = zip(ac[0], bd[0]), high = zip(ac[1], bd[1]);
    return {low[0], low[1], high[0], high[1]};
  }
#else
  friend SLUICE_DEVICE Row<float> gather_row(Lanes /*lanes*/, const Records& records, int place) {
    return records[place];
  }
  SLUICE_DEVICE void scatter(Lanes /*lanes*/, int place, const Row<float>& row) const {
    first_[place] = Record{row};
  }

 private:
#endif
  struct alignas(16) Record {
    Row<float> row;
  };

  Record* first_;
};

}  // namespace sluice
