#include "host/validation/line_validation.h"

#include <nlohmann/json.hpp>

#include "host/validation/line_validator.h"
#include "host/validation/validation_text.h"

namespace sluice {
namespace {

class LineValidation final : public Validation {
 public:
  LineValidation(const Sequence& sequence, const Complaints& complaints, LineRows rows)
      : damage_(complaints.damage), lines_shown_(rows == LineRows::each ? sequence.lines.size() : 0) {
    if (!sequence.lines.empty()) validator_.emplace(sequence, sequence.lines.size());
  }

  void event(const EventResult& result) override {
    // Nothing tells whether a damaged event had signal.
    if (!validator_ || result.raw.damage != Damage::none) return;
    try {
      validator_->add(read_signal_mark(result.raw.banks), result.decision);
    } catch (const std::runtime_error& error) {
      damage_(not_validated(result, error));
    }
  }

  [[nodiscard]] std::string tables() const override {
    if (!validator_) return {};
    return "\n" + validator_->table(lines_shown_);
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    auto json = nlohmann::ordered_json::object();
    if (validator_) json["lines"] = validator_->summary();
    return json;
  }

 private:
  std::function<void(const std::string&)> damage_;
  size_t lines_shown_;
  std::optional<LineValidator> validator_;
};

}  // namespace

std::unique_ptr<Validation> make_line_validation(const Sequence& sequence, const Complaints& complaints,
                                                 LineRows rows) {
  return std::make_unique<LineValidation>(sequence, complaints, rows);
}

}  // namespace sluice
