// What the validations share whose truth is a bank with a label for each hit.
#pragma once

#include <nlohmann/json.hpp>

#include "host/detectors/detector.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/validation/validation_text.h"

namespace sluice {

template <class Label, class Validator>
class LabelledValidation : public Validation {
 public:
  void event(const EventResult& result) override {
    if (!was_reconstructed(result) || result.raw.banks.empty()) return;
    try {
      if (auto labels = read_bank_array<Label>(result.raw.banks, label_bank_, version_))
        return compare(result, std::move(*labels));
    } catch (const std::runtime_error& error) {
      return damage_(not_validated(result, error));
    }
    refuse_without_truth(result);
  }

  [[nodiscard]] std::string tables() const override {
    std::string text;
    for (const auto& [slot, validator] : checks_)
      text += titled_table(sequence_.stage_of(slot).name, validator.table());
    return text;
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    auto json = nlohmann::ordered_json::object();
    for (const auto& [slot, validator] : checks_) json[sequence_.stage_of(slot).name] = validator.summary();
    return json;
  }

 protected:
  struct Check {
    int slot;
    Validator validator;
  };

  LabelledValidation(const Sequence& sequence, uint8_t label_bank, uint8_t version,
                     const Complaints& complaints)
      : sequence_(sequence), label_bank_(label_bank), version_(version), damage_(complaints.damage) {}

  // Throws std::runtime_error if the truth does not go with the hits.
  virtual void compare(const EventResult& result, std::vector<Label> labels) = 0;

  const Sequence& sequence_;
  std::vector<Check> checks_;

 private:
  uint8_t label_bank_, version_;
  std::function<void(const std::string&)> damage_;
};

}  // namespace sluice
