// Runs once per job, so it is not optimised.
#include "host/bench/history.h"

#include <fmt/format.h>

#include <cstring>
#include <deque>
#include <fstream>

#include "stream/error.h"
#include "stream/json_file.h"

namespace sluice {
namespace {

// A result with the keys that all must have. "*" stands for any key, and an array holds at least one value.
constexpr const char* result_shape = R"({
  "date": "", "build": {"version": "", "commit": "", "compiler": ""},
  "hardware": {"backend": "", "device": "", "host": "", "cpus": 0},
  "cases": [{"name": "", "sequence": "", "input": "", "events": 0, "digest": "", "peak_megabytes": 0,
             "events_per_second": {"median": 0, "low": 0, "high": 0, "turns": [0]},
             "microseconds": {"*": {"median": 0, "low": 0, "high": 0, "turns": [0]}},
             "physics": {"*": 0}}]})";

void check_shape(const nlohmann::ordered_json& value, const nlohmann::ordered_json& shape,
                 const std::string& place) {
  if (std::strcmp(value.type_name(), shape.type_name()) != 0)
    refuse(place, fmt::format("expected {}, found {}", shape.type_name(), value.type_name()));
  if (shape.is_array() && (value.empty() || value.size() > most_turns))
    refuse(place, fmt::format("expected 1 to {} values", most_turns));
  if (shape.is_array() || shape.contains("*")) {
    const bool holds_numbers = shape.front().is_number();
    for (const auto& [key, one] : value.items()) {
      if (!holds_numbers || !one.is_number())
        check_shape(one, shape.front(), fmt::format("{}/{}", place, key));
    }
  } else if (shape.is_object()) {
    for (const auto& [key, part] : shape.items()) {
      if (!value.contains(key)) refuse(place, fmt::format("'{}' is missing", key));
      check_shape(value[key], part, fmt::format("{}/{}", place, key));
    }
  }
}

nlohmann::ordered_json parse_result(const std::string& text, const std::string& place) {
  static const auto shape = nlohmann::ordered_json::parse(result_shape);
  nlohmann::ordered_json result;
  try {
    result = parse_ordered_json(text.substr(0, text.size() - 1), place);
  } catch (const ConfigurationError& error) {
    throw ConfigurationError(std::string(error.what()) + ". If that result was cut short, delete its line");
  }
  if (!result.contains("version") || !result.contains("hardware"))
    refuse(place, "not a result of `sluice bench`");
  if (result["version"] != history_format_version)
    refuse(place + ": /version", fmt::format("this release reads version {}", history_format_version));
  check_shape(result, shape, place + ": ");
  return result;
}

struct HistoryEntry {
  std::string place, text;

  // A brace at the start of a line begins a result, so one that was laid out over many lines is read too.
  // A line that lost its brace must not spoil a whole result before it, which only a comment may follow.
  [[nodiscard]] bool ends_before(std::string_view line) const {
    if (line.starts_with('{')) return true;
    return text.find('\n') == text.size() - 1 && line[line.find_first_not_of(" \t\r")] != '/' &&
           nlohmann::json::accept(text);
  }
};

std::deque<HistoryEntry> history_entries(const std::filesystem::path& file, size_t last) {
  constexpr size_t most_result_bytes = size_t{16} << 20;
  std::ifstream stream(file, std::ios::binary);
  std::deque<HistoryEntry> entries;
  std::vector<char> buffer(most_result_bytes);
  for (size_t number = 1; stream.getline(buffer.data(), std::ssize(buffer)) || stream.gcount() > 0;
       ++number) {
    const std::string_view line(buffer.data(), stream.gcount() - (stream.good() ? 1 : 0));
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    if (entries.empty() || entries.back().ends_before(line))
      entries.push_back({fmt::format("{}: line {}", file.string(), number), ""});
    if (entries.size() > last) entries.pop_front();
    entries.back().text.append(line) += '\n';
    if (entries.back().text.size() >= most_result_bytes)
      refuse(entries.back().place, "over 16 MiB, so not a result of `sluice bench`");
  }
  if (!stream.is_open() || stream.bad()) refuse(file, std::strerror(errno));
  return entries;
}

}  // namespace

std::vector<nlohmann::ordered_json> read_history(const std::filesystem::path& file, size_t last) {
  std::vector<nlohmann::ordered_json> results;
  for (auto entries = history_entries(file, last); !entries.empty(); entries.pop_front())
    results.push_back(parse_result(entries[0].text, entries[0].place));
  return results;
}

std::vector<nlohmann::ordered_json> salvage_history(
    const std::filesystem::path& file, const std::function<void(const std::string&)>& on_damage) {
  std::vector<nlohmann::ordered_json> results;
  for (auto entries = history_entries(file, SIZE_MAX); !entries.empty(); entries.pop_front()) {
    try {
      results.push_back(parse_result(entries[0].text, entries[0].place));
    } catch (const ConfigurationError& error) {
      on_damage(error.what());
    }
  }
  return results;
}

void append_to_history(const std::filesystem::path& file, const nlohmann::ordered_json& result) {
  std::ifstream old(file, std::ios::binary);
  const bool lacks_newline = old.seekg(-1, std::ios::end) && old.get() != '\n';
  std::ofstream stream(file, std::ios::binary | std::ios::app);
  // In one write, so that jobs that end together do not mix their lines.
  stream << (lacks_newline ? "\n" : "") + result.dump() + "\n" << std::flush;
  if (!stream)
    throw std::runtime_error(fmt::format("{}: cannot write it: {}", file.string(), std::strerror(errno)));
}

}  // namespace sluice
