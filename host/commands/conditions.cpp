// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <bitset>
#include <nlohmann/json.hpp>

#include "host/commands/commands.h"
#include "host/commands/progress.h"
#include "host/io/mdf/event_files.h"
#include "host/monitoring/survey.h"
#include "stream/json_file.h"

namespace sluice {
namespace {

// All of them for text, or for a pipe, which cannot be read twice.
std::bitset<256> bank_types_in(const std::vector<std::filesystem::path>& inputs) {
  constexpr int first_events = 16;
  std::bitset<256> types;
  EventFiles events(inputs, ignore_damage);
  const bool are_files =
      std::ranges::all_of(inputs, [](const auto& input) { return is_regular_file(input); });
  for (int i = 0; are_files && i < first_events; ++i) {
    if (const std::optional<RawEvent> event = events.next())
      for_each_unwrapped(event->banks, [&](const RawBank& bank) { types.set(bank.type); });
  }
  return types;
}

std::string detector_with(const std::bitset<256>& types, const std::filesystem::path& input) {
  std::vector<std::map<int, std::string>> kinds;  // barrels share their banks
  std::string found;
  for (const DetectorType& type : detector_types()) {
    const bool has_any = std::ranges::any_of(type.banks, [&](const auto& bank) { return types[bank.first]; });
    if (!has_any || std::ranges::count(kinds, type.banks) > 0) continue;
    kinds.push_back(type.banks);
    found = kinds.size() == 1 ? type.name : "composite";
  }
  if (!found.empty()) return found;
  throw ConfigurationError(fmt::format("{}: its banks do not tell the detector; give --detector, one of {}",
                                       input.string(), fmt::join(detector_names(), ", ")));
}

// The decoders of the parts that the input has, and what finds the beam. The ECAL's comes last, since it
// flags an event that lacks a card.
SequenceFile survey_sequence(const std::string& detector, const Adjustable& adjustable,
                             const std::bitset<256>& types) {
  SequenceFile file{"sluice conditions", detector, {}};
  bool has_beam = false;
  for (const Adjustable::Part& part : adjustable.parts) {
    if (types.any() && std::ranges::none_of(part.bank_types, [&](uint8_t type) { return types[type]; }))
      continue;
    std::vector<std::string> steps = part.algorithms;
    if (!has_beam) steps.insert(steps.end(), part.beam_algorithms.begin(), part.beam_algorithms.end());
    has_beam = has_beam || !part.beam_algorithms.empty();
    for (const std::string& step : steps) {
      const std::string type = step.substr(0, step.find('.'));
      if (file.algorithms.empty() || file.algorithms.back().type != type)
        file.algorithms.push_back({type, type, file.origin});
      if (step != type) file.set(step);
    }
  }
  if (file.algorithms.empty())
    throw ConfigurationError(
        fmt::format("the input has no part of the detector '{}' that can be measured", detector));
  return file;
}

}  // namespace

int conditions(const ConditionsCommand& command) {
  JobOptions options = command.job;
  options.setup.engine.surveys = true;
  const std::bitset<256> types = bank_types_in(options.inputs);
  const std::string name =
      command.detector.empty() ? detector_with(types, options.inputs.front()) : command.detector;
  const SequenceFile file =
      survey_sequence(name, make_detector(name, options.geometry, "--detector")->adjustable(), types);
  ProgressBar progress;
  const auto warn = [&](const std::string& text) {
    progress.erase();
    fmt::print(stderr, "sluice: {}\n", text);
  };
  Job job(options, {.tell = [&](const Message& message) { warn(message.text); }, .sequence = &file});
  const Adjustable adjustable = job.detector().adjustable();
  const Reference reference = options.reference.empty() ? Reference() : Reference(options.reference);
  Survey survey(job.engine().sequence(), adjustable, reference);
  const JobResult result = job.run({&survey, &progress});
  progress.erase();

  nlohmann::ordered_json entries = survey.entries(warn);
  if (entries.empty()) throw std::runtime_error("the input has no sound event");
  if (exists(options.geometry)) entries[0]["geometry"] = absolute(options.geometry).string();
  if (options.geometry == "magnet-up" && !exists(options.geometry)) entries[0]["polarity"] = "up";
  std::vector<std::string> lines;
  for (const nlohmann::ordered_json& entry : entries) lines.push_back(json_text(entry));
  fmt::print("{{\"version\": 1, \"runs\": [\n  {}\n]}}\n", fmt::join(lines, ",\n  "));
  return result.summary.input_faults > 0 ? 1 : 0;
}

}  // namespace sluice
