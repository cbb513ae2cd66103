// The masses of a sequence's candidates, for the reports.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "host/output/table_view.h"
#include "host/validation/signal_candidates.h"

namespace sluice {

class MassPeaks {
 public:
  // Of the first so many stages.
  MassPeaks(const Sequence& sequence, size_t stages);

  // With `signal`, it also tells the signal's own candidates from the others.
  void add(const EventResult& result, SignalCandidates* signal);
  // For each algorithm or line that had any: a histogram, and the median and half width of the signal.
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  static constexpr size_t most_candidates = 100'000;

  struct Peak {
    TableView table;
    std::vector<float> all{}, of_signal{};
  };
  std::vector<Peak> peaks_;
};

}  // namespace sluice
