// Enters the columns of a batch's collections in their histograms.
#include "stream/kernel.h"

namespace sluice {

struct EnterColumns {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 32};

  ColumnHistograms what;

  // Not a Kernel, so that an event counts alike whether this runs after each stage or after the last.
  SLUICE_DEVICE void operator()(const Team& team, const Launch& launch, int event, int part) const {
    const Block block(team, launch, event, part);
    const int finished = block.finished_stages();
    SLUICE_SHORT_LOOP
    for (int c = 0; c < what.size && what.columns[c].stage < finished; ++c) {
      const ColumnHistograms::Column& one = what.columns[c];
      const Range rows = block.rows({.size = {}, .slot = one.slot});
      const auto* words = reinterpret_cast<const int*>(block.memory({.size = {}, .offset = one.offset}));
      const auto* ranges = reinterpret_cast<const Range*>(words);
      SLUICE_SHORT_LOOP
      for (int i = rows.begin + part * block.threads() + block.thread(); i < rows.end;
           i += launch.parts * block.threads()) {
        block.enter(one.histogram,
                    one.type == ColumnType::real
                        ? as_float(words[i])
                        : to_float(one.type == ColumnType::range ? ranges[i].size() : words[i]));
      }
    }
  }
};

namespace {

void enter_columns(Queue& queue, Launch& launch, const ColumnHistograms& what) {
  static_assert(sizeof(EnterColumns) <= max_kernel_bytes);
  constexpr int rows_per_block = 2048;
  launch.parts =
      Block::is_serial ? 1 : static_cast<int>(std::clamp<int64_t>(what.typical_rows / rows_per_block, 1, 64));
  launch_blocks(queue, launch, EnterColumns{what});
}

[[maybe_unused]] const bool registered_columns = (this_module().enter_columns = enter_columns) != nullptr;

}  // namespace
}  // namespace sluice
