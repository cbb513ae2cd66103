#include "host/report/line_rates.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/validation/figures.h"
#include "stream/memory_plan.h"

namespace sluice {
namespace {

struct Rate {
  Rate(uint64_t passed, const LineRates& of) : count(passed) {
    const uint64_t events = std::max<uint64_t>(of.counts.events, 1);
    khz = of.input_khz * static_cast<double>(count) / static_cast<double>(events);
    error = of.input_khz * share_error(count, events).value_or(0);
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("{:>8}{:>10.1f} +-{:>7.1f}", count, khz, error);
  }
  [[nodiscard]] nlohmann::ordered_json json() const {
    return {{"count", count}, {"rate_khz", khz}, {"error_khz", error}};
  }

  uint64_t count;
  double khz, error;
};

double megabytes_per_second(uint64_t bytes, const LineRates& of) {
  return megabytes(bytes) * 1e3 * of.input_khz / static_cast<double>(std::max<uint64_t>(of.counts.events, 1));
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
    text +=
        fmt::format("{:<{}}{}{:>9.3g}{}{:>7}{:>9.0f}\n", line.name, width,
                    Rate(counts.fired[l], *this).text(), line.prescale, Rate(counts.passed(l), *this).text(),
                    counts.alone[l], megabytes_per_second(counts.bytes[l], *this));
  }
  return text + fmt::format("{:<{}}{}{:>16.0f}\n", "all kept", width + 37, Rate(counts.kept, *this).text(),
                            megabytes_per_second(counts.kept_bytes, *this));
}

nlohmann::ordered_json LineRates::json() const {
  using Json = nlohmann::ordered_json;
  Json lines = Json::array(), overlaps = Json::array();
  for (size_t l = 0; l < sequence.lines.size(); ++l) {
    const Line& line = sequence.lines[l];
    lines.push_back({{"name", line.name},
                     {"type", sequence.stages[line.stage].type->name},
                     {"prescale", line.prescale},
                     {"before_prescale", Rate(counts.fired[l], *this).json()},
                     {"after_prescale", Rate(counts.passed(l), *this).json()},
                     {"alone", counts.alone[l]},
                     {"bandwidth_mb_per_s", megabytes_per_second(counts.bytes[l], *this)}});
    for (size_t other = 0; other < sequence.lines.size(); ++other)
      overlaps[l].push_back(counts.both_passed(l, other));
  }
  return {{"input_rate_khz", input_khz},
          {"events", counts.events},
          {"busy", counts.busy},
          {"kept", Rate(counts.kept, *this).json()},
          {"bandwidth_mb_per_s", megabytes_per_second(counts.kept_bytes, *this)},
          {"lines", lines},
          {"overlaps", overlaps}};
}

}  // namespace sluice
