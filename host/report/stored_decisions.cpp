// Runs once per job, so it is not optimised.
#include "host/report/stored_decisions.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace sluice {
namespace {

std::string stored_cause(uint8_t cause) {
  return cause < cause_count ? name_of(static_cast<Cause>(cause)) : fmt::format("cause {}", cause);
}

std::string stored_candidates(const StoredDecision::FiredLine& fired,
                              std::vector<StoredConfiguration::Column> columns) {
  if (fired.rows.empty() || columns.size() != fired.rows[0].size()) return {};
  std::string text;
  const auto cell = [&](size_t c, const std::string& value) {
    text += fmt::format("  {:>{}}{}", value, std::max<size_t>(columns[c].name.size(), 11),
                        c + 1 == columns.size() ? "\n" : "");
  };
  for (size_t c = 0; c < columns.size(); ++c) cell(c, columns[c].name);
  for (const std::vector<uint32_t>& row : fired.rows) {
    for (size_t c = 0; c < columns.size(); ++c) {
      cell(c, columns[c].is_real ? fmt::format("{:.6g}", std::bit_cast<float>(row[c]))
                                 : fmt::to_string(static_cast<int32_t>(row[c])));
    }
  }
  if (fired.candidates > fired.rows.size())
    text += fmt::format("  and {} more\n", fired.candidates - fired.rows.size());
  return text;
}

}  // namespace

void StoredDecisions::follow_configuration() {
  if (std::exchange(runs_seen_, file_.runs().begun) == file_.runs().begun) return;
  configuration_.reset();
  configuration_.emplace(file_.runs().configuration);
  for (const auto& line : configuration_->lines) count_of(line.name);
}

// A run without lines passes decisions on, but not their configuration.
StoredConfiguration::StoredLine StoredDecisions::line_of(const StoredDecision& decision, size_t line) const {
  if (configuration_ && configuration_->hash == decision.header.configuration &&
      line < configuration_->lines.size()) {
    return configuration_->lines[line];
  }
  return {fmt::format("line {}", line), -1};
}

StoredDecisions::Count& StoredDecisions::count_of(const std::string& name) {
  const auto found = std::ranges::find(counts_, name, &Count::name);
  return found != counts_.end() ? *found : counts_.emplace_back(Count{name});
}

std::string StoredDecisions::explain(const RawEvent& event) {
  follow_configuration();
  const std::optional<StoredDecision> decision = read_decision(event.banks);
  if (!decision) return {};
  const DecisionHeader& header = decision->header;
  std::string text =
      fmt::format("\nkept by configuration {:016x} as event {} of its input (run {}, number {})\n",
                  header.configuration, header.position, header.run, header.number);
  if (header.cause != 0)
    text += fmt::format("flagged ({}): {}\n", stored_cause(header.cause), decision->reason);
  if (header.is_busy != 0) text += "busy, and so not reconstructed\n";
  for (const StoredDecision::FiredLine& fired : decision->fired) {
    const auto line = line_of(*decision, fired.line);
    text += fmt::format("{}: fired", line.name);
    if (fired.candidates > 0)
      text += fmt::format(" with {} candidate{}", fired.candidates, fired.candidates == 1 ? "" : "s");
    text += fired.passed ? ", and passed its prescale" : ", but was dropped by its prescale";
    text += line.prescale >= 0 ? fmt::format(" of {}\n", line.prescale) : "\n";
    text += stored_candidates(fired, line.columns);
  }
  return text;
}

void StoredDecisions::count(const RawEvent& event) {
  follow_configuration();
  const std::optional<StoredDecision> decision = read_decision(event.banks);
  if (!decision) return;
  if (decision->header.cause != 0) ++flagged_[stored_cause(decision->header.cause)];
  for (const StoredDecision::FiredLine& fired : decision->fired) {
    Count& count = count_of(line_of(*decision, fired.line).name);
    ++count.fired;
    count.passed += fired.passed ? 1 : 0;
  }
}

std::string StoredDecisions::totals() {
  follow_configuration();
  const auto& [configuration, begun, ended, sum, input] = file_.runs();
  std::string text;
  if (configuration_) {
    text += fmt::format("\nconfiguration {:016x}{}\n", configuration_->hash,
                        begun > 1 ? fmt::format(", of the last of {} runs", begun) : "");
    text += ended < begun ? "unfinished: an end record is missing\n"
                          : fmt::format("finished{}: {} read, {} accepted, {} rejected, {} flagged\n",
                                        sum.interrupted != 0 ? " after an interruption" : "", sum.read,
                                        sum.accepted, sum.rejected, sum.flagged);
    if (input.faults > 0)
      text += fmt::format("damaged input: {} faults, {} bytes skipped\n", input.faults, input.skipped_bytes);
    if (input.geometry != 0) text += fmt::format("geometry {:016x}\n", input.geometry);
  }
  for (const auto& [cause, events] : flagged_) text += fmt::format("flagged ({}): {}\n", cause, events);
  if (!counts_.empty()) text += fmt::format("\n{:>10} {:>10}  line, in the kept events\n", "fired", "passed");
  for (const Count& count : counts_)
    text += fmt::format("{:>10} {:>10}  {}\n", count.fired, count.passed, count.name);
  return text;
}

}  // namespace sluice
