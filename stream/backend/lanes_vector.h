// Lanes as Highway vectors. Every operation gives, lane by lane, the bits of its twin in scalar.h.
#pragma once

#define HWY_DISABLE_PCLMUL_AES  // or -march=x86-64-v3 silently selects SSSE3
#include <hwy/highway.h>

#include <array>

#include "stream/backend/scalar.h"

namespace sluice {

namespace hn = hwy::HWY_NAMESPACE;
static_assert(HWY_NATIVE_FMA, "an unfused MulAdd would change results");

// Search windows seldom hold more than eight hits, so wider vectors would mostly idle.
template <class T>
using Tag = hn::FixedTag<T, 8>;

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
  friend Vector operator&(Vector a, Vector b) { return hn::And(a.raw, b.raw); }
  friend Vector operator|(Vector a, Vector b) { return hn::Or(a.raw, b.raw); }
  friend Vector operator<<(Vector a, int bits) { return hn::ShiftLeftSame(a.raw, bits); }
  friend Vector operator>>(Vector a, int bits) { return hn::ShiftRightSame(a.raw, bits); }
  friend Mask operator<(Vector a, Vector b) { return hn::Lt(a.raw, b.raw); }
  friend Mask operator>(Vector a, Vector b) { return hn::Gt(a.raw, b.raw); }
  friend Mask operator==(Vector a, Vector b) { return hn::Eq(a.raw, b.raw); }
  friend Mask operator!=(Vector a, Vector b) { return !(a == b); }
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

inline Float choose(Mask mask, Float yes, Float no) { return hn::IfThenElse(mask.raw, yes.raw, no.raw); }
inline Int choose(Mask mask, Int yes, Int no) {
  return hn::IfThenElse(hn::RebindMask(Tag<int>(), mask.raw), yes.raw, no.raw);
}
// So that a float literal does not also match the Int version.
inline Float choose(Mask mask, float yes, float no) { return choose(mask, Float(yes), Float(no)); }
inline Int choose(Mask mask, int yes, int no) { return choose(mask, Int(yes), Int(no)); }

inline Float min(Float a, Float b) { return hn::Min(a.raw, b.raw); }
inline Float max(Float a, Float b) { return hn::Max(a.raw, b.raw); }
inline Int min(Int a, Int b) { return hn::Min(a.raw, b.raw); }
inline Int max(Int a, Int b) { return hn::Max(a.raw, b.raw); }

inline Float abs(Float a) { return hn::Abs(a.raw); }
inline Float sqrt(Float a) { return hn::Sqrt(a.raw); }
inline Float fma(Float a, Float b, Float c) { return hn::MulAdd(a.raw, b.raw, c.raw); }

inline Float to_float(Int a) { return hn::ConvertTo(Tag<float>(), a.raw); }
inline Int to_int(Float a, float low, float high) {
  return hn::ConvertTo(Tag<int>(), min(max(a, low), high).raw);
}
inline Int as_int(Float a) { return hn::BitCast(Tag<int>(), a.raw); }
inline Float as_float(Int a) { return hn::BitCast(Tag<float>(), a.raw); }

inline bool any(Mask mask) { return !hn::AllFalse(Tag<float>(), mask.raw); }
inline int count(Mask mask) { return static_cast<int>(hn::CountTrue(Tag<float>(), mask.raw)); }
inline int least(Int a) { return hn::GetLane(hn::MinOfLanes(Tag<int>(), a.raw)); }

// See lanes_scalar.h for the meaning of the members.
class Lanes {
 public:
  static constexpr int width = 8;

  Lanes(int first, int end) : first_(first), valid_(positions() < end - first) {}

  [[nodiscard]] Int index() const { return positions() + first_; }
  [[nodiscard]] Mask valid() const { return valid_; }

  Float load(const float* array) const { return keep(Float(hn::LoadU(Tag<float>(), array + first_))); }
  Int load(const int* array) const { return keep(Int(hn::LoadU(Tag<int>(), array + first_))); }
  Int load(const uint16_t* array) const {
    return keep(Int(hn::PromoteTo(Tag<int>(), hn::LoadU(Tag<uint16_t>(), array + first_))));
  }
  void store(float* array, Float value) const { blend(array + first_, value); }
  void store(int* array, Int value) const { blend(array + first_, value); }
  Float gather(const float* array, Int at) const {
    return hn::GatherIndex(Tag<float>(), array, keep(at).raw);
  }
  Int gather(const int* array, Int at) const { return hn::GatherIndex(Tag<int>(), array, keep(at).raw); }

  int compress(Mask passed, int* out) const {
    uint8_t bits[8];
    hn::StoreMaskBits(Tag<float>(), (passed && valid_).raw, bits);
    const Int packed = hn::PromoteTo(Tag<int>(), hn::LoadU(Tag<uint8_t>(), set_bits[bits[0]].data()));
    hn::StoreU((packed + first_).raw, Tag<int>(), out);
    return std::popcount(bits[0]);
  }

 private:
  // Highway's own CompressStore builds its table on the stack at every call.
  static constexpr auto set_bits = [] {
    std::array<std::array<uint8_t, width>, 256> table{};
    for (int mask = 0; mask < 256; ++mask) {
      for (int lane = 0, filled = 0; lane < width; ++lane) {
        if ((mask >> lane & 1) != 0) table[mask][filled++] = static_cast<uint8_t>(lane);
      }
    }
    return table;
  }();

  static Int positions() {
    alignas(32) static constexpr int lanes[width]{0, 1, 2, 3, 4, 5, 6, 7};
    return hn::Load(Tag<int>(), lanes);
  }

  template <class T>
  [[nodiscard]] Vector<T> keep(Vector<T> value) const {
    return hn::IfThenElseZero(hn::RebindMask(Tag<T>(), valid_.raw), value.raw);
  }
  // Faster than a masked store, and safe because one thread runs the whole stream.
  template <class T>
  void blend(T* at, Vector<T> value) const {
    hn::StoreU(choose(valid_, value, Vector<T>(hn::LoadU(Tag<T>(), at))).raw, Tag<T>(), at);
  }

  int first_;
  Mask valid_;
};

}  // namespace sluice
