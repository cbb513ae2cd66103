// A job's histograms, as people and programs read them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "host/detectors/adjustments.h"
#include "stream/sequence.h"

namespace sluice {

// The sources of one way of numbering a part's, with their places among the sequence's bins.
struct SourceBins {
  const HistogramInfo* histogram;
  const Adjustable::Part* part;
  std::vector<int> sources, bins;

  [[nodiscard]] bool has_hits(std::span<const uint64_t> counts) const;
};

// None unless it holds hits per source, of a part that the detector has.
std::vector<SourceBins> numberings_of(const HistogramInfo& histogram, const Adjustable& adjustable);
// Those with hits, or else the first.
std::vector<SourceBins> numberings_in_use(const HistogramInfo& histogram, const Adjustable& adjustable,
                                          std::span<const uint64_t> counts);

// As the summary has them.
nlohmann::ordered_json histograms_json(const Sequence& sequence, const Adjustable& adjustable,
                                       std::span<const uint64_t> counts);

}  // namespace sluice
