// Runs once per job, so it is not optimised.
#include "host/bench/suite.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/bench/history.h"
#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

constexpr int suite_format_version = 1;
using JsonType = nlohmann::json::value_t;

BenchCase parse_case(const nlohmann::json& json, const std::string& place) {
  check_keys(expect(json, JsonType::object, place),
             {"name", "sequence", "simulate", "inputs", "options", "validate", "events_per_packet"}, place);
  const auto arguments = [&](const char* key) {
    std::vector<std::string> words;
    for (const auto& word : member(json, key, JsonType::array, place)) {
      const std::string at = fmt::format("{}/{}/{}", place, key, words.size());
      words.push_back(word.is_number() ? word.dump() : expect(word, JsonType::string, at).get<std::string>());
    }
    return words;
  };
  BenchCase one{place,
                member(json, "name", JsonType::string, place),
                member(json, "sequence", JsonType::string, place),
                arguments("simulate"),
                arguments("inputs"),
                arguments("options")};
  if (one.sequence.empty()) refuse(place, "'sequence' is missing");
  if (one.simulate.empty() == one.inputs.empty()) refuse(place, "a case has either 'simulate' or 'inputs'");
  if (one.name.empty()) one.name = one.sequence;
  if (json.contains("validate")) one.validate = member(json, "validate", JsonType::boolean, place);
  if (one.feeds_only()) one.validate = false;
  if (json.contains("events_per_packet")) {
    const nlohmann::json& events = json["events_per_packet"];
    refuse_miswritten_number(events, place + "/events_per_packet", true);
    if (!events.is_number_integer() || events < 1 || events > UINT16_MAX || one.simulate.empty())
      refuse(place + "/events_per_packet",
             "expected a whole number from 1 to 65535, in a case with 'simulate'");
    one.events_per_packet = events;
  }
  return one;
}

}  // namespace

Suite read_suite(const std::filesystem::path& file, const std::vector<std::string>& chosen) {
  const auto json = expect(parse_json(read_json_text(file), file), JsonType::object, file);
  const std::string root = file.string() + ": ";
  check_keys(json, {"version", "description", "turns", "turn_seconds", "most_seconds", "cases"}, root);
  check_version(json, suite_format_version, root);
  Suite suite{absolute(file).parent_path(), {}};
  const auto number = [&](const std::string& key, double least, double most, double usual) -> double {
    return json.contains(key) ? bounded_number(json, file, "/" + key, least, most) : usual;
  };
  suite.turns = static_cast<int>(number("turns", 1, most_turns, suite.turns));
  suite.turn_seconds = number("turn_seconds", 0, 3600, suite.turn_seconds);
  suite.most_seconds = number("most_seconds", 0, 86'400, suite.most_seconds);

  std::vector<std::string> names;
  for (const auto& entry : member(json, "cases", JsonType::array, root)) {
    const std::string place = fmt::format("{}/cases/{}", root, names.size());
    const BenchCase one = parse_case(entry, place);
    if (std::ranges::count(names, one.name) > 0)
      refuse(place, fmt::format("'{}' appears twice; give one of them a \"name\"", one.name));
    names.push_back(one.name);
    if (chosen.empty() || std::ranges::count(chosen, one.name) > 0) suite.cases.push_back(one);
  }
  if (names.empty() || names.size() > 200) refuse(root + "/cases", "a suite has 1 to 200 cases");
  for (const std::string& name : chosen) {
    if (std::ranges::count(names, name) == 0) refuse(file, unknown("case", name, names));
  }
  return suite;
}

}  // namespace sluice
