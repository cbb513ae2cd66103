// Tells the quiet and the hot sources of a part from their hits.
#pragma once

#include "host/monitoring/histograms.h"
#include "host/monitoring/reference.h"

namespace sluice {

class SourceJudge {
 public:
  enum class Health : uint8_t { unknown, sound, quiet, hot };
  struct Verdict {
    Health health = Health::unknown;
    double hits = 0, expected = 0;  // the second is 0 if only the other sources tell
  };

  // `reference` has hits per event by source. Any other source's are learnt when it first seems sound.
  explicit SourceJudge(SourceBins numbering, const std::map<int, double>& reference = {});

  // `counts` and `is_masked` are by bin of the sequence. There is a verdict for each source. It allocates
  // nothing.
  std::span<const Verdict> judge(std::span<const uint64_t> counts, const std::vector<bool>& is_masked,
                                 double events);
  [[nodiscard]] bool knows_any() const;

  SourceBins sources;

 private:
  // Of `sorted_`, which it reorders.
  double quantile(double share);

  std::vector<double> usual_;  // hits per event, or negative
  std::vector<bool> is_given_;
  std::vector<double> sorted_;
  std::vector<Verdict> verdicts_;
};

// One for each numbering of each histogram of hits per source.
std::vector<SourceJudge> source_judges(const Sequence& sequence, const Adjustable& adjustable,
                                       const Reference& reference);

}  // namespace sluice
