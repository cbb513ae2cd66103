// Runs once per job, so it is not optimised.
#include "host/report/stored_decisions.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <utility>

#include "stream/spelling.h"

namespace sluice {
namespace {

std::string stored_cause(uint8_t cause) {
  return cause < cause_count ? name_of(static_cast<Cause>(cause)) : fmt::format("cause {}", cause);
}

nlohmann::ordered_json stored_rows(const StoredDecision::FiredLine& fired,
                                   const std::vector<StoredConfiguration::Column>& columns) {
  auto rows = nlohmann::ordered_json::array();
  for (const std::vector<uint32_t>& words : fired.rows) {
    // A resumed run of a later release may have added columns.
    if (columns.empty() || columns.size() > words.size()) break;
    nlohmann::ordered_json& row = rows.emplace_back();
    for (size_t c = 0; c < columns.size(); ++c) {
      row[columns[c].name] = static_cast<int32_t>(words[c]);
      if (columns[c].is_real)
        row[columns[c].name] = std::strtod(fmt::to_string(std::bit_cast<float>(words[c])).c_str(), nullptr);
    }
  }
  return rows;
}

// A table of as many columns as fit in a terminal, and then another with the next ones.
std::string rows_as_text(const nlohmann::ordered_json& rows) {
  constexpr size_t most_width = 110;
  if (rows.empty()) return {};
  std::string text;
  std::vector<std::string> lines(rows.size() + 1);
  const auto end_table = [&] {
    for (std::string& line : lines) text += std::exchange(line, "") + "\n";
  };
  for (const auto& [name, first] : rows[0].items()) {
    const size_t width = std::max<size_t>(name.size(), 11);
    if (lines[0].size() + width > most_width) end_table();
    lines[0] += fmt::format("  {:>{}}", name, width);
    for (size_t r = 0; r < rows.size(); ++r) {
      const nlohmann::ordered_json& value = rows[r][name];
      lines[r + 1] += fmt::format(
          "  {:>{}}", value.is_number_float() ? fmt::format("{:.6g}", value.get<double>()) : value.dump(),
          width);
    }
  }
  end_table();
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
    const nlohmann::ordered_json rows = stored_rows(fired, line.columns);
    text += rows_as_text(rows);
    if (!rows.empty() && fired.candidates > rows.size())
      text += fmt::format("  and {} more\n", fired.candidates - rows.size());
  }
  return text;
}

nlohmann::ordered_json StoredDecisions::explain_as_json(const RawEvent& event) {
  follow_configuration();
  const std::optional<StoredDecision> decision = read_decision(event.banks);
  if (!decision) return {};
  const DecisionHeader& header = decision->header;
  nlohmann::ordered_json json{{"configuration", fmt::format("{:016x}", header.configuration)},
                              {"position", header.position},
                              {"run", header.run},
                              {"number", header.number},
                              {"busy", header.is_busy != 0},
                              {"flag", nullptr},
                              {"lines", nlohmann::ordered_json::array()}};
  if (header.cause != 0) json["flag"] = {{"cause", stored_cause(header.cause)}, {"reason", decision->reason}};
  for (const StoredDecision::FiredLine& fired : decision->fired) {
    const auto line = line_of(*decision, fired.line);
    json["lines"].push_back({{"name", line.name},
                             {"passed", fired.passed},
                             {"count", fired.candidates},
                             {"candidates", stored_rows(fired, line.columns)}});
  }
  return json;
}

nlohmann::ordered_json StoredDecisions::totals_as_json() {
  follow_configuration();
  const auto& [configuration, begun, ended, sum, input, conditions] = file_.runs();
  nlohmann::ordered_json json{
      {"run", nullptr}, {"flagged_by_cause", flagged_}, {"lines", nlohmann::ordered_json::array()}};
  if (configuration_) {
    json["run"] = {{"configuration", fmt::format("{:016x}", configuration_->hash)},
                   {"finished", ended == begun},
                   {"interrupted", sum.interrupted != 0},
                   {"read", sum.read},
                   {"accepted", sum.accepted},
                   {"rejected", sum.rejected},
                   {"flagged", sum.flagged},
                   {"input_faults", input.faults},
                   {"skipped_bytes", input.skipped_bytes}};
  }
  for (const Count& count : counts_)
    json["lines"].push_back({{"name", count.name}, {"fired", count.fired}, {"passed", count.passed}});
  return json;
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
  const auto& [configuration, begun, ended, sum, input, conditions] = file_.runs();
  std::string text;
  if (configuration_) {
    text += fmt::format("\nconfiguration {:016x}{}\n", configuration_->hash,
                        begun > 1 ? fmt::format(", of the last of {} runs", begun) : "");
    text += ended < begun ? "unfinished: an end record is missing\n"
                          : fmt::format("finished{}: {} read, {} accepted, {} rejected, {} flagged\n",
                                        sum.interrupted != 0 ? " after an interruption" : "", sum.read,
                                        sum.accepted, sum.rejected, sum.flagged);
    if (input.faults > 0)
      text += fmt::format("damaged input: {}, {} bytes skipped\n", how_many(input.faults, "fault"),
                          input.skipped_bytes);
    if (input.geometry != 0) text += fmt::format("geometry {:016x}\n", input.geometry);
  }
  for (const auto& [cause, events] : flagged_) text += fmt::format("flagged ({}): {}\n", cause, events);
  if (!counts_.empty()) text += fmt::format("\n{:>10} {:>10}  line, in the kept events\n", "fired", "passed");
  for (const Count& count : counts_)
    text += fmt::format("{:>10} {:>10}  {}\n", count.fired, count.passed, count.name);
  return text;
}

}  // namespace sluice
