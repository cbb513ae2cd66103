// Grows paths from the outermost layer inwards, through every combination of clusters that a model allows.
//
// A block takes a wave of seeds through one layer at a time, so that threads or lanes do the same work side
// by side. Where a layer gives more paths than a wave holds, those are finished first and the search then
// goes on. So memory is fixed, and nothing is dropped.
#pragma once

#include "device/common/event_scan.h"
#include "device/its/index_table.h"
#include "stream/backend/workspace.h"

namespace sluice::its {

inline constexpr int wave = 128;
// With room for a vector's idle lanes.
template <class T>
using Column = T[wave + 16];

// The paths that have reached one layer, with the point that they have there.
template <int words>
struct Paths {
  Column<float> x, y, z, r;
  Column<float> state[words];  // the model's
  Column<int> view, seed;
  Column<int> parent;  // among those of the layer outside
  // The search of the next layer: its Window, of which `done` views of the first row are behind it.
  Column<int> first_bin, columns, row, rows, done;
  int size, unused[15];

  [[nodiscard]] SLUICE_DEVICE Point point(int p) const { return {x[p], y[p], z[p], r[p]}; }
  [[nodiscard]] SLUICE_DEVICE Points points(Lanes at) const {
    return {at.load(x), at.load(y), at.load(z), at.load(r)};
  }
  [[nodiscard]] SLUICE_DEVICE Points points(Lanes at, Int p) const {
    return {at.gather(x, p), at.gather(y, p), at.gather(z, p), at.gather(r, p)};
  }
};

// A model has `words` of state for each path, and three functions of the layer being searched. In that next
// to the outermost they get is_first, and a path has no state yet.
// - aim<is_first>(layer, at, paths) gives the Region to search. It may add to the state.
// - test<is_first>(layer, paths, p) gives a function of Lanes, which says whether those views may continue p.
// - extend<is_first>(layer, at, paths, step, state) decides on a step, and sets the first `carried` words.
// A model whose `may_skip` is true also has skip(layer, at, paths, state), which does that for a step that
// takes no cluster.
struct Step {
  Int parent, view, vertex;
  Points to;
};

// Which layers a search's paths have.
enum class Holes : uint8_t {
  none,
  inner,  // all but one of the five inner ones
  outer   // all but one of the two outer ones
};

template <class Model>
class PathSearch {
 public:
  using Layer = Paths<Model::words>;
  struct Layers {
    Layer of[layers];
  };
  using Memory = Workspace<Layers>;

 private:
  static constexpr int outermost = layers - 1;
  // Most seeds have one or two continuations, so these about fill a wave.
  static constexpr int min_seeds = wave / 2;

  // What all threads write to, which a GPU has in shared memory.
  struct Desk {
    Column<int> view, parent;   // steps that await the model's decision
    Column<int> vertex, tried;  // by seed
    int steps;
    int gave_up;
  };

 public:
  // `other_scratch` is what each block takes beside.
  static void declare(Declaration& d, Memory& memory, Size views, Size other_scratch = {}) {
    memory.declare(d, "paths",
                   {views.typical / min_seeds / 6 + 1,
                    std::min<int64_t>(views.limit / min_seeds + 1, blocks_per_event)});
    const Size each = scratch_of<Desk>(1) + other_scratch;
    d.scratch({each.typical, each.limit * blocks_per_event});
  }
  SLUICE_DEVICE static void reserve(Block& block, const Memory& memory, const IndexTable& index,
                                    Holes holes = Holes::none) {
    memory.reserve(block, min((seeds_of(index, holes).size() + min_seeds - 1) / min_seeds, blocks_per_event));
  }

  SLUICE_DEVICE static Range seeds_of(const IndexTable& index, Holes holes) {
    return {index.layer(holes == Holes::outer ? outermost - 1 : outermost).begin, index.layer(outermost).end};
  }
  // Waves fill better from many seeds.
  SLUICE_DEVICE static Range share(const Block& block, const IndexTable& index, Holes holes) {
    const Range all = seeds_of(index, holes), mine = block.bulk_share(all.size(), min_seeds);
    return {all.begin + mine.begin, all.begin + mine.end};
  }

  // Searches from the views of the outermost layer that pass is_seed(view). One thread at a time calls
  // found(view, clusters, paths, p) for each full path of a seed, with -1 for a hole, which returns what that
  // cost in views tried, and at last finish(view). The event is flagged if its `budget`, which may be null,
  // runs out.
  template <class IsSeed, class Found, class Finish>
  SLUICE_DEVICE static void run(Block& block, const Memory& memory, const IndexTable& index,
                                const Model& model, const Budget* budget, IsSeed is_seed, Found found,
                                Finish finish, Holes holes = Holes::none) {
    const Range mine = share(block, index, holes);
    if (mine.size() == 0) return;
    Desk* desk = block.scratch<Desk>(1);
    if (block.failed()) return;
    memory.use(block, [&](Layers& by_layer) {
      Layer* paths = by_layer.of;
      const PathSearch search(block, index, model, *desk, paths,
                              budget != nullptr ? budget->most_for_one() : max_tried, holes);
      for (int next = mine.begin; next < mine.end && !block.vote(budget != nullptr && budget->is_spent());) {
        const int seeds = search.sow(next, mine.end, is_seed);
        search.grow(seeds, found);
        block.for_each(seeds, [&](int s) {
          if (budget != nullptr) budget->pay(block, desk->tried[s]);
          finish(paths[search.top_].view[s]);
        });
      }
    });
  }

 private:
  SLUICE_DEVICE PathSearch(const Block& block, const IndexTable& index, const Model& model, Desk& desk,
                           Layer* paths, int most, Holes holes)
      : block_(block),
        index_(index),
        model_(model),
        desk_(desk),
        paths_(paths),
        most_(most),
        top_(holes == Holes::outer ? outermost - 1 : outermost),
        skips_(holes == Holes::inner) {}

  // Takes seeds from `next` on, until there are enough.
  template <class IsSeed>
  SLUICE_DEVICE int sow(int& next, int end, IsSeed is_seed) const {
    Layer& seeds = paths_[top_];
    block_.fill(&seeds.size, 1, 0);
    for (; next < end && block_.vote(seeds.size < min_seeds); next += min_seeds) {
      block_.for_each(min(min_seeds, end - next), [&](int i) {
        const int view = next + i;
        if (!is_seed(view)) return;
        const int s = Block::atomic_add(seeds.size, 1);
        seeds.x[s] = index_.views.x[view];
        seeds.y[s] = index_.views.y[view];
        seeds.z[s] = index_.views.z[view];
        seeds.r[s] = index_.views.r[view];
        seeds.view[s] = view;
        seeds.seed[s] = s;
        desk_.vertex[s] = index_.views.source[view] / index_.grid.clusters;
        desk_.tried[s] = 0;
      });
    }
    return seeds.size;
  }

  template <class Found>
  SLUICE_DEVICE void grow(int seeds, Found found) const {
    const int first = top_ - 1;
    block_.fill(&desk_.gave_up, 1, 0);
    aim<true>(first);
    int unfinished = 1 << first;  // a bit for each layer being searched
    int unskipped = 0;            // and for each that the paths have yet to try without
    while (unfinished != 0 && !block_.vote(desk_.gave_up != 0)) {
      const int layer = lowest_bit(unfinished);
      if ((unskipped >> layer & 1) != 0) {
        unskipped -= 1 << layer;
        if (skip(layer) == 0) continue;
      } else {
        if (layer == first ? search<true>(layer) : search<false>(layer)) unfinished -= 1 << layer;
        if ((layer == first ? extend<true>(layer) : extend<false>(layer)) == 0) continue;
      }
      if (layer == 0) {
        report(seeds, found);
      } else {
        aim<false>(layer - 1);
        unfinished += 1 << (layer - 1);
        unskipped += ones(Model::may_skip && skips_) << (layer - 1);
      }
    }
  }

  template <bool is_first>
  SLUICE_DEVICE void aim(int layer) const {
    Layer& from = paths_[layer + 1];
    block_.for_lanes(from.size, [&](Lanes at) {
      const Region<Float> region = model_.template aim<is_first>(layer, at, from);
      const Window<Int> window = index_.grid.window(layer, at.gather(desk_.vertex, at.load(from.seed)),
                                                    at.load(from.x), at.load(from.y), region);
      at.store(from.first_bin, window.first_bin);
      at.store(from.columns, window.columns);
      at.store(from.row, window.row);
      at.store(from.rows, window.rows);
      at.store(from.done, Int(0));
    });
  }

  [[nodiscard]] SLUICE_DEVICE OpenList steps() const { return {desk_.steps, wave}; }

  // Lists steps into the layer until the desk is full. Returns whether it came to the end.
  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE bool search(int layer) const {
    Layer& from = paths_[layer + 1];
    block_.fill(&desk_.steps, 1, 0);
    bool is_left = false;
    block_.for_each(from.size, [&](int p) {
      int& tried = desk_.tried[from.seed[p]];
      if (from.rows[p] == 0) return;
      if (Block::atomic_load(tried) > most_) return Block::atomic_store(desk_.gave_up, 1);
      if (steps().is_full() || !walk(from, p, tried, model_.template test<is_first>(layer, from, p)))
        is_left = true;
    });
    return !block_.vote(is_left);
  }

  template <class Test>
  SLUICE_DEVICE bool walk(Layer& from, int p, int& tried, Test test) const {
    for (int rows = from.rows[p], row = from.row[p], done = from.done[p]; rows > 0; --rows, done = 0) {
      const int bin = from.first_bin[p] + row * index_.grid.columns;
      const int begin = index_.first[bin], end = index_.first[bin + from.columns[p]];
      const bool is_whole = for_window_while(begin + done, end, [&](Lanes at) {
        const bool has_room = steps().add(at, test(at), [&](const Keep& keep) {
          keep(desk_.view, at.index());
          keep.all(desk_.parent, p);
        });
        if (has_room) return true;
        from.rows[p] = rows;
        from.row[p] = row;
        from.done[p] = at.first() - begin;
        return false;
      });
      if (!is_whole) return false;
      Block::atomic_add(tried, end - begin + 1);
      row = row + 1 == index_.grid.rows ? 0 : row + 1;
    }
    from.rows[p] = 0;
    return true;
  }

  // Makes paths of the steps that the model accepts, and returns how many.
  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE int extend(int layer) const {
    const Layer& from = paths_[layer + 1];
    return make_paths(layer, min(desk_.steps, wave), [&](Lanes at, Step& step, Float* state) {
      step.parent = at.load(desk_.parent);
      step.view = at.load(desk_.view);
      step.vertex = at.gather(desk_.vertex, at.gather(from.seed, step.parent));
      step.to = index_.points(at, step.view);
      return model_.template extend<is_first>(layer, at, from, step, state);
    });
  }

  // The same for paths that stay at their last point.
  [[nodiscard]] SLUICE_DEVICE int skip(int layer) const {
    if constexpr (Model::may_skip) {
      const Layer& from = paths_[layer + 1];
      return make_paths(layer, from.size, [&](Lanes at, Step& step, Float* state) {
        step = {at.index(), -1, 0, from.points(at)};
        return model_.skip(layer, at, from, state);
      });
    } else {
      return 0;
    }
  }

  template <class Decide>
  [[nodiscard]] SLUICE_DEVICE int make_paths(int layer, int steps, Decide decide) const {
    Layer& to = paths_[layer];
    Step step;
    Float state[Model::carried];
    const int size = block_.compact(
        steps, [&](Lanes at) { return decide(at, step, state); },
        [&](Lanes at, const Keep& keep) {
          keep(to.x, step.to.x);
          keep(to.y, step.to.y);
          keep(to.z, step.to.z);
          keep(to.r, step.to.r);
          keep(to.view, step.view);
          keep(to.seed, at.gather(paths_[layer + 1].seed, step.parent));
          keep(to.parent, step.parent);
          for (int word = 0; word < Model::carried; ++word) keep(to.state[word], state[word]);
        });
    block_.fill(&to.size, 1, size);
    return size;
  }

  template <class Found>
  SLUICE_DEVICE void report(int seeds, Found found) const {
    const Layer& ends = paths_[0];
    const auto hand_over = [&](int p) {
      const int first_source = desk_.vertex[ends.seed[p]] * index_.grid.clusters;
      int clusters[layers];
      for (int l = 0, row = p; l < layers; ++l) {
        const int view = l <= top_ ? paths_[l].view[row] : -1;
        clusters[l] = view < 0 ? -1 : index_.views.source[view] - first_source;
        if (l < top_) row = paths_[l].parent[row];
      }
      const int seed = paths_[top_].view[ends.seed[p]];
      if (top_ < outermost && seed >= index_.layer(outermost).begin)
        clusters[outermost] = clusters[outermost - 1], clusters[outermost - 1] = -1;
      desk_.tried[ends.seed[p]] += found(seed, clusters, ends, p);
    };
    block_.for_each_by_owner(ends.size, seeds, [&](int p) { return ends.seed[p]; }, hand_over);
  }

  const Block& block_;
  const IndexTable& index_;
  const Model& model_;
  Desk& desk_;
  Layer* paths_;  // by layer
  int most_;      // a seed that tries more flags the event, so its wave is given up
  int top_;       // the paths that the seeds are
  bool skips_;
};

}  // namespace sluice::its
