#include "host/io/mdf/checksum.h"

#include <algorithm>
#include <array>
#include <numeric>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "stream/cpu_targets.h"

namespace sluice {
namespace {

// The compiler's own vectors, so that one text serves every width.
template <int width>
struct Words {
  typedef uint32_t Unsigned __attribute__((vector_size(4 * width)));  // NOLINT(modernize-use-using)
  typedef int32_t Signed __attribute__((vector_size(4 * width)));     // NOLINT(modernize-use-using)
};

constexpr size_t most_lanes = 32;
constexpr size_t step_bytes = 16;

// One input in each lane.
struct SumLanes {
  std::array<const std::byte*, most_lanes> at;
  std::array<uint32_t, most_lanes> hash;
};

// Each quarter of the vector gets 16 bytes, of every fourth input.
template <int width>
[[gnu::always_inline]] inline void load_quarters(typename Words<width>::Unsigned& to,
                                                 const std::byte* const* inputs, size_t offset) {
  if constexpr (width == 4) {
    std::memcpy(&to, inputs[0] + offset, sizeof to);
  } else {
    typename Words<width / 2>::Unsigned low, high;
    load_quarters<width / 2>(low, inputs, offset);
    load_quarters<width / 2>(high, inputs + width / 2, offset);
    if constexpr (width == 8) {
      to = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
    } else {
      to = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    }
  }
}

// Within each quarter, alternates pieces of `size` words from the lower halves of a and b, and from the
// upper.
template <int size, class Vector, int... i>
[[gnu::always_inline]] inline void interleave(Vector& a, Vector& b,
                                              std::integer_sequence<int, i...> /*places*/) {
  constexpr int width = sizeof...(i);
  constexpr auto from = [](int place, int half) {
    const int piece = place % 4 / size;
    return piece % 2 * width + place / 4 * 4 + 2 * half + (size == 1 ? piece / 2 : place % 2);
  };
  const Vector lower = __builtin_shufflevector(a, b, from(i, 0)...);
  b = __builtin_shufflevector(a, b, from(i, 1)...);
  a = lower;
}

// Each of a word's four signed bytes, times 1025: adding a byte and then the sum shifted by ten comes to
// that.
inline void spread_bytes(const Words<4>::Unsigned& word, Words<4>::Unsigned (&bytes)[4]) {
  for (int i = 0; i < 4; ++i) {
    const auto byte =
        reinterpret_cast<Words<4>::Unsigned>(reinterpret_cast<Words<4>::Signed>(word << (24 - 8 * i)) >> 24);
    bytes[i] = byte + (byte << 10);
  }
}

#ifdef __x86_64__
// The hash keeps the shifters busy, so here the multipliers pick the bytes.
// NOLINTBEGIN(portability-simd-intrinsics)
[[gnu::target("avx2")]] inline void spread_bytes(const Words<8>::Unsigned& word,
                                                 Words<8>::Unsigned (&bytes)[4]) {
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const __m256i halves =
        _mm256_maddubs_epi16(_mm256_set1_epi16(i % 2 == 0 ? 1 : 256), reinterpret_cast<__m256i>(word));
    bytes[i] = reinterpret_cast<Words<8>::Unsigned>(
        _mm256_madd_epi16(halves, _mm256_set1_epi32(1025 << i / 2 * 16)));
  }
}
[[gnu::target("avx512bw")]] inline void spread_bytes(const Words<16>::Unsigned& word,
                                                     Words<16>::Unsigned (&bytes)[4]) {
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const __m512i halves =
        _mm512_maddubs_epi16(_mm512_set1_epi16(i % 2 == 0 ? 1 : 256), reinterpret_cast<__m512i>(word));
    bytes[i] = reinterpret_cast<Words<16>::Unsigned>(
        _mm512_madd_epi16(halves, _mm512_set1_epi32(1025 << i / 2 * 16)));
  }
}
// NOLINTEND(portability-simd-intrinsics)
#endif

// Takes so many vectors of lanes forward. Each step of one waits for its last, so several are kept going.
template <int width, int vectors>
[[gnu::always_inline]] inline void advance(SumLanes& lanes, size_t bytes) {
  using Vector = typename Words<width>::Unsigned;
  constexpr auto places = std::make_integer_sequence<int, width>();
  Vector hash[vectors];
  std::memcpy(hash, lanes.hash.data(), sizeof hash);
  for (size_t offset = 0; offset < bytes; offset += step_bytes) {
    Vector words[vectors][4];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      auto& [a, b, c, d] = words[v];
      const std::byte* const* inputs = &lanes.at[static_cast<size_t>(v) * width];
      load_quarters<width>(a, inputs, offset);
      load_quarters<width>(c, inputs + 1, offset);
      load_quarters<width>(b, inputs + 2, offset);
      load_quarters<width>(d, inputs + 3, offset);
      interleave<1>(a, c, places);
      interleave<1>(b, d, places);
      interleave<2>(a, b, places);
      interleave<2>(c, d, places);
    }
#pragma GCC unroll 4
    for (int word = 0; word < 4; ++word) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        Vector terms[4];
        spread_bytes(words[v][word], terms);
#pragma GCC unroll 4
        for (const Vector& term : terms) {
          hash[v] = (hash[v] + term) + (hash[v] << 10);
          hash[v] ^= hash[v] >> 6;
        }
      }
    }
  }
  std::memcpy(lanes.hash.data(), hash, sizeof hash);
}

struct SumWidth {
  size_t lanes;
  void (*advance)(SumLanes& lanes, size_t busy, size_t bytes);
};

void advance_portable(SumLanes& lanes, size_t /*busy*/, size_t bytes) { advance<4, 2>(lanes, bytes); }

#ifdef __x86_64__
[[gnu::target("avx2"), gnu::flatten]] void advance_avx2(SumLanes& lanes, size_t busy, size_t bytes) {
  busy > 8 ? advance<8, 2>(lanes, bytes) : advance<8, 1>(lanes, bytes);
}
[[gnu::target("avx512bw"), gnu::flatten]] void advance_avx512(SumLanes& lanes, size_t busy, size_t bytes) {
  busy > 16 ? advance<16, 2>(lanes, bytes) : advance<16, 1>(lanes, bytes);
}
#endif

SumWidth sum_width_of([[maybe_unused]] const std::string& target) {
#ifdef __x86_64__
  if (target.starts_with("avx512")) return {32, advance_avx512};
  if (target == "avx2") return {16, advance_avx2};
#endif
  return {8, advance_portable};
}

uint32_t finish_sum(uint32_t hash, Bytes rest) {
  for (const std::byte byte : rest) {
    hash += static_cast<uint32_t>(static_cast<int8_t>(byte));
    hash += hash << 10;
    hash ^= hash >> 6;
  }
  hash += hash << 3;
  hash ^= hash >> 11;
  return hash + (hash << 15);
}

void add_up(SumWidth width, std::span<const Bytes> inputs, std::span<uint32_t> sums) {
  // The longest go first, so that the lanes end together.
  std::array<uint8_t, most_summed> order{};
  const auto waiting = std::span(order).first(inputs.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::ranges::sort(waiting, std::greater(), [&](uint8_t input) { return inputs[input].size(); });
  SumLanes lanes{};
  std::array<uint8_t, most_lanes> owners{};
  const auto rest = [&](size_t lane) {
    return Bytes(lanes.at[lane], inputs[owners[lane]].data() + inputs[owners[lane]].size());
  };
  for (size_t busy = 0, next = 0; busy > 0 || next < waiting.size();) {
    for (; busy < width.lanes && next < waiting.size(); ++busy) {
      owners[busy] = waiting[next++];
      lanes.at[busy] = inputs[owners[busy]].data();
      lanes.hash[busy] = 0;
    }
    size_t bytes = busy > 1 ? SIZE_MAX : 0;
    for (size_t lane = 0; lane < busy; ++lane)
      bytes = std::min(bytes, rest(lane).size() / step_bytes * step_bytes);
    std::fill(lanes.at.begin() + static_cast<ptrdiff_t>(busy), lanes.at.end(), lanes.at[0]);
    if (bytes > 0) width.advance(lanes, busy, bytes);
    const bool is_last = busy == 1;
    for (size_t lane = busy; lane-- > 0;) {
      lanes.at[lane] += bytes;
      if (rest(lane).size() >= step_bytes && !is_last) continue;
      sums[owners[lane]] = finish_sum(lanes.hash[lane], rest(lane));
      --busy;
      owners[lane] = owners[busy];
      lanes.at[lane] = lanes.at[busy];
      lanes.hash[lane] = lanes.hash[busy];
    }
  }
}

const std::string widest_target = cpu_targets().front();

}  // namespace

void mdf_checksums(std::span<const Bytes> inputs, std::span<uint32_t> sums, const std::string& target) {
  for (size_t first = 0; first < inputs.size(); first += most_summed) {
    const size_t count = std::min(most_summed, inputs.size() - first);
    add_up(sum_width_of(target.empty() ? widest_target : target), inputs.subspan(first, count),
           sums.subspan(first, count));
  }
}

}  // namespace sluice
