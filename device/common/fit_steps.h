// The three launches that fit an event's tracks. Few tracks need the smoother, so those are listed apart.
#pragma once

#include "device/common/helix_fit.h"
#include "stream/kernel.h"

namespace sluice {

// An algorithm has a `run` for Fit and one for Smooth, and calls the functions of the same names. Each track
// has an `outlier` column, and stops_of(Lanes, track) gives its stops, as HelixFit wants them.
struct FitSteps {
  struct Fit {
    static constexpr LaunchShape shape{.threads = 64, .shared_bytes = 0};
  };
  struct Smooth {
    static constexpr LaunchShape shape{.threads = 64, .shared_bytes = 4 << 10, .registers = 255};
  };

  float mass, energy_loss, max_hit_chi2;
  bool is_again;  // of the launch

  void declare(Declaration& d) {
    d.parameter(mass, "mass", 139.57, {0, 1e4}, "MeV", "Every particle is taken to have this mass.");
    d.parameter(energy_loss, "energy_loss", 50, {0, 1000}, "MeV",
                "Lost in a radiation length, at the speed of light.");
    d.parameter(max_hit_chi2, "max_hit_chi2", 25, {0, 1e9}, "",
                "The fit leaves out its worst hit if the others put that farther off.");
  }
  static void declare_scratch(Declaration& d, Size tracks, Size stops) {
    const Size each = scratch_of<int>(run + widest_vector) + scratch_of<float>(stops * words_per_stop);
    d.scratch({each.typical * std::min<int64_t>(tracks.typical / (run / 2) + 1, smoothing_blocks),
               each.limit * smoothing_blocks});
  }

  // These are the algorithm's member `fit`.
  template <class Algorithm>
  static void enqueue(Launcher& launcher, Algorithm algorithm, int blocks) {
    algorithm.fit.is_again = false;
    launcher.launch<Fit>(algorithm, blocks);
    launcher.launch<Smooth>(algorithm, std::min(blocks, smoothing_blocks));
    algorithm.fit.is_again = true;
    launcher.launch<Fit>(algorithm, blocks);
  }

  // write(Lanes, HelixFit&) takes a fit to where it is wanted, and writes it.
  template <class StopsOf, class Write>
  SLUICE_DEVICE void fit(const Block& block, const HelixModel& model, int tracks, int* outlier,
                         StopsOf stops_of, Write write) const {
    const Range mine = block.bulk_share(tracks, Fit::shape.threads);
    block.for_lanes_once(mine.size(), [&](Lanes own) {
      const Lanes at = own.moved_by(mine.begin);
      const Int left_out = is_again ? at.load(outlier) : Int(-1);
      // Lanes without an outlier repeat the same sums, so no track depends on its neighbours.
      if (is_again && !any(at.valid() && left_out >= 0)) return;
      const auto stops = stops_of(at, choose(at.valid(), at.index(), Int(at.first())));
      HelixFit helix(stops, model);
      helix.filter(left_out);
      const Mask is_suspect = helix.may_have_outlier(max_hit_chi2);
      write(at, helix, left_out);
      at.store(outlier,
               choose(helix.is_sound(), is_again ? left_out : choose(is_suspect, suspect, -1), Int(-1)));
    });
  }

  template <class StopsOf>
  SLUICE_DEVICE void smooth(Block& block, const HelixModel& model, int tracks, int* outlier, int most_stops,
                            StopsOf stops_of) const {
    const Range mine = block.bulk_share(tracks, run / 2);
    if (mine.size() == 0) return;
    int* suspects = block.scratch<int>(run + widest_vector);
    float* states = block.global_scratch<float>(most_stops * words_per_stop);
    if (block.failed()) return;
    for (int first = mine.begin; first < mine.end; first += run) {
      const int n = block.select(min(run, mine.end - first), suspects,
                                 [&](Lanes at) { return at.load(outlier + first) == suspect; });
      block.for_lanes_once(n, [&](Lanes at) {
        const Int track = at.load(suspects) + first;
        const auto stops = stops_of(at, choose(at.valid(), track, Int(suspects[0] + first)));
        const Int worst =
            HelixFit(stops, model)
                .find_outlier(max_hit_chi2, Lanes::full(0), states + block.first_lane(), block.lanes());
        for_valid_lanes(at, [&](int /*lane*/, int row, int stop) { outlier[row] = stop; }, track, worst);
      });
    }
  }

 private:
  static constexpr int suspect = -2, run = 768, smoothing_blocks = 32;
  static constexpr int words_per_stop = 20 * Smooth::shape.threads;
};

}  // namespace sluice
