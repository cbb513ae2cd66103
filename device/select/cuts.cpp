// The line that needs no compiler.
#include "device/select/interpreter.h"

namespace sluice {

SLUICE_COLLECTION(CutCandidates, "cut_candidates", (int32_t, row, "", "A row that passes the cuts."),
                  (float, value, "",
                   "Its value in the first column that is cut on. The row's columns follow."));

struct CutLine {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = Interpreter::shared_bytes, .registers = 72};

  static constexpr int own_columns = CutCandidates::layout.column_count;

  RowCuts cuts;
  Output<CutCandidates> candidates;
  int min_count;

  void declare(Declaration& d) {
    d.row_cuts(cuts, candidates, CutCandidates::layout);
    d.parameter(min_count, "min_count", 1, {1, 1e9}, "The line fires if so many pass.");
    Interpreter::declare(d, cuts);
    d.scratch<int>(cuts.sources[0].size);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const Buffer& source = cuts.sources[0];
    const Range rows = block.rows(source);
    const Interpreter interpreter(block, cuts);
    int* chosen = block.scratch<int>(rows.size());
    if (block.failed()) return;
    const int passed = block.select(rows.size(), chosen, [&](Lanes at) {
      interpreter.set(0, at.index());
      return interpreter.run(cuts.program, at, at.valid());
    });
    if (passed < min_count) return;
    const auto out = block.reserve(candidates, passed);
    if (block.failed()) return;
    block.for_lanes_once(passed, [&](Lanes at) {
      const Int row = at.load(chosen);
      interpreter.set(0, row);
      (void)interpreter.run(cuts.value, at, at.valid());
      at.store(out.row, row);
      at.store(out.value, interpreter.get(1));
      const auto* from = reinterpret_cast<const int*>(block.memory(source));
      SLUICE_SHORT_LOOP
      for (int c = 0; c < cuts.columns; ++c) {
        const bool is_range = (cuts.ranges >> c & 1) != 0;
        const Int place = row + rows.begin;
        at.store(
            out.row + (own_columns + c) * candidates.capacity,
            is_range ? at.gather(from + 1, place * 2) - at.gather(from, place * 2) : at.gather(from, place));
        from += source.capacity << ones(is_range);
      }
    });
  }
};

SLUICE_ALGORITHM(CutLine, "cuts", "Fires if enough rows of any collection pass cuts on its columns.");

}  // namespace sluice
