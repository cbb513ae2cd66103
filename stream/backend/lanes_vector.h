// Lanes as Highway vectors. Every operation gives, lane by lane, the bits of its twin in scalar.h.
#pragma once

#define HWY_DISABLE_PCLMUL_AES              // or -march=x86-64-v3 silently selects SSSE3
#define HWY_COMPILER_HAS_MASK_INTRINSICS 0  // GCC does better with masks as plain integers
#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <utility>

#include "stream/backend/scalar.h"
#include "stream/collection.h"

namespace sluice {

namespace hn = hwy::HWY_NAMESPACE;
static_assert(HWY_NATIVE_FMA, "an unfused MulAdd would change results");

inline constexpr int vector_width = SLUICE_VECTORS;
static_assert(vector_width == 8 || vector_width == 16);
template <class T>
using Tag = hn::FixedTag<T, vector_width>;

inline constexpr bool has_mask_registers = HWY_TARGET <= HWY_AVX3;

// The compiler's own vector of the same size.
template <class T>
struct Native {
  using Type __attribute__((vector_size(4 * vector_width))) = T;
};

struct Mask {
  hn::Mask<Tag<float>> raw;

  Mask(hn::Mask<Tag<float>> mask) : raw(mask) {}
  Mask(hn::Mask<Tag<int>> mask) : raw(hn::RebindMask(Tag<float>(), mask)) {}
  Mask(bool all) : Mask(hn::MaskFromVec(hn::Set(Tag<int>(), all ? -1 : 0))) {}

  friend Mask operator&&(Mask a, Mask b) { return hn::And(a.raw, b.raw); }
  friend Mask operator||(Mask a, Mask b) { return hn::Or(a.raw, b.raw); }
  friend Mask operator!(Mask a) { return hn::Not(a.raw); }
};

template <class T>
struct Vector {
  hn::Vec<Tag<T>> raw;

  Vector() = default;
  Vector(hn::Vec<Tag<T>> vector) : raw(vector) {}
  Vector(T all) : raw(hn::Set(Tag<T>(), all)) {}

  friend Vector operator+(Vector a, Vector b) { return hn::Add(a.raw, b.raw); }
  friend Vector operator-(Vector a, Vector b) { return hn::Sub(a.raw, b.raw); }
  friend Vector operator*(Vector a, Vector b) { return hn::Mul(a.raw, b.raw); }
  friend Vector operator/(Vector a, Vector b) { return hn::Div(a.raw, b.raw); }
  friend Vector operator-(Vector a) { return hn::Neg(a.raw); }
  friend Vector operator~(Vector a) { return hn::Not(a.raw); }
  friend Vector operator&(Vector a, Vector b) { return hn::And(a.raw, b.raw); }
  friend Vector operator|(Vector a, Vector b) { return hn::Or(a.raw, b.raw); }
  friend Vector operator^(Vector a, Vector b) { return hn::Xor(a.raw, b.raw); }
  friend Vector operator<<(Vector a, int bits) { return hn::ShiftLeftSame(a.raw, bits); }
  friend Vector operator>>(Vector a, int bits) { return hn::ShiftRightSame(a.raw, bits); }
  friend Vector operator>>(Vector a, Vector bits) { return hn::Shr(a.raw, bits.raw); }
  friend Mask operator<(Vector a, Vector b) { return hn::Lt(a.raw, b.raw); }
  friend Mask operator>(Vector a, Vector b) { return hn::Gt(a.raw, b.raw); }
  friend Mask operator==(Vector a, Vector b) { return hn::Eq(a.raw, b.raw); }
  friend Mask operator!=(Vector a, Vector b) {
    // Highway's is false for a NaN.
    if constexpr (std::is_integral_v<T>) return hn::Ne(a.raw, b.raw);
    return !(a == b);
  }
  friend Mask operator<=(Vector a, Vector b) { return b >= a; }
  friend Mask operator>=(Vector a, Vector b) {
    if constexpr (std::is_integral_v<T>) {
      return !(a < b);
    } else {
      return hn::Ge(a.raw, b.raw);
    }
  }
};

using Float = Vector<float>;
using Int = Vector<int>;

// A Range in each lane.
struct Ranges {
  Int begin, end;
  [[nodiscard]] Int size() const { return end - begin; }
};

template <class T>
struct FieldType<Float, T> {
  using Type = std::conditional_t<std::is_same_v<T, Range>, Ranges, Vector<T>>;
};

inline Float choose(Mask mask, Float yes, Float no) { return hn::IfThenElse(mask.raw, yes.raw, no.raw); }
inline Int choose(Mask mask, Int yes, Int no) {
  return hn::IfThenElse(hn::RebindMask(Tag<int>(), mask.raw), yes.raw, no.raw);
}
// So that a float literal does not also match the Int version.
inline Float choose(Mask mask, float yes, float no) { return choose(mask, Float(yes), Float(no)); }
inline Int choose(Mask mask, int yes, int no) { return choose(mask, Int(yes), Int(no)); }

inline Int ones(Mask mask) {
  return Int(0) - Int(hn::BitCast(Tag<int>(), hn::VecFromMask(Tag<float>(), mask.raw)));
}

inline Float where(Mask mask, Float value) { return hn::IfThenElseZero(mask.raw, value.raw); }
inline Int unless(Mask mask, Int value) {
  return hn::IfThenZeroElse(hn::RebindMask(Tag<int>(), mask.raw), value.raw);
}

inline Float min(Float a, Float b) { return hn::Min(a.raw, b.raw); }
inline Float max(Float a, Float b) { return hn::Max(a.raw, b.raw); }
inline Int min(Int a, Int b) { return hn::Min(a.raw, b.raw); }
inline Int max(Int a, Int b) { return hn::Max(a.raw, b.raw); }

template <int kept>
Int and_or(Int a, Int added) {
  return hn::OrAnd(added.raw, a.raw, Int(kept).raw);
}

inline Int low_product(Int a, Int b) { return a * b; }

inline Float abs(Float a) { return hn::Abs(a.raw); }
inline Float sqrt(Float a) { return hn::Sqrt(a.raw); }
inline Float fma(Float a, Float b, Float c) { return hn::MulAdd(a.raw, b.raw, c.raw); }

inline Float to_float(Int a) { return hn::ConvertTo(Tag<float>(), a.raw); }
inline Int to_int(Float a, float low, float high) {
  // Highway's conversion would check the range again.
  const auto clamped = std::bit_cast<Native<float>::Type>(min(max(a, low), high).raw);
  return std::bit_cast<hn::Vec<Tag<int>>>(__builtin_convertvector(clamped, Native<int>::Type));
}
inline Int as_int(Float a) { return hn::BitCast(Tag<int>(), a.raw); }
inline Float as_float(Int a) { return hn::BitCast(Tag<float>(), a.raw); }

inline bool any(Mask mask) { return !hn::AllFalse(Tag<float>(), mask.raw); }
inline int count(Mask mask) { return static_cast<int>(hn::CountTrue(Tag<float>(), mask.raw)); }
inline int bits(Mask mask) {
  uint8_t bytes[8];
  hn::StoreMaskBits(Tag<float>(), mask.raw, bytes);
  return vector_width > 8 ? bytes[0] | bytes[1] << 8 : bytes[0];
}
inline Int lane_of(Int a, int lane) {
  return hn::TableLookupLanes(a.raw, hn::IndicesFromVec(Tag<int>(), Int(lane).raw));
}
#if SLUICE_VECTORS == 16
// Each lane picks one of the words of two vectors, by the low bits of its place.
inline Int pick(Int low, Int high, Int place) {
  return hn::Vec<Tag<int>>{_mm512_permutex2var_epi32(low.raw.raw, place.raw.raw, high.raw.raw)};
}
inline int first_lane_of(Int a) { return hn::GetLane(a.raw); }
#endif
inline Int last_lane(Int a) { return lane_of(a, vector_width - 1); }
// Each lane plus those below it.
inline Int running_sum(Int a) {
  const Tag<int> tag;
  a = a + hn::ShiftLeftLanes<1>(tag, a.raw);
  a = a + hn::ShiftLeftLanes<2>(tag, a.raw);
  // Those shifts stay within each block of four lanes.
  if (vector_width == 8) return a + hn::ConcatLowerLower(tag, hn::Broadcast<3>(a.raw), hn::Zero(tag));
  a = a + hn::OddEvenBlocks(hn::SwapAdjacentBlocks(hn::Broadcast<3>(a.raw)), hn::Zero(tag));
  return a + hn::ConcatLowerLower(tag, lane_of(a, 7).raw, hn::Zero(tag));
}
inline int least(Int a) { return hn::GetLane(hn::MinOfLanes(Tag<int>(), a.raw)); }
inline int total(Int a) { return hn::GetLane(hn::SumOfLanes(Tag<int>(), a.raw)); }

// Four words for each lane. In memory they follow each other, and here each has a vector.
class FourWords : public std::array<Float, 4> {
 public:
  // row(lane) says where that lane's are.
  template <class Row>
  static FourWords load(Row row) {
    const auto every_fourth = [&](int lane) -> Float { return load_blocks(Tag<float>(), row, lane); };
    return FourWords{{every_fourth(0), every_fourth(1), every_fourth(2), every_fourth(3)}}.transposed();
  }
  // Those of the first n lanes.
  template <class Row>
  void store(Row row, int n) const {
    const FourWords rows = transposed();
    for (int lane = 0; lane < 4; ++lane) store_blocks(Tag<float>(), rows[lane].raw, row, lane, n);
  }

 private:
  template <class D, class Row>
  static hn::Vec<D> load_blocks(D tag, Row row, int lane) {
    if constexpr (constexpr int lanes = hn::MaxLanes(D()); lanes == 4) {
      return hn::LoadU(tag, row(lane));
    } else {
      return hn::Combine(tag, load_blocks(hn::Half<D>(), row, lane + lanes / 2),
                         load_blocks(hn::Half<D>(), row, lane));
    }
  }
  template <class D, class Row>
  static void store_blocks(D tag, hn::Vec<D> words, Row row, int lane, int n) {
    if constexpr (constexpr int lanes = hn::MaxLanes(D()); lanes == 4) {
      if (lane < n) hn::StoreU(words, tag, row(lane));
    } else {
      const hn::Half<D> half;
      store_blocks(half, hn::LowerHalf(half, words), row, lane, n);
      store_blocks(half, hn::UpperHalf(half, words), row, lane + lanes / 2, n);
    }
  }
  // Four by four, in each block of the vectors.
  [[nodiscard]] FourWords transposed() const {
    const auto zip = [](Float x, Float y) {
      return std::array<Float, 2>{hn::InterleaveLower(Tag<float>(), x.raw, y.raw),
                                  hn::InterleaveUpper(Tag<float>(), x.raw, y.raw)};
    };
    const auto ac = zip((*this)[0], (*this)[2]), bd = zip((*this)[1], (*this)[3]);
    const auto low = zip(ac[0], bd[0]), high = zip(ac[1], bd[1]);
    return {{low[0], low[1], high[0], high[1]}};
  }
};

// See lanes_scalar.h for the meaning of what follows.

class EachLane {
 public:
  explicit EachLane(Float value) {
    hn::Store(value.raw, Tag<float>(), values_);
    asm("" : "+m"(values_));  // a broadcast from memory is free, but the compiler would shuffle registers
  }
  Float operator[](int lane) const { return values_[lane]; }

 private:
  alignas(sizeof(Float)) float values_[vector_width];
};

class Keep {
 public:
  Keep(unsigned passed, int row) : size(std::popcount(passed)), row_(row), passed_(passed) {}

  template <class T>
  void operator()(T* array, std::type_identity_t<Vector<T>> value) const {
    if constexpr (has_mask_registers) {
      hn::StoreU(hn::CompressBits(value.raw, reinterpret_cast<const uint8_t*>(&passed_)), Tag<T>(),
                 array + row_);
    } else {
      hn::StoreU(hn::TableLookupLanes(value.raw, hn::IndicesFromVec(Tag<T>(), order_.raw)), Tag<T>(),
                 array + row_);
    }
  }
  void all(int* array, int value) const { hn::StoreU(Int(value).raw, Tag<int>(), array + row_); }
  template <HasRows Rows>
  void operator()(const Rows& rows, const typename Rows::template RowOf<Float>& value) const {
    keep_row(*this, rows, value);
  }

  int size;

 private:
  // For AVX2, Highway's own Compress builds its table on the stack at every call.
  static constexpr auto set_bits = [] {
    std::array<std::array<uint8_t, 8>, 256> table{};
    for (int mask = 0; mask < 256; ++mask) {
      for (int bit = 0, filled = 0; bit < 8; ++bit) {
        if ((mask >> bit & 1) != 0) table[mask][filled++] = static_cast<uint8_t>(bit);
      }
    }
    return table;
  }();

  int row_;
  unsigned passed_;
  Int order_ = has_mask_registers
                   ? Int(0)
                   : hn::PromoteTo(Tag<int>(), hn::LoadU(Tag<uint8_t>(), set_bits[passed_].data()));
};

class Lanes {
 public:
  static constexpr int width = vector_width;

  // `first` is not past `end`.
  Lanes(int first, int end) : first_(first), end_(end) {}
  static Lanes full(int first) { return {first, first + width}; }
  [[nodiscard]] Lanes moved_by(int items) const { return {first_ + items, end_ + items}; }

  [[nodiscard]] Int index() const { return Int(hn::Iota(Tag<int>(), 0)) + first_; }
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int last() const { return first_ + width - 1; }
  [[nodiscard]] Mask valid() const { return is_full() ? Mask(true) : index() < end_; }

  Float load(const float* array) const { return masked(Float(hn::LoadU(Tag<float>(), array + first_))); }
  Int load(const int* array) const { return masked(Int(hn::LoadU(Tag<int>(), array + first_))); }
  Int load(const uint16_t* array) const { return masked(widen(array + first_)); }
  void store(float* array, Float value) const { blend(array + first_, value); }
  void store(int* array, Int value) const { blend(array + first_, value); }
  void store(uint16_t* array, Int value) const {
    const Int blended = choose(valid(), value, widen(array + first_));
    hn::StoreU(hn::DemoteTo(Tag<uint16_t>(), blended.raw), Tag<uint16_t>(), array + first_);
  }
  void atomic_add(int* array, Int value) const { store(array, load(array) + value); }
  Float gather(const float* array, Int at) const { return one_by_one<float>(array, at); }
  Int gather(const int* array, Int at) const { return one_by_one<int>(array, at); }
  Int gather(const uint16_t* array, Int at) const { return one_by_one<int>(array, at); }
  static Int gather_near(const int* array, Int at) {
    return hn::TableLookupLanes(hn::LoadU(Tag<int>(), array), hn::IndicesFromVec(Tag<int>(), at.raw));
  }
  // The words that start so many bytes into the array.
  Int gather_at_bytes(const int* array, Int at) const {
    return one_by_one<int>(at, [array](int64_t byte) {
      int word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(array) + byte, sizeof word);
      return word;
    });
  }
  [[nodiscard]] FourWords gather_four(const float* array, Int at) const {
    return FourWords::load([array, rows = LanePairs(masked(at))](int lane) { return array + rows[lane]; });
  }
  void gather_eight(const float* array, Int at, Float (&words)[8]) const {
    for (int first = 0; first < 8; first += 4) {
      const auto four = gather_four(array + first, at);
      for (int i = 0; i < 4; ++i) words[first + i] = four[i];
    }
  }
  void load_eight(const float* array, Float (&words)[8]) const { gather_eight(array, index() << 3, words); }
  Ranges load(const Range* array) const {
    const Ranges ranges = gather(array + first_, index() - first_);
    return {masked(ranges.begin), masked(ranges.end)};
  }
  Ranges gather(const Range* array, Int at) const {
    return {gather(&array->begin, at + at), gather(&array->end, at + at)};
  }
  void store(Range* array, Ranges value) const {
    const auto begins = std::bit_cast<Native<int>::Type>(value.begin.raw);
    const auto ends = std::bit_cast<Native<int>::Type>(value.end.raw);
    for (int lane = 0; lane < min(end_ - first_, width); ++lane)
      array[first_ + lane] = {begins[lane], ends[lane]};
  }

  // Whole rows of a collection or a Table, as structs with their fields' names.
  template <HasRows Rows>
  [[nodiscard]] auto load(const Rows& rows) const {
    return load_row(*this, rows);
  }
  template <HasRows Rows>
  [[nodiscard]] auto gather(const Rows& rows, Int at) const {
    return gather_row(*this, rows, at);
  }
  template <HasRows Rows>
  void store(const Rows& rows, const typename Rows::template RowOf<Float>& row) const {
    store_row(*this, rows, row);
  }

  [[nodiscard]] Keep keep(Mask passed, int row) const {
    return {static_cast<unsigned>(bits(is_full() ? passed : passed && valid())), row};
  }

 private:
  // The lanes of an Int, which are taken out in pairs, and only once for several gathers with the same rows.
  struct LanePairs {
    explicit LanePairs(Int at) : pairs(std::bit_cast<Native<int64_t>::Type>(at.raw)) {}
    int64_t operator[](int lane) const {
      return lane % 2 == 0 ? static_cast<int>(pairs[lane / 2]) : pairs[lane / 2] >> 32;
    }
    Native<int64_t>::Type pairs;
  };

  // Only where the compiler knows it, since a test would cost more than the masks that it saves.
  [[nodiscard]] bool is_full() const { return __builtin_constant_p(end_ - first_) && end_ - first_ == width; }

  static Int widen(const uint16_t* at) { return hn::PromoteTo(Tag<int>(), hn::LoadU(Tag<uint16_t>(), at)); }

  // What lies past the end may read as a denormal number, on which some processors are slow.
  template <class T>
  [[nodiscard]] Vector<T> masked(Vector<T> value) const {
    if (is_full()) return value;
    return hn::IfThenElseZero(hn::RebindMask(Tag<T>(), valid().raw), value.raw);
  }
  // The gather instruction is slow on AMD's processors, and on Intel's since their microcode was made safe.
  template <class T, class Stored>
  [[nodiscard]] Vector<T> one_by_one(const Stored* array, Int at) const {
    return one_by_one<T>(at, [array](int64_t row) { return array[row]; });
  }
  template <class T, class Load>
  [[nodiscard]] Vector<T> one_by_one(Int at, Load load_one) const {
    const LanePairs rows(masked(at));
    return [&]<int... lane>(std::integer_sequence<int, lane...>) {
      return std::bit_cast<hn::Vec<Tag<T>>>(typename Native<T>::Type{load_one(rows[lane])...});
    }(std::make_integer_sequence<int, width>());
  }
  // AVX2's masked store is slow on some processors. Writing back is safe, as one thread runs the whole
  // stream.
  template <class T>
  void blend(T* at, Vector<T> value) const {
    if (is_full()) return hn::StoreU(value.raw, Tag<T>(), at);
    if (has_mask_registers)
      return hn::BlendedStore(value.raw, hn::RebindMask(Tag<T>(), valid().raw), Tag<T>(), at);
    hn::StoreU(choose(valid(), value, Vector<T>(hn::LoadU(Tag<T>(), at))).raw, Tag<T>(), at);
  }

  int first_;
  int end_;
};

}  // namespace sluice
