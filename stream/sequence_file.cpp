// Runs once per job, so it is not optimised.
#include "stream/sequence_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "stream/declaration.h"
#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

using Json = nlohmann::json;

Setting parse_setting(const Json& value, const std::string& place) {
  if (value.is_number()) return {value.get<double>(), place};
  if (value.is_string()) return {value.get<std::string>(), place};
  refuse(place, fmt::format("expected number or string, found {}", value.type_name()));
}

HistogramEntry parse_histogram(const Json& json, const std::string& place) {
  check_keys(expect(json, Json::value_t::object, place), {"output", "column", "bins", "from", "to"}, place);
  for (const char* key : {"from", "to"}) {
    if (!json.contains(key) || !json[key].is_number() || !(std::abs(json[key].get<double>()) <= 1e30))
      refuse(fmt::format("{}/{}", place, key), "expected a number");
  }
  const Json bins = json.value("bins", Json(100));
  refuse_miswritten_number(bins, place + "/bins", true);
  if (!bins.is_number_integer() || bins < 1 || bins > Bins::most)
    refuse(place + "/bins", fmt::format("expected a whole number from 1 to {}", Bins::most));
  return {place,
          member(json, "output", Json::value_t::string, place),
          member(json, "column", Json::value_t::string, place),
          bins,
          json["from"],
          json["to"]};
}

AlgorithmEntry parse_algorithm(const Json& json, const std::string& place, bool is_line) {
  std::vector<std::string> keys{"type", "name", "parameters", "inputs", "histograms"};
  if (is_line) keys.emplace_back("prescale");
  check_keys(expect(json, Json::value_t::object, place), keys, place);
  if (!json.contains("type")) refuse(place, "'type' is missing");
  AlgorithmEntry entry{member(json, "type", Json::value_t::string, place),
                       member(json, "name", Json::value_t::string, place), place};
  if (is_line) {
    if (entry.name.size() > 100 ||
        std::ranges::any_of(entry.name, [](unsigned char c) { return std::iscntrl(c) != 0; }))
      refuse(place + "/name", "a line's name has at most 100 bytes, and no control characters");
    if (entry.name == "event") refuse(place + "/name", "that is the first column of decisions.csv");
    if (json.contains("prescale")) entry.prescale = parse_setting(json["prescale"], place + "/prescale");
  } else if (!std::ranges::all_of(entry.name,
                                  [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; })) {
    // It becomes part of file names.
    refuse(place + "/name", "a name has only letters, digits and underscores");
  }
  if (entry.name.empty()) entry.name = entry.type;

  const Json parameters = member(json, "parameters", Json::value_t::object, place);
  for (const auto& [key, value] : parameters.items())
    entry.parameters[key] = parse_setting(value, fmt::format("{}/parameters/{}", place, key));
  const Json inputs = member(json, "inputs", Json::value_t::object, place);
  for (const auto& [key, value] : inputs.items()) {
    entry.inputs[key] = expect(value, Json::value_t::string, fmt::format("{}/inputs/{}", place, key));
  }
  for (const Json& one : member(json, "histograms", Json::value_t::array, place))
    entry.histograms.push_back(
        parse_histogram(one, fmt::format("{}/histograms/{}", place, entry.histograms.size())));
  return entry;
}

}  // namespace

SequenceFile parse_sequence(const std::string& text, const std::string& origin) {
  const Json json = parse_json(text, origin);
  const std::string root = origin + ": ";
  check_keys(expect(json, Json::value_t::object, origin),
             {"$schema", "version", "description", "detector", "algorithms", "lines"}, root);
  check_version(json, sequence_format_version, root);
  SequenceFile sequence{origin, member(json, "detector", Json::value_t::string, root), {}};
  if (sequence.detector.empty()) refuse(origin, "'detector' is missing");

  const Json algorithms = member(json, "algorithms", Json::value_t::array, root);
  if (algorithms.empty() ||
      algorithms.size() + member(json, "lines", Json::value_t::array, root).size() > max_stages) {
    refuse(root + "/algorithms",
           fmt::format("a sequence has 1 to {} algorithms, its lines included", max_stages));
  }
  std::set<std::string> names;
  for (const bool are_lines : {false, true}) {
    const char* key = are_lines ? "lines" : "algorithms";
    auto& entries = are_lines ? sequence.lines : sequence.algorithms;
    for (const Json& one : member(json, key, Json::value_t::array, root)) {
      const std::string place = fmt::format("{}/{}/{}", root, key, entries.size());
      const AlgorithmEntry& entry = entries.emplace_back(parse_algorithm(one, place, are_lines));
      for (auto& [name, setting] : entries.back().parameters)
        setting.folder = std::filesystem::path(origin).parent_path();
      if (!names.insert(entry.name).second)
        refuse(place, fmt::format("'{}' appears twice; give one of them a \"name\"", entry.name));
    }
  }
  return sequence;
}

SequenceFile read_sequence(const std::filesystem::path& file) {
  return parse_sequence(read_json_text(file), file);
}

void SequenceFile::set(const std::string& assignment) {
  const std::string place = "--set " + assignment;
  // A line's name may hold any sign, and so may its cuts.
  size_t past_name = 0;
  for (const AlgorithmEntry& line : lines) {
    if (assignment.starts_with(line.name + ".")) past_name = std::max(line.name.size(), past_name);
  }
  const size_t equals = assignment.find('=', past_name);
  if (equals == std::string::npos || assignment.rfind('.', equals) == std::string::npos)
    refuse(place, "expected ALGORITHM.PARAMETER=VALUE");
  const std::string text = assignment.substr(equals + 1);
  Setting setting{text, place};
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) setting.value = number;
  set(assignment.substr(0, equals), setting);
}

void SequenceFile::set(const std::string& key, const Setting& setting) {
  const size_t dot = key.rfind('.');
  if (dot == std::string::npos) refuse(setting.place, "expected ALGORITHM.PARAMETER or LINE.prescale");
  const std::string name = key.substr(0, dot), parameter = key.substr(dot + 1);
  const auto line = std::ranges::find(lines, name, &AlgorithmEntry::name);
  const auto algorithm = std::ranges::find(algorithms, name, &AlgorithmEntry::name);
  if (line == lines.end() && algorithm == algorithms.end()) {
    std::vector<std::string> names;
    for (const auto* entries : {&algorithms, &lines})
      std::ranges::transform(*entries, std::back_inserter(names), &AlgorithmEntry::name);
    refuse(setting.place, unknown("algorithm", name, names));
  }
  AlgorithmEntry& entry = line != lines.end() ? *line : *algorithm;
  (line != lines.end() && parameter == "prescale" ? entry.prescale : entry.parameters[parameter]) = setting;
}

}  // namespace sluice
