// Gives a sequence's histograms their places among its bins.
// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <algorithm>

#include "stream/json_file.h"
#include "stream/sequence.h"
#include "stream/spelling.h"

namespace sluice {

Histogram Sequence::add_histogram(HistogramInfo info, const std::string& place) {
  // Every batch clears them all and copies them back.
  constexpr int most_bins = 100'000;
  const auto [count, from, to] = info.bins;
  const auto per_unit = static_cast<float>(count / (to - from));
  if (count < 1 || count > Bins::most || !(per_unit > 0 && std::isfinite(per_unit)))
    refuse(place, fmt::format("a histogram has 1 to {} bins, and ends above where it starts", Bins::most));
  const auto same = std::ranges::find_if(histograms, [&](const HistogramInfo& other) {
    return other.stage == info.stage && other.name == info.name;
  });
  if (same != histograms.end()) {
    if (same->kind != HistogramInfo::Kind::column || info.kind != same->kind)
      refuse(place, fmt::format("the algorithm has two histograms called '{}'", info.name));
    histograms.erase(same);
  }
  info.place = {bin_count, count, static_cast<float>(from), per_unit};
  bin_count += count + 2;
  if (bin_count > most_bins)
    refuse(place, fmt::format("the histograms have more than {} bins together", most_bins));
  return histograms.emplace_back(std::move(info)).place;
}

void Sequence::add_histogram(const HistogramEntry& entry) {
  const int stage = static_cast<int>(stages.size()) - 1;
  std::vector<std::string> outputs, columns;
  for (const int s : stages[stage].slots) {
    if (!slots[s].physics) continue;
    outputs.push_back(slots[s].name);
    if (!entry.output.empty() && entry.output != slots[s].name) continue;
    const char *unit = "", *meaning = "";
    for (int c = 0; c < slots[s].layout->column_count; ++c) {
      const ColumnInfo& column = slots[s].layout->columns[c];
      unit = column.unit, meaning = *column.meaning != '\0' ? column.meaning : meaning;
      if (columns.emplace_back(column.name) != entry.column) continue;
      add_histogram({HistogramInfo::Kind::column,
                     stage,
                     outputs.size() == 1 ? entry.column : slots[s].name + "_" + entry.column,
                     unit,
                     meaning,
                     {entry.bins, entry.from, entry.to},
                     s,
                     c},
                    entry.place);
      return;
    }
  }
  if (outputs.empty()) refuse(entry.place, fmt::format("{} has no output with columns", stages[stage].name));
  if (columns.empty()) refuse(entry.place + "/output", unknown("output", entry.output, outputs));
  refuse(entry.place + "/column", unknown("column", entry.column, columns));
}

}  // namespace sluice
