// The tracks that one device's sectors have found, as one array of words that another device can read.
#pragma once

#include "device/hough/sector.h"

namespace sluice::hough {

// In an order that is left to chance. Word is int or const int.
template <class Word>
struct FoundTracks {
  struct Head {
    int tracks, hits;
    int has_given_up;
  };
  // Its owner is the row of the hit that puts it into its sector. No other track has the same.
  struct Track {
    int owner, sector, first, size;
  };
  static constexpr int least_hits = 3;

  Word* words;
  int event_hits;

  // Only tracks of many sectors that share their hits could need more.
  template <class Count>
  SLUICE_ANYWHERE static Count words_for(Count hits) {
    return (hits / least_hits + 1) * 4 + hits * 2 + 3;
  }

  [[nodiscard]] SLUICE_DEVICE auto& head() const { return *as<Head>(0); }
  [[nodiscard]] SLUICE_DEVICE auto* tracks() const { return as<Track>(3); }
  // Of the BarrelHits, from the inside out.
  [[nodiscard]] SLUICE_DEVICE Word* rows() const { return as<int>(3 + (event_hits / least_hits + 1) * 4); }

  // Any thread may offer a proposal that its sector has kept. It is added if it belongs there.
  SLUICE_DEVICE void offer(const PointIndex& index, Proposal& proposal, int sector, int sectors) const {
    const auto& points = index.points;
    const auto point = [&](int h) { return Proposal::point_of(proposal.hits()[h]); };
    const auto off_main = [&](int p) { return abs(points.r[p] - index.layout.routes.main_radius); };
    int owner = point(0);
    for (int h = 1; h < proposal.size; ++h) {
      const int p = point(h);
      if (off_main(p) < off_main(owner) ||
          (off_main(p) == off_main(owner) && points.row[p] < points.row[owner]))
        owner = p;
    }
    if (Key::turn(points.key[owner]) * sectors / Key::full_turn != sector) return;

    const int place = Block::atomic_add(head().tracks, 1),
              first = Block::atomic_add(head().hits, proposal.size);
    if (place > event_hits / least_hits || first + proposal.size > 2 * event_hits)
      return Block::atomic_store(head().has_given_up, 1);
    tracks()[place] = {points.row[owner], sector, first, proposal.size};
    int* sorted = rows() + first;
    for (int h = 0; h < proposal.size; ++h) {
      const int p = point(proposal.size - 1 - h);
      int to = h;
      for (; to > 0 && is_before(index, p, sorted[to - 1]); --to) sorted[to] = sorted[to - 1];
      sorted[to] = p;
    }
    for (int h = 0; h < proposal.size; ++h) sorted[h] = points.row[sorted[h]];
  }

 private:
  template <class T>
  [[nodiscard]] SLUICE_DEVICE auto* as(int word) const {
    return reinterpret_cast<std::conditional_t<std::is_const_v<Word>, const T, T>*>(words + word);
  }

  SLUICE_DEVICE static bool is_before(const PointIndex& index, int a, int b) {
    const auto& points = index.points;
    const int on = Key::surface(points.key[a]), other = Key::surface(points.key[b]);
    if (on != other) return index.layout.routes.order[on] < index.layout.routes.order[other];
    const bool is_disc =
        !index.layout.is_telescope() && index.layout.tracker.surfaces[on].shape != Surface::cylinder;
    return is_disc ? abs(points.z[a]) < abs(points.z[b]) : points.r[a] < points.r[b];
  }
};

}  // namespace sluice::hough
