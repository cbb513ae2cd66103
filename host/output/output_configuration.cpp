// Runs once per job, so it is not optimised.
#include "host/output/output_configuration.h"

#include <xxhash.h>

#include <nlohmann/json.hpp>
#include <span>

#include "stream/json_file.h"

namespace sluice {
namespace {

nlohmann::json resolved_value(const ParameterInfo& parameter) {
  if (parameter.text) return *parameter.text;
  if (!parameter.choices.empty()) return parameter.choices[static_cast<size_t>(parameter.value)];
  if (parameter.whole) return static_cast<int64_t>(parameter.value);
  return parameter.value;
}

nlohmann::json resolved_stage(const Sequence& sequence, const Stage& stage) {
  nlohmann::json entry{{"type", stage.type->name}, {"name", stage.name}};
  for (const ParameterInfo& parameter : stage.parameters)
    entry["parameters"][parameter.name] = resolved_value(parameter);
  for (const Stage::InputPort& input : stage.inputs) {
    if (!input.name.empty()) entry["inputs"][input.name] = sequence.label(input.slot);
  }
  return entry;
}

nlohmann::json candidate_columns(const Sequence& sequence, const Line& line) {
  auto columns = nlohmann::json::array();
  if (line.candidates < 0) return columns;
  const Layout& layout = *sequence.slots[line.candidates].layout;
  for (const ColumnInfo& column : std::span(layout.columns, layout.column_count))
    columns.push_back({{"name", column.name}, {"type", column.type == ColumnType::real ? "float" : "int"}});
  return columns;
}

}  // namespace

std::string describe_configuration(const std::string& detector, const Sequence& sequence) {
  nlohmann::json whole;
  nlohmann::json& file = whole["sequence"] = {{"version", sequence_format_version}, {"detector", detector}};
  for (const Stage& stage : sequence.stages) {
    if (!stage.fires) file["algorithms"].push_back(resolved_stage(sequence, stage));
  }
  for (const Line& line : sequence.lines) {
    file["lines"].emplace_back(resolved_stage(sequence, sequence.stages[line.stage]))["prescale"] =
        line.prescale;
    whole["columns"][line.name] = candidate_columns(sequence, line);
  }
  for (const std::filesystem::path& read : sequence.files)
    whole["files"][read.filename().string()] = configuration_hash(read_json_text(read));
  return json_text(whole);
}

bool can_go_on(const std::string& stored, const std::string& current) {
  const auto settings_of = [](const std::string& text) {
    nlohmann::json whole = nlohmann::json::parse(text, nullptr, false), by_name;
    if (!whole.is_object() || !whole["sequence"].is_object()) return by_name;
    for (const char* list : {"algorithms", "lines"}) {
      for (const nlohmann::json& entry : whole["sequence"][list])
        by_name[entry.contains("name") ? entry["name"].dump() : ""] = entry;
    }
    return by_name;
  };
  const nlohmann::json before = settings_of(stored), now = settings_of(current);
  const nlohmann::json changes = nlohmann::json::diff(before, now);
  return before.size() == now.size() && std::ranges::all_of(changes, [](const nlohmann::json& change) {
           const std::string path = change["path"];
           return (change["op"] == "add" && path.find("/parameters/") != std::string::npos) ||
                  path.ends_with("/max_bytes") || path.ends_with("/max_pairs") ||
                  path.ends_with("/max_combinations");
         });
}

uint64_t configuration_hash(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

StoredConfiguration::StoredConfiguration(const std::string& text) : hash(configuration_hash(text)) {
  try {
    const nlohmann::json whole = parse_json(text, "");
    const nlohmann::json& file = whole.at("sequence");
    sequence = file.dump(2) + "\n";
    for (const nlohmann::json& entry : file.value("lines", nlohmann::json::array())) {
      StoredLine& line = lines.emplace_back(StoredLine{entry.at("name"), entry.at("prescale")});
      for (const nlohmann::json& column : whole.at("columns").at(line.name))
        line.columns.push_back({column.at("name"), column.at("type") == "float"});
    }
  } catch (const std::exception&) {
    throw std::runtime_error("its configuration is malformed");
  }
}

}  // namespace sluice
