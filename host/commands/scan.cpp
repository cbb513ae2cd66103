// Runs once per job, so it is not optimised.
#include "host/job/scan.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "host/commands/commands.h"
#include "host/commands/interruption.h"
#include "host/report/html_page.h"
#include "stream/json_file.h"

namespace sluice {
namespace {

std::string rate_cell(const nlohmann::ordered_json& rate) {
  return fmt::format("{:>10.1f} +-{:>7.1f}", rate["rate_khz"].get<double>(), rate["error_khz"].get<double>());
}

std::string efficiency_cell(const nlohmann::ordered_json& share) {
  if (share["efficiency"].is_null()) return fmt::format("{:>16}", "-");
  return fmt::format("{:>8.1f} +-{:>5.1f}", 100 * share["efficiency"].get<double>(),
                     100 * share["error"].get<double>());
}

std::string scan_table(const nlohmann::ordered_json& scan, const nlohmann::ordered_json& whole) {
  const std::string name =
      fmt::format("{}.{}", scan["line"].get<std::string>(), scan["parameter"].get<std::string>());
  const auto value = [](const nlohmann::ordered_json& point) {
    return fmt::format("{:>12}", point["value"].get<double>());
  };
  std::string text = fmt::format("\n{}\n{:>12}{:>20}{:>16}{:>16}{:>20}{:>16}\n", name, "value", "rate, kHz",
                                 "efficiency, %", "by signal, %", "all lines, kHz", "all lines, %");
  for (const auto& point : scan["points"]) {
    text += value(point) + rate_cell(point["rate"]["line"]) + efficiency_cell(point["efficiency"]["line"]) +
            efficiency_cell(point["efficiency"]["on_signal"]) + rate_cell(point["rate"]["all_lines"]) +
            efficiency_cell(point["efficiency"]["all_lines"]) + "\n";
  }
  for (const auto& [decay, counts] : whole["signal"]["decays"].items()) {
    if (whole["signal"]["decays"].size() == 1) break;
    text += fmt::format("\n{}\n{:>12}{:>16}{:>16}\n", decay, "value", "efficiency, %", "by signal, %");
    for (const auto& point : scan["points"]) {
      text += value(point) + efficiency_cell(point["decays"][decay]["line"]) +
              efficiency_cell(point["decays"][decay]["on_signal"]) + "\n";
    }
  }
  if (whole["most_khz"].is_null()) return text;
  const double most = whole["most_khz"];
  return text + (scan["best"].is_null()
                     ? fmt::format("\nno value keeps any signal within {} kHz\n", most)
                     : fmt::format("\nbest within {} kHz: {}={}\n", most, name, scan["best"].get<double>()));
}

std::string scan_text(const nlohmann::ordered_json& whole) {
  std::string text = fmt::format("background: {} events, at {:g} MHz\n", whole["background"]["events"].dump(),
                                 whole["input_rate_khz"].get<double>() / 1e3);
  for (const auto& [decay, counts] : whole["signal"]["decays"].items()) {
    text += decay == "unmarked"
                ? fmt::format("signal: no decay is marked, so all {} events count\n", counts["events"].dump())
                : fmt::format("{}: {} reconstructible of {}\n", decay, counts["reconstructible"].dump(),
                              counts["events"].dump());
  }
  if (whole["signal"]["left_out"] > 0)
    text += fmt::format("{} events of the signal sample have no marked decay, and are left out\n",
                        whole["signal"]["left_out"].dump());
  if (whole["flagged"] > 0) {
    text += fmt::format("{} events were flagged, and fire no line at any value\n", whole["flagged"].dump());
  }
  for (const auto& scan : whole["scans"]) text += scan_table(scan, whole);
  return text;
}

}  // namespace

int scan(const ScanCommand& command) {
  std::vector<std::filesystem::path> taken = command.signal;
  taken.insert(taken.end(), command.background.begin(), command.background.end());
  taken.emplace_back(command.job.setup.sequence);
  for (const std::filesystem::path& output : {command.report, command.json}) {
    if (std::ranges::any_of(taken, [&](const auto& other) { return is_same_file(output, other); }))
      throw ConfigurationError(
          fmt::format("{}: this scan already reads or writes that file", output.string()));
    taken.push_back(output);
  }
  const Interruption interruption;
  ignore_write_signals();
  std::optional<HtmlPage> page;
  std::optional<TextFile> json;
  if (!command.report.empty()) page.emplace("report/scan.html", command.report);
  if (!command.json.empty()) json.emplace(command.json);
  const auto tell = [](const Message& message) { fmt::print(stderr, "sluice: {}\n", message.text); };
  const nlohmann::ordered_json whole =
      scan_lines({command.job, command.varied, command.signal, command.background, command.most_khz},
                 {.tell = tell, .stop = &Interruption::requested});
  if (whole["interrupted"]) return Interruption::exit_status();

  const std::string data = json_text(whole, 1) + "\n";
  if (page) page->close(data);
  if (json) json->write(data), json->close();
  fmt::print(is_standard_output(command.report) || is_standard_output(command.json) ? stderr : stdout, "{}",
             scan_text(whole));
  return whole["input_faults"] > 0 ? 1 : 0;
}

}  // namespace sluice
