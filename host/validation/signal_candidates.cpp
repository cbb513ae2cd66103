#include "host/validation/signal_candidates.h"

#include <algorithm>

namespace sluice {

// NOLINTNEXTLINE(misc-no-recursion): a link leads to an earlier slot
void for_each_part(const Sequence& sequence, const EventResult& result, int slot, int row,
                   const std::function<bool(int, int)>& visit) {
  if (row < 0 || row >= result.size(slot) || !visit(slot, row)) return;
  uint32_t followed = 0;  // a column may have several labels
  for (const Slot::Link& link : sequence.slots[slot].links) {
    if ((followed >> link.column & 1) != 0) continue;
    followed |= 1U << link.column;
    ColumnCursor cursor = result.columns(slot);
    for (int c = 0; c < link.column; ++c)
      cursor.column += cursor.capacity * width(sequence.slots[slot].layout->columns[c].type);
    for_each_part(sequence, result, link.slot, cursor.next<int32_t>()[row], visit);
  }
}

bool SignalCandidates::is_signal(int slot, int row) {
  int own = 0, others = 0;
  for_each_part(sequence_, result_, slot, row, [&](int part, int place) {
    if (!rows_.contains(part)) rows_[part] = detector_.signal_rows(sequence_, result_, part);
    if (rows_[part].empty()) return true;
    ++(rows_[part][place] ? own : others);
    return false;
  });
  return own > 0 && others == 0;
}

bool SignalCandidates::fires(const Line& line) {
  if (line.candidates < 0) return false;
  const std::vector<ParameterInfo>& parameters = sequence_.stages[line.stage].parameters;
  const auto least = std::ranges::find(parameters, "min_count", &ParameterInfo::name);
  double wanted = least != parameters.end() ? least->value : 1;
  for (int row = 0; row < result_.size(line.candidates) && wanted > 0; ++row)
    wanted -= is_signal(line.candidates, row) ? 1 : 0;
  return wanted <= 0;
}

}  // namespace sluice
