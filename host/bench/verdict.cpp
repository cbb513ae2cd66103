// Runs once per job, so it is not optimised.
#include "host/bench/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/bench/physics.h"

namespace sluice {
namespace {

using BenchJson = nlohmann::ordered_json;
using enum Finding::Kind;

void judge_physics(const BenchJson& before, const BenchJson& after, std::vector<Finding>& findings) {
  bool has_truth = false;
  for (const auto& [figure, value] : before["physics"].items()) {
    has_truth |= is_efficiency(figure);
    const double old = value;
    if (!after["physics"].contains(figure)) {
      findings.push_back({is_efficiency(figure) ? regression : change, figure, "no longer reported"});
    } else if (const double now = after["physics"][figure]; now != old) {
      findings.push_back({is_clearly_worse(figure, old, now) ? regression : change, figure,
                          fmt::format("from {:.6g} to {:.6g}", old, now)});
    }
  }
  if (before["digest"] == after["digest"]) return;
  if (has_truth) {
    findings.insert(findings.begin(), {change, "digest", "the results differ"});
  } else {
    findings.push_back({regression, "digest", "the results differ, and no truth says which are better"});
  }
}

void judge_time(const std::string& subject, const Slowdown& slowdown, std::vector<Finding>& findings,
                bool is_suspect = false) {
  const double percent = 100 * (slowdown.estimate - 1);
  if (slowdown.is_slower()) {
    findings.push_back({regression, subject, fmt::format("{:.1f}% slower", percent)});
  } else if (!slowdown.is_cleared() || (is_suspect && slowdown.at_most >= 1.04)) {
    findings.push_back({undecided, subject, fmt::format("{:+.1f}% in time", percent)});
  } else if (slowdown.at_most < 0.95) {
    findings.push_back({change, subject, fmt::format("{:.1f}% less time", -percent)});
  }
}

std::vector<double> sum_of_each_turn(const BenchJson& times) {
  std::vector<double> sums;
  for (const BenchJson& time : times) {
    const std::vector<double> turns = time["turns"];
    sums.resize(std::max(sums.size(), turns.size()));
    std::ranges::transform(turns, sums, sums.begin(), std::plus());
  }
  return sums;
}

// Turn by turn, an algorithm's time over that of the others. A busy spell changes this far less than the
// time.
std::vector<double> beside_the_others(std::vector<double> turns, const std::vector<double>& sums) {
  for (size_t turn = 0; turn < turns.size(); ++turn) turns[turn] /= sums[turn] - turns[turn] + 1e-9;
  return turns;
}

void judge_cost(const BenchJson& before, const BenchJson& after, bool in_turn, CaseVerdict& verdict) {
  const auto slowdown = in_turn ? paired_slowdown : unpaired_slowdown;
  const BenchJson &old_rate = before["events_per_second"], &new_rate = after["events_per_second"];
  verdict.rate_before = old_rate["median"];
  verdict.rate_after = new_rate["median"];
  verdict.turns = new_rate["turns"].size();
  // Rates are inverse times.
  verdict.slowdown = slowdown(new_rate["turns"], old_rate["turns"]);
  judge_time("whole sequence", *verdict.slowdown, verdict.findings);

  double total = 0;
  for (const BenchJson& time : after["microseconds"]) total += time["median"].get<double>();
  const BenchJson &old_times = before["microseconds"], &new_times = after["microseconds"];
  const std::vector<double> old_sums = sum_of_each_turn(old_times), new_sums = sum_of_each_turn(new_times);
  for (const auto& [name, time] : new_times.items()) {
    // The time of a very short algorithm is mostly that of its cold caches.
    if (!old_times.contains(name) || time["median"] < 0.01 * total) continue;
    const std::vector<double> then = old_times[name]["turns"], now = time["turns"];
    const Slowdown relative = slowdown(beside_the_others(then, old_sums), beside_the_others(now, new_sums));
    judge_time(name, slowdown(then, now), verdict.findings, relative.estimate > 1.05);
  }
  const double old_peak = before["peak_megabytes"], new_peak = after["peak_megabytes"];
  if (new_peak > 1.1 * old_peak + 5) {
    verdict.findings.push_back(
        {regression, "peak memory", fmt::format("from {:.0f} to {:.0f} MB", old_peak, new_peak)});
  }
}

const BenchJson* case_named(const BenchJson& result, const BenchJson& name) {
  for (const BenchJson& one : result["cases"]) {
    if (one["name"] == name) return &one;
  }
  return nullptr;
}

}  // namespace

std::string describe_result(const nlohmann::ordered_json& result) {
  const auto text = [&](const char* path) {
    return result.at(BenchJson::json_pointer(path)).get<std::string>();
  };
  return fmt::format("commit {} ({}) on {}, {}", text("/build/commit"), text("/build/compiler"),
                     text("/hardware/device"), text("/date"));
}

Verdict::Verdict(const nlohmann::ordered_json& before, const nlohmann::ordered_json& after, bool in_turn)
    : preamble{"Old: " + describe_result(before), "New: " + describe_result(after)} {
  // Executables that take turns share a machine, even if one has a module that the other lacks.
  const bool is_timed = in_turn ? before["hardware"]["backend"] == after["hardware"]["backend"]
                                : nlohmann::json(before["hardware"]) == nlohmann::json(after["hardware"]);
  if (!is_timed) {
    preamble.push_back(fmt::format("Times and memory are not compared, since the hardware differs: {} and {}",
                                   before["hardware"].dump(), after["hardware"].dump()));
  } else if (!in_turn) {
    preamble.emplace_back(
        "These were measured apart, so a busier machine looks like slower code. "
        "Comparing two executables rules that out.");
  }
  for (const BenchJson& now : after["cases"]) {
    CaseVerdict& verdict = cases.emplace_back(CaseVerdict{now["name"]});
    const BenchJson* old = case_named(before, now["name"]);
    if (old == nullptr) {
      verdict.findings.push_back({change, "case", "only in the new result"});
    } else if (old->at("input") != now["input"]) {
      verdict.findings.push_back({undecided, "input", "not compared, since the events differ"});
    } else {
      if (const auto then = old->value("options", BenchJson::array()),
          options = now.value("options", BenchJson::array());
          then != options)
        verdict.findings.push_back(
            {change, "options", fmt::format("from {} to {}", then.dump(), options.dump())});
      if (is_timed) judge_cost(*old, now, in_turn, verdict);
      judge_physics(*old, now, verdict.findings);
      std::ranges::stable_sort(verdict.findings, {}, &Finding::kind);
    }
  }
  for (const BenchJson& old : before["cases"]) {
    if (case_named(after, old["name"]) == nullptr)
      cases.push_back({old["name"], {{change, "case", "only in the old result"}}});
  }
}

bool CaseVerdict::has(Finding::Kind kind) const {
  return std::ranges::count(findings, kind, &Finding::kind) > 0;
}

bool Verdict::has(Finding::Kind kind) const {
  return std::ranges::any_of(cases, [&](const CaseVerdict& one) { return one.has(kind); });
}

}  // namespace sluice
