// Builds the decay that the sequence names from tracks and earlier decays, and keeps what passes its cuts.
#include "device/kalman/decay_fit.h"
#include "device/select/interpreter.h"

namespace sluice {

struct Combine {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = Interpreter::shared_bytes, .registers = 96};
  static constexpr int most = DecayCuts::most_daughters;
  static constexpr int at_a_time = 256;  // combinations

  struct Lists : Scratch {
    int rows;
    int* sizes = take(3 * most);  // of each daughter's lists: all that pass, and those of each conjugate
    int* chosen = take(3 * most * (rows + Lanes::width), 3 * most * (rows + widest_vector));
    int* passed = take(2 * (at_a_time + widest_vector));  // the first stage, and the second

    [[nodiscard]] SLUICE_DEVICE int* list(int number) const {
      return chosen + ptrdiff_t{number} * (rows + Lanes::width);
    }
  };

  Input<FittedTracks> tracks;
  Input<Vertices> primaries;
  Output<DecayCandidates> candidates;
  DecayCuts cuts;
  int max_combinations, max_candidates, min_count;

  void declare(Declaration& d) {
    d.input(tracks, "tracks");
    d.input(primaries, "vertices");
    d.made_from(tracks, primaries);
    d.parameter(max_combinations, "max_combinations", 200000, {1, 2e6},
                "An event is flagged if the daughters that pass their own cuts make more.");
    d.parameter(max_candidates, "max_candidates", 10000, {1, 1e6}, "An event with more is flagged.");
    d.parameter(min_count, "min_count", 1, {1, 1e9}, "With fewer candidates, none is kept.");
    d.candidates_or_output(candidates, {8, max_candidates});
    d.link(candidates, "vertex", "pv", primaries);
    d.decay_cuts(cuts, tracks, candidates,
                 {{13, "is_muon", "muons"}, {11, "energy_over_p > 0.7", "electrons"}});
    Interpreter::declare(d, cuts);
    Size rows = tracks.size;
    for (const DecayCuts::Daughter& daughter : cuts.daughters)
      rows.limit = std::max(rows.limit, cuts.sources[daughter.source].size.limit);
    d.scratch<Lists>(rows);
    d.scratch<int>(Size{at_a_time, max_candidates} + at_a_time);
  }

  [[nodiscard]] SLUICE_DEVICE DecayCandidates::View decays(const Block& block, int d) const {
    const Buffer& source = cuts.sources[cuts.daughters[d].source];
    const Range rows = block.rows(source);
    return {{block.memory(source), source.capacity, static_cast<size_t>(rows.begin)}, rows.size()};
  }
  [[nodiscard]] SLUICE_DEVICE bool is_track(int d) const { return cuts.daughters[d].source == 0; }
  [[nodiscard]] SLUICE_DEVICE const int* signs(const Block& block, int d) const {
    return is_track(d) ? block.read(tracks).charge : decays(block, d).sign;
  }

  // A row for each daughter. Not an array, which a GPU would keep in memory.
  struct Rows {
    Int first = -1, second = -1, third = -1, fourth = -1;

    SLUICE_DEVICE Int operator[](int d) const {
      return d == 0 ? first : d == 1 ? second : d == 2 ? third : fourth;
    }
    SLUICE_DEVICE void set(int d, Int row) {
      first = d == 0 ? row : first, second = d == 1 ? row : second;
      third = d == 2 ? row : third, fourth = d == 3 ? row : fourth;
    }
  };

  // Combinations are numbered by their places in the lists, the last daughter's running fastest. A float
  // holds those numbers exactly.
  [[nodiscard]] SLUICE_DEVICE Rows rows_of(const Lists& lists, Mask is_conjugate, Lanes at,
                                           Int number) const {
    Rows rows;
    SLUICE_SHORT_LOOP
    for (int d = cuts.daughter_count - 1; d >= 0; --d) {
      const Int list = choose(is_conjugate, 2 * most + d, most + d);
      const Int size = max(at.gather(lists.sizes, list), Int(1));
      const Int rest = to_int((to_float(number) + 0.5F) / to_float(size), 0, 4e6F);
      rows.set(d, at.gather(lists.chosen, list * (lists.rows + Lanes::width) + number - rest * size));
      number = rest;
    }
    return rows;
  }

  // Of like daughters the harder comes first, so that each set is tried once.
  [[nodiscard]] SLUICE_DEVICE Mask is_in_order(const Block& block, Lanes at, const Rows& rows) const {
    Mask holds = true;
    SLUICE_SHORT_LOOP
    for (int d = 1; d < cuts.daughter_count; ++d) {
      const int twin = cuts.daughters[d].twin;
      if (twin < 0) continue;
      const float* pt = is_track(d) ? block.read(tracks).pt : decays(block, d).pt;
      const Float own = at.gather(pt, rows[d]), other = at.gather(pt, rows[twin]);
      holds = holds && (other > own || (other == own && rows[twin] < rows[d]));
    }
    return holds;
  }

  // As far as that stage needs. It leaves the columns with the interpreter too.
  SLUICE_DEVICE DecayCandidates::Row<Float> make(const Block& block, const Interpreter& interpreter, Lanes at,
                                                 const Rows& rows, Mask is_conjugate, int stage) const {
    const auto body = [&](int d) {
      if (is_track(d)) return Body::of(at, block.read(tracks), rows[d], cuts.daughters[d].mass);
      const auto earlier = decays(block, d);
      return Body::of(at, earlier, rows[d], at.gather(earlier.mass, rows[d]));
    };
    DecayCandidates::Row<Float> made{};
    made.first = rows.first, made.second = rows.second, made.third = rows.third, made.fourth = rows.fourth;
    add_momenta(cuts.daughter_count, body, made);
    if (stage > DecayCuts::momenta) {
      relate_to_collision(at, fit_decay(cuts.daughter_count, body, made), block.read(primaries), made);
      made.sign = choose(is_conjugate, -1, ones(cuts.has_conjugate));
    }
    int column = 0;
    DecayCandidates::Row<Float>::for_each_field(
        [&](auto value) {
          if (const int place = cuts.value_of[column++]; place != 0) interpreter.set(place, value);
        },
        made);
    return made;
  }

  // Fills the lists, and says how many combinations the decay and its conjugate have. Past the limit it stops
  // counting.
  SLUICE_DEVICE void choose_daughters(Block& block, const Interpreter& interpreter, const Lists& lists,
                                      int& plain, int& conjugated) const {
    plain = 1, conjugated = ones(cuts.has_conjugate);
    SLUICE_SHORT_LOOP
    for (int d = 0; d < cuts.daughter_count && plain + conjugated > 0; ++d) {
      const DecayCuts::Daughter& daughter = cuts.daughters[d];
      const int* passing = lists.list(daughter.like);
      const int size = daughter.like < d
                           ? lists.sizes[daughter.like]
                           : block.select(
                                 block.rows(cuts.sources[daughter.source]).size(), lists.list(d),
                                 [&](Lanes at) {
                                   interpreter.set(0, at.index());
                                   return interpreter.run(daughter.program, at, at.valid());
                                 });
      if (block.thread() == 0) lists.sizes[d] = size;
      SLUICE_SHORT_LOOP
      for (int conjugate = 0; conjugate <= ones(cuts.has_conjugate); ++conjugate) {
        const int list = (1 + conjugate) * most + d, wrong = daughter.sign * (2 * conjugate - 1);
        const int* sign = signs(block, d);
        const int right = block.compact(
            size, [&](Lanes at) { return Mask(wrong == 0) || at.gather(sign, at.load(passing)) != wrong; },
            [&](Lanes at, const Keep& keep) { keep(lists.list(list), at.load(passing)); });
        if (block.thread() == 0) lists.sizes[list] = right;
        const int so_far = to_int(to_float(conjugate == 0 ? plain : conjugated) * to_float(right), 0, 4e6F);
        plain = conjugate == 0 ? so_far : plain, conjugated = conjugate == 0 ? conjugated : so_far;
      }
      block.sync();
    }
  }

  SLUICE_DEVICE void run(Block& block) const {
    int rows = 0;
    SLUICE_SHORT_LOOP
    for (int d = 0; d < cuts.daughter_count; ++d)
      rows = max(rows, block.rows(cuts.sources[cuts.daughters[d].source]).size());
    const Interpreter interpreter(block, cuts);
    const auto lists = block.scratch<Lists>(rows);
    if (block.failed()) return;
    int plain = 0, conjugated = 0;
    choose_daughters(block, interpreter, lists, plain, conjugated);
    const int all = plain + conjugated;
    if (all > max_combinations) return block.flag(Cause::too_many_combinations);
    if (all == 0) return;
    int* kept = block.global_scratch<int>(min(all, max_candidates) + at_a_time);
    if (block.failed()) return;

    // The conjugate's combinations follow the others.
    const auto rows_at = [&](Lanes at, Int number) {
      const Mask is_conjugate = number >= plain;
      return rows_of(lists, is_conjugate, at, number - choose(is_conjugate, plain, 0));
    };
    const int last_stage = cuts.network_width > 0 ? DecayCuts::scored : DecayCuts::vertex;
    int size = 0;
    SLUICE_SHORT_LOOP
    for (int first = 0; first < all && size <= max_candidates; first += at_a_time) {
      int left = block.compact(
          min(all - first, at_a_time),
          [&](Lanes at) {
            const Int number = at.index() + first;
            const Rows daughters = rows_at(at, number);
            const Mask holds = at.valid() && is_in_order(block, at, daughters);
            if (cuts.programs[DecayCuts::momenta].size() == 0 || !any(holds)) return holds;
            make(block, interpreter, at, daughters, false, DecayCuts::momenta);
            return interpreter.run(cuts.programs[DecayCuts::momenta], at, holds);
          },
          [&](Lanes at, const Keep& keep) { keep(lists.passed, at.index() + first); });
      const int* from = lists.passed;
      SLUICE_SHORT_LOOP
      for (int stage = DecayCuts::vertex; stage <= last_stage; ++stage) {
        int* to = stage == last_stage ? kept + size : lists.passed + at_a_time + widest_vector;
        left = block.compact(
            left,
            [&](Lanes at) {
              const Int number = at.load(from);
              make(block, interpreter, at, rows_at(at, number), number >= plain, stage);
              return interpreter.run(cuts.programs[stage], at, at.valid());
            },
            [&](Lanes at, const Keep& keep) { keep(to, at.load(from)); });
        from = to;
      }
      size += left;
    }
    if (size < min_count && size <= max_candidates) return;
    const auto out = block.reserve(candidates, size);
    if (block.failed()) return;
    block.for_lanes_once(size, [&](Lanes at) {
      const Int number = at.load(kept);
      auto made = make(block, interpreter, at, rows_at(at, number), number >= plain, last_stage);
      if (last_stage == DecayCuts::scored) {
        (void)interpreter.run(cuts.programs[last_stage], at, at.valid());
        made.score = interpreter.get(1);
      }
      at.store(out, made);
    });
  }
};

SLUICE_ALGORITHM(
    Combine, "combine",
    "Fits a decay of two to four bodies, and keeps those that pass cuts. It may also stand among "
    "the algorithms.");

}  // namespace sluice
