// Runs once per job, so it is not optimised.
#include "host/monitoring/survey.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

namespace sluice {
namespace {

// To a micrometre.
double median_of(std::vector<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return std::round(1e3 * *middle) / 1e3 + 0.;
}

}  // namespace

void Survey::event(const EventResult& result) {
  constexpr size_t most_positions = 20'000;
  // The run of a damaged event may be wrong.
  if (result.raw.damage != Damage::none) return;
  if (runs_.size() == RunCounts::most_runs && !runs_.contains(result.raw.run))
    throw ConfigurationError(fmt::format("the input has more than {} runs", RunCounts::most_runs));
  Run& run = *(latest_ = &runs_[result.raw.run]);
  ++run.events;
  run.decoded += !result.flag || result.flag.launch != 0 ? 1 : 0;
  if (result.flag) ++run.flags[result.flag.word()];
  for (size_t axis = 0; axis < 2 && !beams_.empty() && run.beam[1].size() < most_positions; ++axis) {
    if (const auto at = result.measured(beams_.front().second[axis])) run.beam[axis].push_back(*at);
  }
}

void Survey::batch(const BatchResults& results, double /*progress*/) {
  Run* run = std::exchange(latest_, nullptr);
  if (run == nullptr) return;
  run->bins.resize(results.bins.size());
  std::ranges::transform(run->bins, results.bins, run->bins.begin(), std::plus());
}

nlohmann::ordered_json Survey::entries(const std::function<void(const std::string&)>& warn) const {
  using Health = SourceJudge::Health;
  constexpr size_t least_positions = 5;
  auto all = nlohmann::ordered_json::array();
  std::vector<SourceJudge> by_part = source_judges(sequence_, adjustable_, reference_);
  const std::vector<bool> none_masked(sequence_.bin_count);
  // By "dead" or "noisy", and part. A source keeps its state until a run shows otherwise.
  std::map<std::string, std::map<std::string, std::set<int>>> faulty;
  for (const auto& [number, run] : runs_) {
    nlohmann::ordered_json& entry = all.emplace_back();
    entry["from"] = number;
    entry["description"] = fmt::format("measured on {} events", run.events);
    if (run.beam[1].size() >= least_positions) {
      entry["beam"] = {{"x", median_of(run.beam[0])}, {"y", median_of(run.beam[1])}};
    } else if (!beams_.empty()) {
      warn(fmt::format("run {} has too few events with tracks to show the beam", number));
    }
    if (2 * run.decoded < run.events)
      warn(fmt::format("run {}: most events are flagged; `sluice run` says why", number));
    std::set<std::string> unsure;
    for (SourceJudge& judge : by_part) {
      const SourceBins& own = judge.sources;
      std::map<int, uint64_t> missing;
      for (const auto& [flag, events] : run.flags) missing[missing_bin(Flag::from(flag), own)] += events;
      const auto is_other_lit = [&](const SourceJudge& other) {
        return other.sources.part == own.part && other.sources.has_hits(run.bins);
      };
      const bool is_lit = own.has_hits(run.bins);
      if (!is_lit && std::ranges::any_of(by_part, is_other_lit)) continue;
      const auto verdicts =
          judge.judge(run.bins, none_masked, static_cast<double>(std::max<uint64_t>(run.decoded, 1)));
      for (size_t s = 0; s < verdicts.size(); ++s) {
        const Health health = 2 * missing[own.bins[s]] > run.events ? Health::quiet : verdicts[s].health;
        if (health == Health::unknown) unsure.insert(own.part->name);
        if (health == Health::unknown) continue;
        for (const auto& [key, fault] : {std::pair("dead", Health::quiet), std::pair("noisy", Health::hot)}) {
          if (health == fault) faulty[key][own.part->name].insert(own.sources[s]);
          if (health != fault && faulty[key].contains(own.part->name))
            faulty[key][own.part->name].erase(own.sources[s]);
        }
      }
    }
    for (const auto& [key, parts] : faulty) {
      for (const auto& [part, sources] : parts) entry[key][part]["sources"] = sources;
    }
    if (!unsure.empty())
      warn(fmt::format(
          "run {}: some sources of {} have no hits, but the others have too few to call them dead", number,
          fmt::join(unsure, ", ")));
  }
  return all;
}

}  // namespace sluice
