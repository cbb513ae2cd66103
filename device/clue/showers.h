// From the links between layer clusters to showers, by all the blocks of an event.
#pragma once

#include "device/clue/assignment.h"
#include "device/clue/collections.h"
#include "device/clue/readout.h"
#include "device/common/event_scan.h"
#include "stream/kernel.h"

namespace sluice::clue {

// An algorithm fills `links`, and has a `run` for any Step, which calls the one here.
struct ShowerSteps {
  struct Step {};
  struct CountSeeds : Step {};
  struct ReserveShowers : Step {};
  struct Number : Step {};
  struct Label : Step {};
  struct Weigh : Step {};
  struct Finish : Step {};

  // By row: the row that it follows, -1 for none, or `seed`. A seed's is later less its shower's number.
  static constexpr int seed = -2;
  Output<Integers> links;
  Output<Showers> showers;
  Output<Integers> seeds;    // by block
  Output<Integers> moments;  // by shower
  int blocks;                // of the launch

  void declare(Declaration& d, Size points) {
    d.output(showers, "showers", {points.typical / 4, points.limit});
    d.histogram(showers, {100, 0, 1000});
    d.auxiliary(links, "links", points);
    d.auxiliary(seeds, "seeds", Size{64, 1} * Launcher::most_blocks);
    d.auxiliary(moments, "moments", showers.size * sum_words);
    d.scratch(scratch_of<int>(run_length + widest_vector) * Launcher::most_blocks);
  }
  // These are the algorithm's member `showers`.
  template <class Algorithm>
  static void enqueue(Launcher& launcher, Algorithm algorithm, int parts) {
    algorithm.showers.blocks = parts;
    launcher.launch<CountSeeds>(algorithm, parts);
    launcher.launch<ReserveShowers>(algorithm);
    launcher.launch_each<Number, Label, Weigh>(algorithm, parts);
    launcher.launch<Finish>(algorithm, parts / 8 + 1);
  }
  SLUICE_DEVICE void reserve(Block& block, int points) const {
    block.reserve(links, points);
    block.reserve(seeds, Launcher::most_blocks);
  }

  using In = LayerClusters::View;
  using Points = Clue3dPoints::MutableView;

  SLUICE_DEVICE void run(Block& block, CountSeeds /*step*/, const In& /*in*/, const Points& points) const {
    const int* link = block.reopen(links).value;
    block.for_share(points.size, [&](int i) { points.isSeed[i] = ones(link[i] == seed); });
    EventScan{points.isSeed, points.size, block.reopen(seeds).value}.add_up(block);
  }

  SLUICE_DEVICE void run(Block& block, ReserveShowers /*step*/, const In& /*in*/,
                         const Points& /*points*/) const {
    const int n = block.reserve(showers, sum_of_first(block, blocks, block.reopen(seeds).value)).size;
    block.reserve(moments, n * sum_words);
  }

  // In the order of their seeds' rows.
  SLUICE_DEVICE void run(Block& block, Number /*step*/, const In& /*in*/, const Points& points) const {
    const auto out = block.reopen(showers);
    int* link = block.reopen(links).value;
    int* found = block.scratch<int>(run_length + widest_vector);
    if (block.failed()) return;
    const Range mine = block.share(points.size);
    int first = sum_of_first(block, block.part(), block.reopen(seeds).value);
    for (int begin = mine.begin; begin < mine.end; begin += run_length) {
      const int n = block.select(min(run_length, mine.end - begin), found,
                                 [&](Lanes at) { return at.load(points.isSeed + begin) != 0; });
      block.for_each(n, [&](int k) {
        const int c = out.clusterId[first + k] = first + k;
        out.seed[c] = begin + found[k];
        link[out.seed[c]] = seed - c;
        sums(block)[c] = {};
      });
      first += n;
    }
  }

  SLUICE_DEVICE void run(Block& block, Label /*step*/, const In& in, const Points& points) const {
    int* link = block.reopen(links).value;
    Sums* all = sums(block);
    block.for_share(points.size, [&](int i) {
      const int c = points.clusterId[i] = seed - ChainEnd::of(link, i).link;
      if (c >= 0) Block::atomic_max(all[c].largest, as_int(in.energy[i]));
    });
  }

  SLUICE_DEVICE void run(Block& block, Weigh /*step*/, const In& in, const Points& points) const {
    const int* seed_of = block.reopen(showers).seed;
    Sums* all = sums(block);
    block.for_share(points.size, [&](int i) {
      const int c = points.clusterId[i];
      if (c < 0) return;
      const auto offset = [&](const float* column) { return (column[i] - column[seed_of[c]]) / span; };
      all[c].moments.add(in.energy[i] / all[c].unit(), {offset(in.x), offset(in.y), offset(in.z)});
    });
  }

  SLUICE_DEVICE void run(Block& block, Finish /*step*/, const In& in, const Points& /*points*/) const {
    const auto out = block.reopen(showers);
    const Sums* all = sums(block);
    block.for_share(out.size, [&](int c) {
      const Moments<3>& sum = all[c].moments;
      out.energy[c] = sum.total() * all[c].unit();
      out.x[c] = in.x[out.seed[c]] + sum.mean(0) * span;
      out.y[c] = in.y[out.seed[c]] + sum.mean(1) * span;
      out.z[c] = in.z[out.seed[c]] + sum.mean(2) * span;
      out.points[c] = sum.points;
    });
  }

 private:
  struct Sums {
    Moments<3> moments;
    int largest;  // the bits of an energy

    [[nodiscard]] SLUICE_DEVICE float unit() const { return Moments<3>::unit(as_float(largest)); }
  };
  static constexpr int sum_words = sizeof(Sums) / sizeof(int), run_length = 1024;
  static constexpr float span = 2 * calorimeter::max_length;

  [[nodiscard]] SLUICE_DEVICE Sums* sums(const Block& block) const {
    return reinterpret_cast<Sums*>(block.reopen(moments).value);
  }
};

}  // namespace sluice::clue
