#include "host/io/mdf/checksum.h"

#include <algorithm>
#include <array>

#include "host/io/byte_cursor.h"

namespace sluice {
namespace {

// The compiler's 16-byte vectors need no more than any x86-64 or AArch64 has.
using Words = uint32_t __attribute__((vector_size(16)));
using SignedWords = int32_t __attribute__((vector_size(16)));

constexpr size_t vectors = 2;
constexpr size_t lane_count = 4 * vectors;

struct Lane {
  Bytes rest;
  uint32_t hash = 0;
  uint32_t* sum = nullptr;
};

template <class T>
T mix(T hash, T byte) {
  hash += byte;
  hash += hash << 10;
  return hash ^ (hash >> 6);
}

void finish(const Lane& lane) {
  uint32_t hash = lane.hash;
  for (const std::byte byte : lane.rest) hash = mix(hash, static_cast<uint32_t>(static_cast<int8_t>(byte)));
  hash += hash << 3;
  hash ^= hash >> 11;
  *lane.sum = hash + (hash << 15);
}

// Takes all lanes forward by whole words, until the shortest has less than one left.
void advance(std::span<Lane> lanes) {
  std::array<Bytes, lane_count> input;
  std::array<Words, vectors> hash{};
  size_t size = lanes[0].rest.size();
  for (size_t i = 0; i < lane_count; ++i) {
    const Lane& lane = lanes[std::min(i, lanes.size() - 1)];  // idle places repeat the last lane
    input[i] = lane.rest;
    hash[i / 4][i % 4] = lane.hash;
    size = std::min(size, lane.rest.size() / 4 * 4);
  }
  for (size_t at = 0; at < size; at += 4) {
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; ++v) {
      const auto word = [&](size_t i) { return load_unaligned<uint32_t>(input[4 * v + i], at); };
      const Words words{word(0), word(1), word(2), word(3)};
#pragma GCC unroll 4
      for (int shift = 24; shift >= 0; shift -= 8) {
        hash[v] = mix(hash[v], std::bit_cast<Words>(std::bit_cast<SignedWords>(words << shift) >> 24));
      }
    }
  }
  for (size_t i = 0; i < lanes.size(); ++i) {
    lanes[i].hash = hash[i / 4][i % 4];
    lanes[i].rest = lanes[i].rest.subspan(size);
  }
}

}  // namespace

void mdf_checksums(std::span<const Bytes> inputs, std::span<uint32_t> sums) {
  std::array<Lane, lane_count> lanes;
  size_t busy = 0;
  for (size_t next = 0;;) {
    for (; busy < lane_count && next < inputs.size(); ++next) lanes[busy++] = {inputs[next], 0, &sums[next]};
    if (busy <= 1) break;
    advance(std::span(lanes).first(busy));
    for (size_t i = busy; i-- > 0;) {
      if (lanes[i].rest.size() >= 4) continue;
      finish(lanes[i]);
      lanes[i] = lanes[--busy];
    }
  }
  if (busy == 1) finish(lanes[0]);
}

}  // namespace sluice
