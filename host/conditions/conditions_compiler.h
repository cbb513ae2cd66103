// Turns entries into what the engine goes by. All that entries have in common is kept once.
#pragma once

#include "host/conditions/conditions_file.h"
#include "stream/run_conditions.h"

namespace sluice {

struct CompiledConditions {
  uint32_t from;
  ExpectedGeometry geometry;
  std::shared_ptr<const RunConditions> conditions;
};

class ConditionsCompiler {
 public:
  // Both must outlive it, and it must outlive all that it makes.
  ConditionsCompiler(const Engine& engine, const SequenceFile& file) : engine_(engine), file_(file) {}

  // Of the settings, it takes those that are wanted. Throws ConfigurationError.
  std::vector<CompiledConditions> compile(const ConditionsFile& file, Geometries& geometries,
                                          const std::function<bool(const std::string&)>& is_wanted);

 private:
  Conditions constants_of(const ConditionsEntry& entry);
  const Sequence& sequence_with(const std::map<std::string, Setting>& parameters, const std::string& place);
  [[nodiscard]] std::shared_ptr<const Sequence> varied(
      const std::map<std::string, Setting>& parameters) const;
  [[nodiscard]] std::vector<int> masked_bins(const ConditionsEntry& entry) const;
  std::vector<std::string_view> record_of(const ConditionsEntry& entry,
                                          const std::vector<std::string>& passed_over);

  const Engine& engine_;
  const SequenceFile& file_;
  std::map<std::string_view, Conditions::Data> constants_;  // by their bytes
  std::map<std::string, std::shared_ptr<const Sequence>> sequences_;
  std::set<std::string> texts_;
};

}  // namespace sluice
