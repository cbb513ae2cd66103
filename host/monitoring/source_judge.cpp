#include "host/monitoring/source_judge.h"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

// Hits come in bunches, so the margins are far wider than counting alone would ask.
constexpr double least_expected = 100, quiet_share = 0.25, hot_factor = 2.5, hot_margin = 500;
// Without a past, a source is held against the others, whose places differ.
constexpr double least_of_lowest_tenth = 40, hot_over_highest_tenth = 5, like_median = 1.5;

}  // namespace

SourceJudge::SourceJudge(SourceBins numbering, const std::map<int, double>& reference)
    : sources(std::move(numbering)), verdicts_(sources.sources.size()) {
  sorted_.reserve(sources.sources.size());
  // A reference in another numbering says nothing of these.
  const bool fits =
      reference.size() == sources.sources.size() &&
      std::ranges::all_of(sources.sources, [&](int source) { return reference.contains(source); });
  for (const int source : sources.sources) {
    // One that was dead there may have been mended.
    is_given_.push_back(fits && reference.at(source) > 0);
    usual_.push_back(is_given_.back() ? reference.at(source) : -1);
  }
}

bool SourceJudge::knows_any() const { return std::ranges::max(usual_) > 0; }

double SourceJudge::quantile(double share) {
  if (sorted_.empty()) return 0;
  const auto at = sorted_.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(sorted_.size() - 1));
  std::ranges::nth_element(sorted_, at);
  return *at;
}

std::span<const SourceJudge::Verdict> SourceJudge::judge(std::span<const uint64_t> counts,
                                                         const std::vector<bool>& is_masked, double events) {
  const size_t n = usual_.size();
  const auto hits_of = [&](size_t s) { return static_cast<double>(counts[sources.bins[s]]); };
  const auto is_judged = [&](size_t s) { return !is_masked[sources.bins[s]]; };

  // More or fewer collisions raise all sources alike.
  sorted_.clear();
  for (size_t s = 0; s < n; ++s) {
    if (is_judged(s) && usual_[s] > 0 && hits_of(s) > 0) sorted_.push_back(hits_of(s) / (usual_[s] * events));
  }
  const double scale = sorted_.empty() ? 1 : quantile(0.5);

  sorted_.clear();
  size_t judged = 0;
  for (size_t s = 0; s < n; ++s) {
    judged += is_judged(s) ? 1 : 0;
    if (is_judged(s) && hits_of(s) > 0) sorted_.push_back(hits_of(s));
  }
  const bool are_all_lit = 3 * sorted_.size() >= 2 * judged && quantile(0.1) >= least_of_lowest_tenth;
  const double too_many = sorted_.size() < 4 ? INFINITY : hot_over_highest_tenth * quantile(0.9) + hot_margin;
  const double as_many_as_others = sorted_.size() < 4 ? 0 : like_median * quantile(0.5);

  for (size_t s = 0; s < n; ++s) {
    // It may have been learnt while the source was dead for part of the time.
    if (!is_given_[s] && hits_of(s) <= as_many_as_others &&
        hits_of(s) > hot_factor * usual_[s] * events * scale)
      usual_[s] = -1;
    const double hits = hits_of(s), expected = std::max(usual_[s], 0.) * events * scale;
    Verdict& verdict = verdicts_[s] = {Health::sound, hits, expected};
    if (!is_judged(s)) continue;
    if ((usual_[s] >= 0 && hits > hot_factor * expected + hot_margin) || (!is_given_[s] && hits > too_many)) {
      verdict.health = Health::hot;
    } else if (expected >= least_expected ? hits < quiet_share * expected
                                          : usual_[s] < 0 && hits == 0 && are_all_lit) {
      verdict.health = Health::quiet;
    } else if (hits == 0) {
      verdict.health = Health::unknown;
    } else if (usual_[s] < 0) {
      usual_[s] = hits / events / scale;
    }
  }
  return verdicts_;
}

std::vector<SourceJudge> source_judges(const Sequence& sequence, const Adjustable& adjustable,
                                       const Reference& reference) {
  std::vector<SourceJudge> all;
  for (const HistogramInfo& info : sequence.histograms) {
    const auto given = reference.hits.find(sequence.stages[info.stage].name);
    for (SourceBins& numbering : numberings_of(info, adjustable))
      all.emplace_back(std::move(numbering),
                       given != reference.hits.end() ? given->second : std::map<int, double>());
  }
  return all;
}

}  // namespace sluice
