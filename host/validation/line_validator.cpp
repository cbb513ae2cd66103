#include "host/validation/line_validator.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "device/scifi/collections.h"

namespace sluice {
namespace {

std::string share_with_error(uint64_t passed, uint64_t total) {
  if (total == 0) return "-";
  return fmt::format("{} +- {:>6}", as_percent(ratio(passed, total)), as_percent(share_error(passed, total)));
}

}  // namespace

LineValidator::LineValidator(const Sequence& sequence, size_t lines)
    : has_long_tracks_(!sequence.slots_of({&LongTracks::layout}).empty()) {
  for (const Line& line : std::span(sequence.lines).first(lines)) names_.push_back(line.name);
  for (Sample& sample : samples_) sample.passed.resize(lines), sample.passed_by_pt.resize(lines);
}

void LineValidator::add(const std::optional<SignalMark>& signal, const Decision& decision) {
  Sample& sample = samples_[signal ? static_cast<size_t>(signal->kind) : no_signal];
  ++sample.events;
  if (signal && !counts(*signal)) return;
  ++sample.counted;
  sample.busy += decision.is_busy ? 1 : 0;
  sample.kept += decision.is_kept ? 1 : 0;
  for (size_t line = 0; line < names_.size(); ++line) sample.passed[line] += decision.passed[line] ? 1 : 0;
  if (!signal || !(signal->pt > 0)) return;
  const auto bin = std::upper_bound(pt_edges.begin(), pt_edges.end() - 1, signal->pt) - pt_edges.begin() - 1;
  ++sample.counted_by_pt[bin];
  sample.kept_by_pt[bin] += decision.is_kept ? 1 : 0;
  for (size_t line = 0; line < names_.size(); ++line)
    sample.passed_by_pt[line][bin] += decision.passed[line] ? 1 : 0;
}

std::string LineValidator::table(size_t lines) const {
  std::string text;
  const auto row = [&](std::string_view label, const auto& cell) {
    text += fmt::format("{:<24}", label);
    for (size_t i = 0; i < samples_.size(); ++i) {
      if (samples_[i].events > 0) text += fmt::format("{:>19}", cell(samples_[i], i));
    }
    text += '\n';
  };
  row("kept after prescales",
      [](const Sample&, size_t i) { return i == no_signal ? "no signal" : signal_names[i]; });
  row("reconstructible events", [](const Sample& sample, size_t i) {
    return i == no_signal ? fmt::format("all {}", sample.events)
                          : fmt::format("{} of {}", sample.counted, sample.events);
  });
  for (size_t line = 0; line < lines; ++line)
    row(names_[line],
        [&](const Sample& sample, size_t) { return share_with_error(sample.passed[line], sample.counted); });
  row("all lines",
      [](const Sample& sample, size_t) { return share_with_error(sample.kept, sample.counted); });
  return text;
}

nlohmann::ordered_json LineValidator::summary() const {
  auto json = nlohmann::ordered_json::object();
  for (size_t i = 0; i < samples_.size(); ++i) {
    const Sample& sample = samples_[i];
    if (sample.events == 0) continue;
    const auto share = [&](uint64_t passed) {
      return nlohmann::ordered_json{
          {"passed", passed},
          {i == no_signal ? "acceptance" : "efficiency", as_json(ratio(passed, sample.counted))},
          {"error", as_json(share_error(passed, sample.counted))}};
    };
    auto& entry = json[std::string(i == no_signal ? "no_signal" : signal_names[i])];
    entry["events"] = sample.events;
    if (i != no_signal) entry["reconstructible"] = sample.counted;
    entry["busy"] = sample.busy;
    entry["all"] = share(sample.kept);
    for (size_t line = 0; line < names_.size(); ++line)
      entry["lines"][names_[line]] = share(sample.passed[line]);
    if (i == no_signal) continue;
    entry["turn_on"] = {{"edges", pt_edges}, {"total", sample.counted_by_pt}};
    entry["all"]["turn_on"] = sample.kept_by_pt;
    for (size_t line = 0; line < names_.size(); ++line)
      entry["lines"][names_[line]]["turn_on"] = sample.passed_by_pt[line];
  }
  return json;
}

}  // namespace sluice
