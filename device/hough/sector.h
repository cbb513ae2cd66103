// What a sector's search keeps from one round to the next.
//
// A sector has its own record of the hits in use, so its result does not depend on which others are searched.
#pragma once

#include "device/common/claims.h"
#include "device/hough/point_index.h"

namespace sluice::hough {

// A track that may yet lose hits to a better one. Its hits follow it in memory.
struct Proposal {
  float score;
  int who;   // sets equal scores apart
  int size;  // 0 once it is kept or given up
  int lost;  // the hits that better tracks have taken

  // A point, with what it adds to the score.
  static constexpr int point_bits = 20;
  SLUICE_DEVICE static Int hit(Int point, Float gain) {
    return point | to_int(fma(gain, Float(8.F), Float(32.5F)), 0, 255) << point_bits;
  }
  SLUICE_DEVICE static int point_of(int hit) { return hit & ((1 << point_bits) - 1); }
  SLUICE_DEVICE static float gain_of(int hit) { return to_float((hit >> point_bits) - 32) / 8; }

  [[nodiscard]] SLUICE_DEVICE int* hits() { return reinterpret_cast<int*>(this + 1); }
};

class Sector {
 public:
  struct Head {
    uint64_t spent;  // the hits tried
    int proposals[2];
    int has_given_up, pivots;
  };

  // For an event of n hits, with room to align them.
  template <class Count>
  SLUICE_ANYWHERE static Count words_for(Count n, int sectors) {
    return words(n) * sectors + 2;
  }

  // The memory of an event's sectors need only be aligned to a word.
  SLUICE_DEVICE Sector(int* memory, int number, int hits, const Routes& routes)
      : first_(memory + (reinterpret_cast<uintptr_t>(memory) / sizeof(int) & 1) +
               ptrdiff_t{number} * words(hits)),
        hits_(hits),
        stride_(int{sizeof(Proposal) / sizeof(int)} + routes.most_hits()) {}

  [[nodiscard]] SLUICE_DEVICE Head& head() const { return *reinterpret_cast<Head*>(first_); }
  [[nodiscard]] SLUICE_DEVICE Claims<uint64_t> owners() const {
    return {reinterpret_cast<uint64_t*>(first_ + head_words)};
  }
  // By point.
  [[nodiscard]] SLUICE_DEVICE uint16_t* used() const {
    return reinterpret_cast<uint16_t*>(owners().best + hits_);
  }
  // Of the present round.
  [[nodiscard]] SLUICE_DEVICE int* pivots() const { return first_ + (head_words + 3 * hits_ + spare); }

  // Each round has one of two lists, and hands what it leaves undecided to the other.
  [[nodiscard]] SLUICE_DEVICE int room() const { return pool_words() / stride_; }
  [[nodiscard]] SLUICE_DEVICE int& proposals(int round) const { return head().proposals[round & 1]; }
  [[nodiscard]] SLUICE_DEVICE Proposal& proposal(int round, int i) const {
    const int place = head_words + 4 * hits_ + 2 * spare + (round & 1) * pool_words() + i * stride_;
    return *reinterpret_cast<Proposal*>(first_ + place);
  }

  // The event will be flagged, but only after the last round, so that devices that split it all agree.
  SLUICE_DEVICE void give_up() const { Block::atomic_store(head().has_given_up, 1); }
  [[nodiscard]] SLUICE_DEVICE bool has_given_up() const {
    return Block::atomic_load(head().has_given_up) != 0;
  }

 private:
  template <class Count>
  SLUICE_ANYWHERE static Count words(Count n) {
    return n * (2 + 1 + 1 + 2 * pool_words_per_hit) + (head_words + 2 * spare + 2 * spare_pool_words);
  }

  static constexpr int head_words = sizeof(Head) / sizeof(int), spare = widest_vector;
  static constexpr int pool_words_per_hit = 5, spare_pool_words = 1024;

  [[nodiscard]] SLUICE_DEVICE int pool_words() const { return pool_words_per_hit * hits_ + spare_pool_words; }

  int* first_;
  int hits_, stride_;
};

}  // namespace sluice::hough
