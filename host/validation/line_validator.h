// How much signal the lines keep, and how much of the rest.
#pragma once

#include "host/io/mdf/signal_bank.h"
#include "host/validation/figures.h"
#include "stream/decision.h"

namespace sluice {

class LineValidator {
 public:
  explicit LineValidator(std::vector<std::string> names);

  void add(const std::optional<SignalMark>& signal, const Decision& decision);

  // A row for each line.
  [[nodiscard]] std::string table() const;
  // Only its row for all lines together.
  [[nodiscard]] std::string short_table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  struct Sample {
    uint64_t events = 0;
    // The others count only these: reconstructible signal, or any event without signal.
    uint64_t counted = 0;
    uint64_t busy = 0, kept = 0;
    std::vector<uint64_t> passed;  // by line
  };
  static constexpr size_t no_signal = signal_names.size();

  [[nodiscard]] std::string table_of_first(size_t lines) const;

  std::vector<std::string> names_;
  std::array<Sample, no_signal + 1> samples_;
};

}  // namespace sluice
