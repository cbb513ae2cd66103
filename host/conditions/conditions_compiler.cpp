// Runs once per job, so it is not optimised.
#include "host/conditions/conditions_compiler.h"

#include "stream/json_file.h"

namespace sluice {

Conditions ConditionsCompiler::constants_of(const ConditionsEntry& entry) {
  Conditions conditions = entry.detector->conditions();
  for (auto& [name, data] : conditions.data)
    data = constants_.try_emplace({reinterpret_cast<const char*>(data->data()), data->size()}, data)
               .first->second;
  for (const Adjustable::Part& part : entry.adjustable.parts) {
    const std::vector<int> sources = entry.adjustments.part(part.name).masked().sources;
    if (part.source_bits == 0 || sources.empty()) continue;
    for (const uint8_t type : part.bank_types)
      conditions.cabling.masked.push_back({type, part.source_bits, {sources.begin(), sources.end()}});
  }
  return conditions;
}

std::shared_ptr<const Sequence> ConditionsCompiler::varied(
    const std::map<std::string, Setting>& parameters) const {
  SequenceFile file = file_;
  for (const auto& [key, setting] : parameters) file.set(key, setting);
  return engine_.vary(file);
}

const Sequence& ConditionsCompiler::sequence_with(const std::map<std::string, Setting>& parameters,
                                                  const std::string& place) {
  if (parameters.empty()) return engine_.sequence();
  nlohmann::json values;
  for (const auto& named : parameters)
    std::visit([&](const auto& value) { values[named.first] = value; }, named.second.value);
  std::shared_ptr<const Sequence>& sequence = sequences_[values.dump()];
  try {
    if (!sequence) sequence = varied(parameters);
  } catch (const ConfigurationError& error) {
    if (std::string_view(error.what()).starts_with(place)) throw;
    refuse(place + "/set", error.what());
  }
  if (sequence) return *sequence;
  std::string culprit = place + "/set";
  for (const auto& one : parameters) {
    if (!varied({one})) culprit = one.second.place;
  }
  refuse(
      culprit,
      "this would change the memory plan, which is fixed for the job; give it with --set or in the sequence");
}

std::vector<int> ConditionsCompiler::masked_bins(const ConditionsEntry& entry) const {
  std::vector<int> bins;
  for (const HistogramInfo& info : engine_.sequence().histograms) {
    const Adjustable::Part* part = entry.adjustable.find(info.part);
    if (part == nullptr) continue;
    const Faulty masked = entry.adjustments.part(part->name).masked();
    int bin = info.place.first;
    for (const std::vector<int>& numbering : part->numberings) {
      for (const int source : numbering) {
        if (++bin; masked.has_source(source)) bins.push_back(bin);
      }
    }
  }
  return bins;
}

std::vector<std::string_view> ConditionsCompiler::record_of(const ConditionsEntry& entry,
                                                            const std::vector<std::string>& passed_over) {
  std::vector<std::string_view> pieces{"{"};
  for (const auto& [key, text] : entry.members) {
    if (pieces.size() > 1) pieces.emplace_back(",");
    if (key != "set" || passed_over.empty()) {
      pieces.emplace_back(*texts_.insert(text).first);
      continue;
    }
    nlohmann::json applied = nlohmann::json::parse("{" + text + "}")["set"];
    for (const std::string& name : passed_over) applied.erase(name);
    pieces.emplace_back(*texts_.insert(R"("set":)" + applied.dump()).first);
  }
  pieces.emplace_back("}");
  return pieces;
}

std::vector<CompiledConditions> ConditionsCompiler::compile(
    const ConditionsFile& file, Geometries& geometries,
    const std::function<bool(const std::string&)>& is_wanted) {
  const std::vector<Line>& lines = engine_.sequence().lines;
  std::vector<CompiledConditions> all;
  Conditions constants;
  uint64_t fingerprint = 0;
  std::vector<int> masked;
  file.for_each_entry(geometries, [&](const ConditionsEntry& entry) {
    if (entry.has_new_detector) {
      constants = constants_of(entry);
      fingerprint = entry.detector->geometry_fingerprint();
      masked = masked_bins(entry);
    }
    // Prescales are the host's affair, and need no other kernels.
    std::map<std::string, Setting> parameters;
    std::map<size_t, double> prescales;
    std::vector<std::string> passed_over;
    for (const auto& named : entry.settings) {
      if (!is_wanted(named.first)) {
        passed_over.push_back(named.first);
        continue;
      }
      const auto line =
          std::ranges::find_if(lines, [&](const Line& one) { return one.name + ".prescale" == named.first; });
      if (line == lines.end()) parameters.insert(named);
      if (line != lines.end()) prescales[line - lines.begin()] = checked_prescale(named.second, line->fires);
    }
    const Sequence& sequence = sequence_with(parameters, entry.place);
    std::shared_ptr<RunConditions> made;
    try {
      made = std::make_shared<RunConditions>(sequence, constants);
    } catch (const ConfigurationError& error) {
      refuse(entry.place, error.what());
    }
    for (const auto& [line, share] : prescales) made->prescales[line] = share;
    made->masked_bins = masked;
    made->record = record_of(entry, passed_over);
    all.push_back({entry.from, {fingerprint, entry.is_built_in}, made});
  });
  return all;
}

}  // namespace sluice
