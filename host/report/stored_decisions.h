// What an output file says of its own decisions, for `sluice inspect`.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "host/io/mdf/event_files.h"
#include "host/output/decision_bank.h"
#include "host/output/output_configuration.h"

namespace sluice {

// Its functions throw std::runtime_error if a decision or the configuration is malformed.
class StoredDecisions {
 public:
  explicit StoredDecisions(const EventFiles& file) : file_(file) {}

  // Why the event that was read last was kept. Empty if it has no decision.
  std::string explain(const RawEvent& event);
  nlohmann::ordered_json explain_as_json(const RawEvent& event);

  void count(const RawEvent& event);
  // After the last event. Empty if the file is not the output of a sequence with lines.
  std::string totals();
  nlohmann::ordered_json totals_as_json();

 private:
  struct Count {
    std::string name;
    uint64_t fired = 0, passed = 0;
  };

  void follow_configuration();
  [[nodiscard]] StoredConfiguration::StoredLine line_of(const StoredDecision& decision, size_t line) const;
  Count& count_of(const std::string& name);

  const EventFiles& file_;
  uint64_t runs_seen_ = 0;
  std::optional<StoredConfiguration> configuration_;
  std::vector<Count> counts_;  // by name, as joined files may differ in their lines
  std::map<std::string, uint64_t> flagged_;
};

}  // namespace sluice
