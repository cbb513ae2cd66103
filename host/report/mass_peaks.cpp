#include "host/report/mass_peaks.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

namespace sluice {
namespace {

double mass_quantile(std::vector<float> masses, double share) {
  const auto at = masses.begin() + std::lround(share * static_cast<double>(masses.size() - 1));
  std::ranges::nth_element(masses, at);
  return *at;
}

}  // namespace

MassPeaks::MassPeaks(const Sequence& sequence, size_t stages) {
  for (int slot = 0; slot < std::ssize(sequence.slots); ++slot) {
    if (!sequence.slots[slot].physics || std::cmp_greater_equal(sequence.slots[slot].producer, stages))
      continue;
    const TableView table(sequence, slot);
    const TableView::Column* mass = table.find("mass");
    if (mass != nullptr && mass->type == ColumnType::real) peaks_.push_back({table});
  }
}

void MassPeaks::add(const EventResult& result, SignalCandidates* signal) {
  for (Peak& peak : peaks_) {
    if (peak.all.size() >= most_candidates) continue;
    const std::span masses = peak.table.values<float>(result, *peak.table.find("mass"));
    for (int row = 0; row < std::ssize(masses); ++row) {
      if (!std::isfinite(masses[row])) continue;
      peak.all.push_back(masses[row]);
      if (signal != nullptr && signal->is_signal(peak.table.slot, row)) peak.of_signal.push_back(masses[row]);
    }
  }
}

nlohmann::ordered_json MassPeaks::summary() const {
  constexpr int bins = 50;
  auto peaks = nlohmann::ordered_json::array();
  for (const auto& [table, all, of_signal] : peaks_) {
    if (all.empty()) continue;
    const double from = std::floor(mass_quantile(all, 0.01)) - 1,
                 width = (mass_quantile(all, 0.99) + 1 - from) / bins;
    const auto binned = [&](const std::vector<float>& masses) {
      std::vector<int> counts(bins);
      for (const float mass : masses) {
        if (const double bin = (mass - from) / width; bin >= 0 && bin < bins)
          ++counts[static_cast<size_t>(bin)];
      }
      return counts;
    };
    peaks.push_back({{"name", table.algorithm},
                     {"candidates", all.size()},
                     {"from", from},
                     {"width", width},
                     {"counts", binned(all)}});
    if (of_signal.empty()) continue;
    peaks.back()["signal"] = {
        {"candidates", of_signal.size()},
        {"centre", mass_quantile(of_signal, 0.5)},
        {"half_width", (mass_quantile(of_signal, 0.84) - mass_quantile(of_signal, 0.16)) / 2},
        {"counts", binned(of_signal)}};
  }
  return peaks;
}

}  // namespace sluice
