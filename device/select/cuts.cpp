// The line that needs no compiler.
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(CutCandidates, "cut_candidates", (int32_t, row, "", "A row that passes the cuts."),
                  (float, value, "", "Its value in the column of the first cut."));

struct CutLine {
  static constexpr LaunchShape shape = line_shape;

  ColumnCuts cuts;
  RowSelection<CutCandidates> selection;

  void declare(Declaration& d) {
    d.column_cuts(cuts);
    selection.declare(d, cuts.collection);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const Range rows = block.rows(cuts.collection);
    const auto column = [&](const ColumnCuts::Cut& cut) {
      return reinterpret_cast<const int*>(block.memory(cuts.collection) +
                                          cut.column * cuts.collection.capacity +
                                          rows.begin * width(cut.type));
    };
    // Floats are compared as the integers that order alike.
    const auto passes = [&](Lanes at, const ColumnCuts::Cut& cut) {
      const int* words = column(cut);
      Int value = cut.type == ColumnType::range
                      ? at.gather(words + 1, at.index() * 2) - at.gather(words, at.index() * 2)
                      : at.load(words);
      Mask is_number = true;
      if (cut.type == ColumnType::real) {
        is_number = as_float(value) == as_float(value);
        value = choose(value < 0, -(value & INT32_MAX), value);
      }
      if (cut.is_absolute) value = choose(value < 0, -max(value, Int(-INT32_MAX)), value);
      const Mask is_inside = value >= cut.low && value <= cut.high;
      return is_number && (cut.is_inverted ? !is_inside : is_inside);
    };
    const auto test = [&](Lanes at) {
      Mask all = true;
      for (int c = 0; c < cuts.size; ++c) all = all && passes(at, cuts.cuts[c]);
      return all;
    };
    selection.run(block, rows.size(), test, [&](const CutCandidates::MutableView& out, int i, int row) {
      const ColumnCuts::Cut& first = cuts.cuts[0];
      out.row[i] = row;
      out.value[i] = 0;
      if (cuts.size == 0) return;
      const int* words = column(first);
      const int whole =
          first.type == ColumnType::range ? reinterpret_cast<const Range*>(words)[row].size() : words[row];
      out.value[i] = first.type == ColumnType::real ? as_float(whole) : to_float(whole);
    });
  }
};

SLUICE_ALGORITHM(CutLine, "cuts", "Fires if enough rows of any collection pass cuts on its columns.");

}  // namespace sluice
