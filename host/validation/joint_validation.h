#pragma once

#include <nlohmann/json.hpp>

#include "host/detectors/detector.h"

namespace sluice {

// Several validations of one run, side by side.
class JointValidation : public Validation {
 public:
  void event(const EventResult& result) override {
    for (const auto& part : parts) part->event(result);
  }

  [[nodiscard]] std::string tables() const override {
    std::string text;
    for (const auto& part : parts) text += part->tables();
    return text;
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    auto json = nlohmann::ordered_json::object();
    for (const auto& part : parts) json.update(part->summary());
    return json;
  }

  std::vector<std::unique_ptr<Validation>> parts;
};

}  // namespace sluice
