// Records of four words, for items that are visited in no order: each then costs one cache line, not four.
#pragma once

#include "stream/backend/rows.h"

namespace sluice {

// Has a CPU fetch what it could not guess that it needs soon.
SLUICE_DEVICE void prefetch([[maybe_unused]] const void* memory) {
#ifdef SLUICE_CPU
  __builtin_prefetch(memory);
#endif
}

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

  // Has a CPU fetch a vector's worth of n records from `first` on, where it could not guess that they are
  // next.
  SLUICE_DEVICE void prefetch([[maybe_unused]] int n, [[maybe_unused]] int first) const {
#ifdef SLUICE_CPU
    if (first + Lanes::width > n) return;
    for (int i = 0; i < Lanes::width; i += 4) __builtin_prefetch(first_ + first + i, 0, 2);
#endif
  }

  SLUICE_DEVICE void prefetch_one(int i) const { sluice::prefetch(first_ + i); }

#ifdef SLUICE_VECTORS
  // Idle lanes have place 0.
  friend Row<Float> gather_row(Lanes /*lanes*/, const Records& records, Int place) {
    const Places at(place);
    return std::bit_cast<Row<Float>>(FourWords::load([&](int lane) { return records.words(at[lane]); }));
  }

  friend Row<Float> load_row(Lanes lanes, const Records& records) {
    return gather_row(lanes, records, unless(!lanes.valid(), lanes.index()));
  }

  void scatter(Lanes lanes, Int place, const Row<Float>& row) const {
    const Places at(place);
    std::bit_cast<FourWords>(row).store([&](int lane) { return words(at[lane]); }, count(lanes.valid()));
  }

 private:
  struct Places : std::array<unsigned, Lanes::width> {
    explicit Places(Int place) {
      hn::StoreU(hn::BitCast(Tag<unsigned>(), place.raw), Tag<unsigned>(), data());
      asm("" : "+m"(*this));  // loads are cheaper than extracting lanes
    }
  };

  [[nodiscard]] float* words(unsigned record) const { return reinterpret_cast<float*>(first_ + record); }
#else
  friend SLUICE_DEVICE Row<float> gather_row(Lanes /*lanes*/, const Records& records, int place) {
    return records[place];
  }
  friend SLUICE_DEVICE Row<float> load_row(Lanes lanes, const Records& records) {
    return records[lanes.first()];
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
