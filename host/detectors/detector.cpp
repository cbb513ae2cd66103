#include "host/detectors/detector.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "host/io/mdf/event_files.h"
#include "host/io/text/numbers.h"

namespace sluice {
namespace {

bool is_named_mdf(const std::filesystem::path& file) {
  return file.native().ends_with(".mdf") || file.native().ends_with(".mdf.gz") ||
         file.native().ends_with(".mep") || file.native().ends_with(".mep.gz");
}

}  // namespace

std::string SimulationOptions::text(const std::string& option) const {
  return given.contains(option) ? given.at(option) : "";
}

std::vector<std::filesystem::path> SimulationOptions::files() const {
  std::vector<std::filesystem::path> all;
  for (const auto& [option, value] : given) {
    if (option == "--hepmc" || option == "--hepmc-pile-up")
      all.emplace_back(value == "-" ? "/dev/stdin" : value);
  }
  return all;
}

std::vector<double> SimulationOptions::numbers(const std::string& option, size_t count) const {
  std::vector<double> values;
  if (!given.contains(option)) return values;
  bool are_numbers = true;
  for (const auto part : std::views::split(given.at(option), ',')) {
    const auto value = parse_field<double>(without_blanks({part.begin(), part.end()}));
    are_numbers = are_numbers && value;
    values.push_back(value.value_or(0));
  }
  if (are_numbers && values.size() == count) return values;
  throw ConfigurationError(
      fmt::format("{}: '{}' is not {}", option, given.at(option),
                  count == 1 ? "a number" : fmt::format("{} numbers with commas between them", count)));
}

std::optional<double> SimulationOptions::number(const std::string& option) const {
  return given.contains(option) ? std::optional(numbers(option, 1)[0]) : std::nullopt;
}

nlohmann::ordered_json Detector::display() const { return nlohmann::ordered_json::object(); }

std::unique_ptr<EventSource> Detector::read(const std::vector<std::filesystem::path>& files,
                                            const Complaints& complaints) const {
  return std::make_unique<EventFiles>(files, complaints.damage, complaints.skipped_bytes, reading.stop);
}

std::unique_ptr<EventSource> Detector::simulate(const SimulationOptions& /*options*/) const {
  throw ConfigurationError("this detector has no simulation, so it needs input files");
}

std::unique_ptr<Validation> Detector::validation(const Sequence& /*sequence*/,
                                                 const Complaints& /*complaints*/) const {
  throw ConfigurationError("--validate: this detector has no truth to compare with");
}

std::unique_ptr<Submission> Detector::submission(const Sequence& /*sequence*/,
                                                 const std::filesystem::path& /*file*/,
                                                 const Complaints& /*complaints*/) const {
  throw ConfigurationError("--submission: this sequence makes no hough_tracks, as the sequence 'hough' does");
}

bool are_all_mdf(const std::vector<std::filesystem::path>& files, std::string_view text) {
  if (std::ranges::all_of(files, is_named_mdf)) return true;
  if (const auto mdf = std::ranges::find_if(files, is_named_mdf); mdf != files.end())
    throw ConfigurationError(fmt::format("{}: one run reads {} or MDF, not both", mdf->string(), text));
  return false;
}

void DetectorType::check(const SimulationOptions& simulation) const {
  for (const auto& [option, value] : simulation.given) {
    const auto own = std::ranges::find(options, option, &Option::name);
    if (own != options.end()) {
      if (own->choices.empty() || std::ranges::count(own->choices, value) > 0) continue;
      throw ConfigurationError(fmt::format("{}: the detector '{}' simulates only {}, not '{}'", option, name,
                                           fmt::join(own->choices, ", "), value));
    }
    std::vector<std::string> takers;
    for (const DetectorType& other : detector_types()) {
      if (std::ranges::count(other.options, option, &Option::name) > 0) takers.push_back(other.name);
    }
    if (takers.empty()) throw ConfigurationError(option + ": no detector takes this option");
    const std::string last = takers.back();
    takers.pop_back();
    throw ConfigurationError(takers.empty()
                                 ? fmt::format("{}: only the detector '{}' takes this option", option, last)
                                 : fmt::format("{}: only the detectors '{}' and '{}' take this option",
                                               option, fmt::join(takers, "', '"), last));
  }
}

void DetectorType::check(const ReadOptions& reading, const std::vector<std::filesystem::path>& files) const {
  const bool is_text = !files.empty() && std::ranges::none_of(files, is_named_mdf);
  if (!reading.columns.empty() && !(is_text && reads_csv))
    throw ConfigurationError("--column: this input is no CSV with a header");
  if (!reading.truth.empty() && !(is_text && reads_truth_files))
    throw ConfigurationError("--truth: this input holds its own truth, if it has any");
  if (!reading.truth.empty() && InputPaths(reading.truth).size() != files.size()) {
    throw ConfigurationError(
        fmt::format("--truth: give it once for each of the {} inputs, in their order", files.size()));
  }
}

}  // namespace sluice
