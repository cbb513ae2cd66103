// Grows paths from the outermost layer inwards, through every combination of clusters that a model allows.
//
// Each layer has a queue of the paths that have reached it. A block takes a wave of them one layer further,
// so that its lanes do the same work side by side. The innermost full wave goes first, so no queue ever holds
// two, and memory is fixed.
#pragma once

#include "device/common/event_scan.h"
#include "device/its/index_table.h"
#include "stream/backend/lane_windows.h"
#include "stream/backend/workspace.h"
#include "stream/kernel.h"

namespace sluice::its {

inline constexpr int wave_bits = 6, wave = 1 << wave_bits;
// With room for a vector's idle lanes.
template <class T>
using Column = T[2 * wave + widest_vector];

// The paths that have reached one layer, with the point that they have there.
template <int words>
struct Paths {
  // Room for a step to so many views from every path of a wave, and for nearly a wave of earlier ones.
  static constexpr int piece_views = 16, most_steps = (piece_views + 1) * wave;

  Column<float> x, y, z, r;
  Column<float> state[words];  // the model's
  Column<int> vertex;
  Column<int> views[layers];  // of this layer and those outside it, with -1 for a hole
  int steps[most_steps +
            widest_vector];  // that the last wave may take: a view, and in the low bits a path of the wave

  [[nodiscard]] SLUICE_DEVICE Point point(int p) const { return {x[p], y[p], z[p], r[p]}; }
  [[nodiscard]] SLUICE_DEVICE Points points(Lanes at) const {
    return {at.load(x), at.load(y), at.load(z), at.load(r)};
  }
  [[nodiscard]] SLUICE_DEVICE Points points(Lanes at, Int p) const {
    return {at.gather(x, p), at.gather(y, p), at.gather(z, p), at.gather(r, p)};
  }
};

// A model has `words` of state for each path, and these functions of the layer being searched. In that next
// to the outermost they get is_first, and a path has no state yet.
// - aim<is_first>(layer, at, paths) gives the Region to search. It may add to the state.
// - test<is_first>(layer, paths, p, at) says whether those views may continue path p.
// - is_free(vertex, view) says whether any path may have that view.
// - extend<is_first>(layer, at, paths, step, state) decides on a step, and sets the first `carried` words.
// A model whose `may_skip` is true also has skip(layer, at, paths, state), which does that for a step that
// takes no cluster.
struct Step {
  Int parent, view;
  Points to;
};

// Which layers a search's paths have.
enum class Holes : uint8_t {
  none,
  inner,  // all but one of the five inner ones
  outer   // all but one of the two outer ones
};

// A path through all layers.
struct Road {
  int seed;  // its outermost view
  int clusters[layers];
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
  // With fewer in a block, most of its waves would be the last ones, which are not full.
  static constexpr int min_seeds = 4 * wave;

  // A wave with more steps than there is room for is searched again in pieces. A piece has the next few
  // views, from `offset` on, in one row of each path's window.
  struct Piece {
    int row = -1, offset = 0;

    [[nodiscard]] SLUICE_DEVICE bool exists() const { return row >= 0; }
  };
  struct Queue {
    int size = 0;
    int steps = 0;  // that the wave, which is its last paths, has yet to take
    Piece next;     // after those

    [[nodiscard]] SLUICE_DEVICE Range last_wave() const { return {max(size - wave, 0), size}; }
    [[nodiscard]] SLUICE_DEVICE bool has_begun() const { return steps > 0 || next.exists(); }
  };
  // What a GPU has in shared memory.
  struct Desk {
    Queue queues[layers];
    int listed;
    int first_bin[wave + widest_vector], columns[wave + widest_vector], row[wave + widest_vector],
        rows[wave + widest_vector];  // a wave's windows
  };

 public:
  // `other_scratch` is what each block takes beside.
  static void declare(Declaration& d, Memory& memory, Size views, Size other_scratch = {}) {
    // A batch may hold many small events in place of one large.
    memory.declare(
        d, "paths",
        {views.typical / 384 + 1, std::min<int64_t>(views.limit / min_seeds + 1, Launcher::most_blocks)});
    const Size each = scratch_of<Desk>(1) + other_scratch;
    d.scratch({each.typical, each.limit * Launcher::most_blocks});
  }
  SLUICE_DEVICE static void reserve(Block& block, const Memory& memory, const IndexTable& index,
                                    Holes holes = Holes::none) {
    memory.reserve(block,
                   min((seeds_of(index, holes).size() + min_seeds - 1) / min_seeds, Launcher::most_blocks));
  }

  SLUICE_DEVICE static Range seeds_of(const IndexTable& index, Holes holes) {
    return {index.layer(holes == Holes::outer ? outermost - 1 : outermost).begin, index.layer(outermost).end};
  }
  SLUICE_DEVICE static Range share(const Block& block, const IndexTable& index, Holes holes) {
    const Range all = seeds_of(index, holes), mine = block.bulk_share(all.size(), min_seeds);
    return {all.begin + mine.begin, all.begin + mine.end};
  }

  // Searches from those views of this block's share that pass is_seed(view). For each full path p it calls
  // found(Road, paths, p), never for two of one seed at once, which returns what that cost in views tried.
  // Ask block.failed() afterwards.
  template <class IsSeed, class Found>
  SLUICE_DEVICE static void run(Block& block, const Memory& memory, const IndexTable& index,
                                const Model& model, const Purse& purse, IsSeed is_seed, Found found,
                                Holes holes = Holes::none) {
    const Range mine = share(block, index, holes);
    if (mine.size() == 0) return;
    Desk* desk = block.scratch<Desk>(1);
    if (block.failed()) return;
    memory.use(block, [&](Layers& by_layer) {
      PathSearch(block, index, model, purse, *desk, by_layer.of, holes).grow(mine, is_seed, found);
    });
  }

 private:
  SLUICE_DEVICE PathSearch(Block& block, const IndexTable& index, const Model& model, const Purse& purse,
                           Desk& desk, Layer* paths, Holes holes)
      : block_(block),
        index_(index),
        model_(model),
        purse_(purse),
        desk_(desk),
        paths_(paths),
        top_(holes == Holes::outer ? outermost - 1 : outermost),
        skips_(holes == Holes::inner) {}

  template <class IsSeed, class Found>
  SLUICE_DEVICE void grow(Range seeds, IsSeed is_seed, Found found) const {
    block_.fill(desk_.queues, layers, {});
    for (bool goes_on = true; goes_on;) {
      const int layer = next_layer(seeds.size() > 0);
      if (layer < 0) break;
      if (layer > top_) {
        sow(seeds, is_seed);
      } else if (layer == 0) {
        goes_on = report(found);
      } else if (desk_.queues[layer].steps > 0) {
        layer == top_ ? take_steps<true>(layer) : take_steps<false>(layer);
      } else {
        goes_on = layer == top_ ? open_wave<true>(layer) : open_wave<false>(layer);
      }
    }
  }

  // The innermost with a wave that is begun or full. Failing that it is one past the top, for more seeds, and
  // at last the outermost with any paths. Without those it is -1.
  [[nodiscard]] SLUICE_DEVICE int next_layer(bool has_seeds) const {
    int last = -1;
    SLUICE_SHORT_LOOP
    for (int layer = 0; layer <= top_; ++layer) {
      const auto& queue = desk_.queues[layer];
      if (queue.has_begun() || queue.size >= wave) return layer;
      last = queue.size > 0 ? layer : last;
    }
    return has_seeds ? top_ + 1 : last;
  }

  // Takes seeds off the range until they fill a wave.
  template <class IsSeed>
  SLUICE_DEVICE void sow(Range& seeds, IsSeed is_seed) const {
    Layer& to = paths_[top_];
    int& size = desk_.queues[top_].size;
    while (seeds.size() > 0 && block_.vote(size < wave)) {
      block_.for_each(min(wave, seeds.size()), [&](int i) {
        const int view = seeds.begin + i;
        if (!is_seed(view)) return;
        const int p = Block::atomic_add(size, 1);
        to.x[p] = index_.views.x[view];
        to.y[p] = index_.views.y[view];
        to.z[p] = index_.views.z[view];
        to.r[p] = index_.views.r[view];
        to.vertex[p] = index_.vertex_of(view);
        to.views[top_][p] = view;
      });
      seeds.begin = min(seeds.begin + wave, seeds.end);
    }
  }

  // Lists steps of a queue's last paths into the layer inside. Returns false if the event is flagged.
  template <bool is_first>
  [[nodiscard]] SLUICE_DEVICE bool open_wave(int layer) const {
    Queue queue = desk_.queues[layer];
    const bool is_new = !queue.has_begun();
    Piece& piece = queue.next;
    aim<is_first>(layer, queue.last_wave());
    block_.fill(&desk_.listed, 1, 0);
    do {
      const Searched done = list_steps<is_first>(layer, queue.last_wave(), piece);
      if (piece.exists()) {
        piece = block_.vote(done.has_more_views)  ? Piece{piece.row, piece.offset + Layer::piece_views}
                : block_.vote(done.has_more_rows) ? Piece{piece.row + 1, 0}
                                                  : Piece{};
      } else if (!purse_.pay(block_, done.views)) {
        return false;
      } else if (block_.vote(desk_.listed > Layer::most_steps)) {
        piece = {0, 0};
        block_.fill(&desk_.listed, 1, 0);
      }
    } while (piece.exists() && block_.vote(desk_.listed < wave));
    if constexpr (Model::may_skip && !is_first) {
      if (skips_ && is_new) skip(layer, queue.last_wave());
    }
    queue.steps = desk_.listed;
    update(layer, queue);
    return true;
  }

  // A wave leaves its queue with its last step.
  SLUICE_DEVICE void update(int layer, Queue queue) const {
    if (!queue.has_begun()) queue.size = queue.last_wave().begin;
    block_.fill(desk_.queues + layer, 1, queue);
  }

  template <bool is_first>
  SLUICE_DEVICE void aim(int layer, Range some) const {
    Layer& from = paths_[layer];
    block_.for_lanes_once(some.size(), [&](Lanes own) {
      const Lanes at = own.moved_by(some.begin);
      const Region<Float> region = model_.template aim<is_first>(layer - 1, at, from);
      const Window<Int> window =
          index_.grid.window(layer - 1, at.load(from.vertex), at.load(from.x), at.load(from.y), region);
      own.store(desk_.first_bin, window.first_bin);
      own.store(desk_.columns, window.columns);
      own.store(desk_.row, window.row);
      own.store(desk_.rows, window.rows);
    });
  }

  // Of one thread's paths.
  struct Searched {
    int views;
    bool has_more_views, has_more_rows;  // after the piece
  };
  // Searches the piece, or without one all of the windows. It counts all steps, and keeps those that have
  // room.
  template <bool is_first>
  [[nodiscard]] SLUICE_SEARCH Searched list_steps(int layer, Range some, Piece piece) const {
    Layer& from = paths_[layer];
    const SubGroup group = block_.sub_group();
    int first = block_.first_lane() - block_.lanes();
    Window<Int> left{0, 0, 0, 0};
    Int tried = 0;
    Mask has_more_views = false, has_more_rows = false;
    // The lanes' windows give a row each, until all are done and the lanes take the next paths.
    const auto next = [&](LaneWindows& run) {
      if (!group.has_any(left.rows > 0)) {
        first += block_.lanes();
        if (first - group.lane() >= some.size()) return false;
        const Lanes at(min(first, some.size() - 1), some.size());
        left = {at.load(desk_.first_bin), at.load(desk_.columns), at.load(desk_.row),
                unless(first >= some.size(), at.load(desk_.rows))};
        if (piece.exists()) {
          has_more_rows = has_more_rows || left.rows > piece.row + 1;
          left.rows = ones(left.rows > piece.row);
          left.row = left.row + piece.row - unless(left.row + piece.row < index_.grid.rows, index_.grid.rows);
        }
      }
      const Mask is_done = left.rows < 1;
      const Int bin = left.first_bin + left.row * index_.grid.columns;
      run = {Lanes::full(0).gather(index_.first, unless(is_done, bin)),
             Lanes::full(0).gather(index_.first, unless(is_done, bin + left.columns)), first};
      if (piece.exists()) {
        run.begin = min(run.begin + piece.offset, run.end);
        has_more_views = has_more_views || run.end > run.begin + int{Layer::piece_views};
        run.end = min(run.begin + int{Layer::piece_views}, run.end);
      }
      tried = tried + unless(is_done, run.end - run.begin + 1);
      left.row = unless(left.row + 1 == index_.grid.rows, left.row + 1);
      left.rows = left.rows - 1;
      return true;
    };
    search_windows<Taker::any_thread>(
        group, next, [](int /*p*/, Lanes /*at*/) { return 0; },
        [&](int p, Lanes at, int /*measured*/) {
          return Verdict{model_.template test<is_first>(layer - 1, from, some.begin + p, at), 0};
        },
        [&](int p, int view, int /*value*/) {
          const bool is_free = model_.is_free(from.vertex[some.begin + p], view);
          // One thread writes over a step that did not count, which spares it a branch.
          if (!is_free && !Block::is_serial) return;
          const int step = Block::atomic_add(desk_.listed, ones(is_free));
          if (step < Layer::most_steps) from.steps[step] = view << wave_bits | p;
        });
    block_.sync();
    return {total(tried), any(has_more_views), any(has_more_rows)};
  }

  // Makes paths of those of the last steps that the model accepts.
  template <bool is_first>
  SLUICE_DEVICE void take_steps(int layer) const {
    const Layer& from = paths_[layer];
    Queue queue = desk_.queues[layer];
    const int left = max(queue.steps - wave, 0);
    add_paths(layer, queue.steps - left, [&](Lanes at, Step& step, Float* state) {
      const Int both = at.load(from.steps + left);
      step.parent = (both & (wave - 1)) + queue.last_wave().begin;
      step.view = both >> wave_bits & ((1 << (32 - wave_bits)) - 1);
      step.to = index_.points(at, step.view);
      return model_.template extend<is_first>(layer - 1, at, from, step, state);
    });
    queue.steps = left;
    update(layer, queue);
  }

  // The same for paths that stay at their last point.
  SLUICE_DEVICE void skip(int layer, Range some) const {
    const Layer& from = paths_[layer];
    add_paths(layer, some.size(), [&](Lanes own, Step& step, Float* state) {
      const Lanes at = own.moved_by(some.begin);
      step = {at.index(), -1, from.points(at)};
      return model_.skip(layer - 1, at, from, state);
    });
  }

  // To the queue inside `layer`.
  template <class Decide>
  SLUICE_DEVICE void add_paths(int layer, int steps, Decide decide) const {
    const Layer& from = paths_[layer];
    Layer& to = paths_[layer - 1];
    const int had = desk_.queues[layer - 1].size;
    Step step;
    Float state[Model::carried];
    const int added = block_.compact(
        steps, [&](Lanes at) { return decide(at, step, state); },
        [&](Lanes at, const Keep& keep) {
          keep(to.x + had, step.to.x);
          keep(to.y + had, step.to.y);
          keep(to.z + had, step.to.z);
          keep(to.r + had, step.to.r);
          for (int word = 0; word < Model::carried; ++word) keep(to.state[word] + had, state[word]);
          keep(to.vertex + had, at.gather(from.vertex, step.parent));
          keep(to.views[layer - 1] + had, step.view);
          SLUICE_SHORT_LOOP
          for (int l = layer; l <= top_; ++l) keep(to.views[l] + had, at.gather(from.views[l], step.parent));
        });
    block_.fill(&desk_.queues[layer - 1].size, 1, had + added);
  }

  // Empties the innermost queue. Returns false if the event is flagged.
  template <class Found>
  [[nodiscard]] SLUICE_DEVICE bool report(Found found) const {
    const Layer& ends = paths_[0];
    int tried = 0;
    block_.for_each_by_owner(
        desk_.queues[0].size, [&](int p) { return ends.views[top_][p]; },
        [&](int p) {
          Road road{ends.views[top_][p], {}};
          const int first_source = ends.vertex[p] * index_.grid.clusters;
          for (int l = 0; l < layers; ++l) {
            const int view = l <= top_ ? ends.views[l][p] : -1;
            road.clusters[l] = view < 0 ? -1 : index_.views.source[view] - first_source;
          }
          if (top_ < outermost && road.seed >= index_.layer(outermost).begin)
            road.clusters[outermost] = road.clusters[outermost - 1], road.clusters[outermost - 1] = -1;
          tried += found(road, ends, p);
        });
    update(0, {});
    return purse_.pay(block_, tried);
  }

  Block& block_;
  const IndexTable& index_;
  const Model& model_;
  const Purse& purse_;
  Desk& desk_;
  Layer* paths_;  // by layer
  int top_;       // the layer whose queue has the seeds
  bool skips_;
};

}  // namespace sluice::its
