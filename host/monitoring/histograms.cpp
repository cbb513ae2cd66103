// Runs once per job, so it is not optimised.
#include "host/monitoring/histograms.h"

#include <nlohmann/json.hpp>

namespace sluice {

bool SourceBins::has_hits(std::span<const uint64_t> counts) const {
  return std::ranges::any_of(bins, [&](int bin) { return counts[bin] > 0; });
}

std::vector<SourceBins> numberings_of(const HistogramInfo& histogram, const Adjustable& adjustable) {
  std::vector<SourceBins> all;
  const Adjustable::Part* part = adjustable.find(histogram.part);
  if (part == nullptr) return all;
  int bin = 0;
  for (const std::vector<int>& numbering : part->numberings) {
    SourceBins own{&histogram, part, {}, {}};
    for (const int source : numbering) {
      if (++bin > histogram.bins.count || source < 0) continue;
      own.sources.push_back(source);
      own.bins.push_back(histogram.place.first + bin);
    }
    if (!own.sources.empty()) all.push_back(std::move(own));
  }
  return all;
}

std::vector<SourceBins> numberings_in_use(const HistogramInfo& histogram, const Adjustable& adjustable,
                                          std::span<const uint64_t> counts) {
  std::vector<SourceBins> all = numberings_of(histogram, adjustable), used = all;
  std::erase_if(used, [&](const SourceBins& one) { return !one.has_hits(counts); });
  if (used.empty() && !all.empty()) used.push_back(all.front());
  return used;
}

nlohmann::ordered_json histograms_json(const Sequence& sequence, const Adjustable& adjustable,
                                       std::span<const uint64_t> counts) {
  auto all = nlohmann::ordered_json::array();
  for (const HistogramInfo& info : sequence.histograms) {
    nlohmann::ordered_json& json = all.emplace_back();
    json = {{"algorithm", sequence.stages[info.stage].name},
            {"name", info.name},
            {"meaning", info.meaning},
            {"unit", info.unit}};
    const std::vector<SourceBins> numberings = numberings_in_use(info, adjustable, counts);
    if (numberings.empty()) {
      const std::span own = counts.subspan(info.place.first, info.bins.count + 2);
      json.update({{"from", info.bins.from},
                   {"to", info.bins.to},
                   {"counts", std::vector(own.begin() + 1, own.end() - 1)},
                   {"below", own.front()},
                   {"above", own.back()}});
    }
    for (const SourceBins& one : numberings) {
      json["part"] = info.part;
      for (const int source : one.sources) json["sources"].push_back(source);
      for (const int bin : one.bins) json["counts"].push_back(counts[bin]);
    }
  }
  return all;
}

}  // namespace sluice
