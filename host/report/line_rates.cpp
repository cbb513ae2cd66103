#include "host/report/line_rates.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/validation/figures.h"
#include "stream/memory_plan.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

// Undefined if every event has a signal.
Figure scaled(Figure figure, double factor) { return figure ? Figure(*figure * factor) : std::nullopt; }

struct Rate {
  Rate(uint64_t passed, uint64_t in_background, uint64_t background, double input_khz)
      : count(passed),
        khz(scaled(ratio(in_background, background), input_khz)),
        error(scaled(share_error(in_background, background), input_khz)) {}
  Rate(uint64_t passed, uint64_t in_background, const LineRates& of)
      : Rate(passed, in_background, of.counts.background.events, of.input_khz) {}
  [[nodiscard]] std::string text() const {
    return fmt::format("{:>8}{:>10} +-{:>7}", count, as_decimal(khz, 1), as_decimal(error, 1));
  }
  [[nodiscard]] nlohmann::ordered_json json() const {
    return {{"count", count}, {"rate_khz", as_json(khz)}, {"error_khz", as_json(error)}};
  }

  uint64_t count;
  Figure khz, error;
};

Figure megabytes_per_second(uint64_t bytes, const LineRates& of) {
  return scaled(ratio(megabytes(bytes), of.counts.background.events), 1e3 * of.input_khz);
}

// Nothing if runs differ in it.
Figure common_prescale(size_t line, const LineRates& of) {
  const RunCounts& runs = of.by_run;
  if (runs.runs.empty()) return of.sequence.lines[line].prescale;
  for (size_t r = 1; r < runs.runs.size(); ++r) {
    if (runs.lines[r * runs.width + line].prescale != runs.lines[line].prescale) return std::nullopt;
  }
  return runs.lines[line].prescale;
}

Rate kept_in(const RunCounts::Run& run, double input_khz) {
  return {run.accepted + run.flagged, run.background_kept, run.background, input_khz};
}

}  // namespace

std::string LineRates::table() const {
  size_t width = 20;
  for (const Line& line : sequence.lines) width = std::max(line.name.size() + 1, width);
  std::string text = fmt::format("{:<{}}{:>8}{:>10}{:>10}{:>9}{:>8}{:>10}{:>10}{:>7}{:>9}\n",
                                 fmt::format("line, at {:g} MHz", input_khz / 1e3), width, "fired", "kHz", "",
                                 "prescale", "passed", "kHz", "", "alone", "MB/s");
  for (size_t l = 0; l < sequence.lines.size(); ++l) {
    const Line& line = sequence.lines[l];
    const Figure prescale = common_prescale(l, *this);
    text += fmt::format("{:<{}}{}{:>9}{}{:>7}{:>9}\n", line.name, width,
                        Rate(counts.fired[l], counts.background.fired[l], *this).text(),
                        prescale ? fmt::format("{:.3g}", *prescale) : "by run",
                        Rate(counts.passed(l), counts.background.passed[l], *this).text(), counts.alone[l],
                        as_decimal(megabytes_per_second(counts.background.bytes[l], *this), 0));
  }
  text += fmt::format("{:<{}}{}{:>16}\n", "all kept", width + 37,
                      Rate(counts.kept, counts.background.kept, *this).text(),
                      as_decimal(megabytes_per_second(counts.background.kept_bytes, *this), 0));
  if (counts.background.events == counts.events) return text;
  if (counts.background.events == 0)
    return text + "Rates need events without embedded signal, and there are none.\n";
  return text + fmt::format("Rates are those of the {} without embedded signal.\n",
                            how_many(counts.background.events, "event"));
}

nlohmann::ordered_json LineRates::json() const {
  using Json = nlohmann::ordered_json;
  Json lines = Json::array(), overlaps = Json::array();
  for (size_t l = 0; l < sequence.lines.size(); ++l) {
    const Line& line = sequence.lines[l];
    lines.push_back(
        {{"name", line.name},
         {"type", sequence.stages[line.stage].type->name},
         {"prescale", as_json(common_prescale(l, *this))},
         {"before_prescale", Rate(counts.fired[l], counts.background.fired[l], *this).json()},
         {"after_prescale", Rate(counts.passed(l), counts.background.passed[l], *this).json()},
         {"alone", counts.alone[l]},
         {"bandwidth_mb_per_s", as_json(megabytes_per_second(counts.background.bytes[l], *this))}});
    for (size_t other = 0; other < sequence.lines.size(); ++other)
      overlaps[l].push_back(counts.both_passed(l, other));
  }
  return {{"input_rate_khz", input_khz},
          {"events", counts.events},
          {"events_without_signal", counts.background.events},
          {"busy", counts.busy},
          {"kept", Rate(counts.kept, counts.background.kept, *this).json()},
          {"bandwidth_mb_per_s", as_json(megabytes_per_second(counts.background.kept_bytes, *this))},
          {"lines", lines},
          {"overlaps", overlaps}};
}

std::string LineRates::table_by_run() const {
  constexpr size_t most_shown = 20;
  std::string text = fmt::format("{:<11}{:>11}{:>11}{:>11}{:>9}{:>8}{:>10}\n", "run", "read", "accepted",
                                 "rejected", "flagged", "kept", "kHz");
  for (const RunCounts::Run& run : std::span(by_run.runs).first(std::min(by_run.runs.size(), most_shown))) {
    text += fmt::format("{:<11}{:>11}{:>11}{:>11}{:>9}{}\n", run.number, run.read, run.accepted,
                        run.read - run.accepted - run.flagged, run.flagged, kept_in(run, input_khz).text());
  }
  return by_run.runs.size() > most_shown ? text + "and more runs; --json lists them all\n" : text;
}

nlohmann::ordered_json LineRates::json_by_run() const {
  using Json = nlohmann::ordered_json;
  Json all = Json::array();
  for (const RunCounts::Run& run : by_run.runs) {
    Json lines = Json::array();
    for (size_t l = 0; l < by_run.width; ++l) {
      const RunCounts::OfLine& own = by_run.lines[all.size() * by_run.width + l];
      lines.push_back(
          {{"name", sequence.lines[l].name},
           {"prescale", own.prescale},
           {"before_prescale", Rate(own.fired, own.background_fired, run.background, input_khz).json()},
           {"after_prescale", Rate(own.passed, own.background_passed, run.background, input_khz).json()}});
    }
    all.push_back({{"run", run.number},
                   {"events",
                    {{"read", run.read},
                     {"accepted", run.accepted},
                     {"rejected", run.read - run.accepted - run.flagged},
                     {"flagged", run.flagged}}},
                   {"kept", kept_in(run, input_khz).json()},
                   {"lines", lines}});
  }
  return all;
}

}  // namespace sluice
