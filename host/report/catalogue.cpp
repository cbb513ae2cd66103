// Runs once per job, so it is not optimised.
#include "host/report/catalogue.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace sluice {
namespace {

using SchemaJson = nlohmann::ordered_json;

std::string preset_of(const ParameterInfo& p) {
  if (p.text) return "none";
  if (!p.choices.empty()) return p.choices.front();
  return fmt::format("{}{}{}", p.preset, p.unit.empty() ? "" : " ", p.unit);
}

std::string range_of(const ParameterInfo& p) {
  if (p.text) return "text";
  return p.choices.empty() ? fmt::format("{} to {}", p.bounds.min, p.bounds.max)
                           : fmt::to_string(fmt::join(p.choices, ", "));
}

// What an algorithm reads, writes and counts, as pairs of a heading and a text.
std::vector<std::pair<std::string, std::string>> ports_of(const Sequence& all, const Stage& stage,
                                                          bool with_columns) {
  std::vector<std::pair<std::string, std::string>> lines;
  lines.reserve(stage.banks.size() + stage.inputs.size() + stage.slots.size());
  for (const Stage::BankPort& port : stage.banks) lines.emplace_back("reads", port.detector + " banks");
  lines.erase(std::ranges::unique(lines).begin(), lines.end());
  for (const Stage::InputPort& port : stage.inputs) {
    lines.emplace_back("reads", fmt::format("{} ({}){}", port.name, port.layout->name,
                                            port.is_optional ? ", if the sequence has them" : ""));
  }
  for (const Stage::MeanPort& mean : stage.means)
    lines.emplace_back("measures", fmt::format("{} ({}): {}", mean.name, mean.unit, mean.meaning));
  std::vector<std::string> histograms;
  for (const HistogramInfo& info : all.histograms) {
    if (&all.stages[info.stage] == &stage) histograms.push_back(info.name);
  }
  if (!histograms.empty()) lines.emplace_back("histograms", fmt::to_string(fmt::join(histograms, ", ")));
  for (const int s : stage.slots) {
    const Slot& slot = all.slots[s];
    if (slot.kind == Slot::Kind::counter && !slot.name.empty())
      lines.emplace_back("counts", slot.name + ": " + slot.meaning);
    if (!slot.physics) continue;
    std::vector<std::string> columns;
    for (int c = 0; with_columns && c < slot.layout->column_count; ++c)
      columns.emplace_back(slot.layout->columns[c].name);
    lines.emplace_back("writes", fmt::format("{} ({}){}{}", slot.name, slot.layout->name,
                                             with_columns ? ": " : "", fmt::join(columns, ", ")));
  }
  return lines;
}

// Columns without a meaning of their own share the row of the one before.
std::string table_of_columns(const Layout& layout) {
  std::string text = fmt::format("\n### {}\n\n| column | unit | meaning |\n|---|---|---|\n", layout.name);
  for (int c = 0; c < layout.column_count;) {
    const char* meaning = layout.columns[c].meaning;
    std::vector<std::string_view> names, units;
    do {
      const ColumnInfo& column = layout.columns[c];
      names.emplace_back(column.name);
      if (*column.unit != '\0' && (units.empty() || units.back() != column.unit))
        units.emplace_back(column.unit);
      ++c;
    } while (c < layout.column_count && *layout.columns[c].meaning == '\0');
    text += fmt::format("| `{}` | {} | {} |\n", fmt::join(names, "`, `"), fmt::join(units, ", "), meaning);
  }
  return text;
}

SchemaJson schema_of(const ParameterInfo& p) {
  SchemaJson schema{
      {"description", p.unit.empty() ? p.meaning : fmt::format("{} In {}.", p.meaning, p.unit)}};
  const auto number = [&](double value) {
    return p.whole ? SchemaJson(static_cast<int64_t>(value)) : SchemaJson(value);
  };
  if (p.text) {
    schema["type"] = "string";
  } else if (p.choices.empty()) {
    schema.update({{"type", p.whole ? "integer" : "number"},
                   {"default", number(p.preset)},
                   {"minimum", number(p.bounds.min)},
                   {"maximum", number(p.bounds.max)}});
  } else {
    schema.update({{"enum", p.choices}, {"default", p.choices.front()}});
  }
  return schema;
}

SchemaJson closed_object(const SchemaJson& properties) {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", properties}};
}

SchemaJson schema_of(const Stage& stage, bool as_line) {
  SchemaJson parameters = SchemaJson::object();
  for (const ParameterInfo& p : stage.parameters) parameters[p.name] = schema_of(p);
  SchemaJson inputs = SchemaJson::object();
  for (const Stage::InputPort& port : stage.inputs) {
    inputs[port.name] = {{"type", "string"},
                         {"description", fmt::format("ALGORITHM.OUTPUT that gives {}.", port.layout->name)}};
  }
  SchemaJson schema = closed_object({{"type", {{"const", stage.name}}},
                                     {"name", {{"type", "string"}, {"pattern", "^[A-Za-z0-9_]*$"}}},
                                     {"parameters", closed_object(parameters)},
                                     {"inputs", closed_object(inputs)},
                                     {"histograms", {{"$ref", "#/$defs/histograms"}}}});
  if (stage.names_parameters)
    schema["properties"]["parameters"]["additionalProperties"] = {{"type", "number"}};
  // A decay's daughters may name their sources.
  if (stage.may_be_algorithm) schema["properties"]["inputs"]["additionalProperties"] = {{"type", "string"}};
  if (as_line) {
    schema["properties"]["name"] = {{"type", "string"}, {"maxLength", 100}};
    schema["properties"]["prescale"] = {{"type", "number"}, {"minimum", 0}, {"maximum", 1}, {"default", 1}};
  }
  schema.update({{"required", SchemaJson::array({"type"})}, {"description", stage.type->summary}});
  return schema;
}

}  // namespace

std::string catalogue_text(const Sequence& algorithms) {
  std::string text;
  for (const Stage& stage : algorithms.stages) {
    text += fmt::format("\n{}{}: {}\n", stage.name, stage.fires ? " (a line)" : "", stage.type->summary);
    for (const auto& [verb, what] : ports_of(algorithms, stage, true))
      text += fmt::format("  {:<6} {}\n", verb, what);
    for (const ParameterInfo& p : stage.parameters) {
      text += fmt::format("  {} = {}  ({})\n      {}\n", p.name, preset_of(p), range_of(p), p.meaning);
    }
  }
  return text;
}

std::string catalogue_markdown(const Sequence& algorithms) {
  std::string text =
      "# Algorithms and parameters\n\nGenerated by `sluice list --markdown`. Each input and output is "
      "followed by its collection, whose [columns](#columns) are defined at the end.\n";
  for (const Stage& stage : algorithms.stages) {
    text +=
        fmt::format("\n## {}\n\n{}{}\n\n", stage.name, stage.fires ? "A line. " : "", stage.type->summary);
    for (const auto& [verb, what] : ports_of(algorithms, stage, false))
      text += fmt::format("- {} {}\n", verb, what);
    if (stage.parameters.empty()) continue;
    text += "\n| parameter | default | range | meaning |\n|---|---|---|---|\n";
    for (const ParameterInfo& p : stage.parameters) {
      text += fmt::format("| `{}` | {} | {} | {} |\n", p.name, preset_of(p), range_of(p), p.meaning);
    }
  }
  std::map<std::string, const Layout*> layouts;
  for (const Slot& slot : algorithms.slots) {
    if (slot.physics && *slot.layout->columns[0].meaning != '\0') layouts[slot.layout->name] = slot.layout;
  }
  text +=
      "\n## Columns\n\nRows count from 0 within each event. A dump adds the columns `event`, `run` and "
      "`event_number`, and lists a "
      "track's hits with spaces between them.\n";
  for (const auto& [name, layout] : layouts) text += table_of_columns(*layout);
  return text;
}

std::string catalogue_schema(const Sequence& algorithms, const std::vector<std::string>& detectors) {
  SchemaJson choices = SchemaJson::array(), lines = SchemaJson::array();
  for (const Stage& stage : algorithms.stages) {
    if (stage.fires) lines.push_back(schema_of(stage, true));
    if (!stage.fires || stage.may_be_algorithm) choices.push_back(schema_of(stage, false));
  }
  SchemaJson schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                    {"title", "Sluice sequence"},
                    {"required", SchemaJson::array({"detector", "algorithms"})}};
  schema.update(
      closed_object({{"$schema", {{"type", "string"}}},
                     {"version", {{"const", sequence_format_version}}},
                     {"description", {{"type", "string"}}},
                     {"detector", {{"enum", detectors}}},
                     {"algorithms", {{"type", "array"}, {"minItems", 1}, {"items", {{"oneOf", choices}}}}},
                     {"lines", {{"type", "array"}, {"items", {{"oneOf", lines}}}}}}));
  SchemaJson histogram = closed_object(
      {{"output", {{"type", "string"}}},
       {"column", {{"type", "string"}}},
       {"bins", {{"type", "integer"}, {"minimum", 1}, {"maximum", Bins::most}, {"default", 100}}},
       {"from", {{"type", "number"}}},
       {"to", {{"type", "number"}}}});
  histogram["required"] = SchemaJson::array({"column", "from", "to"});
  schema["$defs"]["histograms"] = {{"type", "array"}, {"items", histogram}};
  return schema.dump(2) + "\n";
}

}  // namespace sluice
