// How much signal the lines keep, and how much of the rest.
#pragma once

#include "host/io/mdf/signal_bank.h"
#include "host/validation/figures.h"
#include "stream/decision.h"

namespace sluice {

class LineValidator {
 public:
  // Of the sequence's first so many lines.
  LineValidator(const Sequence& sequence, size_t lines);

  // Whether its daughters could all be found: as long tracks, if the sequence makes those.
  [[nodiscard]] bool counts(const SignalMark& signal) const {
    return has_long_tracks_ ? signal.is_long : signal.is_reconstructible;
  }

  void add(const std::optional<SignalMark>& signal, const Decision& decision);

  // With rows for the first so many lines, and one for all together.
  [[nodiscard]] std::string table(size_t lines) const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  static constexpr std::array pt_edges{0, 1000, 2000, 3000, 4000, 6000, 8000, 12000, 16000, 24000};
  using ByPt = std::array<uint64_t, pt_edges.size() - 1>;  // of the signal's mother

  struct Sample {
    uint64_t events = 0;
    // The others count only these: reconstructible signal, or any event without signal.
    uint64_t counted = 0;
    uint64_t busy = 0, kept = 0;
    std::vector<uint64_t> passed;  // by line
    ByPt counted_by_pt{}, kept_by_pt{};
    std::vector<ByPt> passed_by_pt;
  };
  static constexpr size_t no_signal = signal_names.size();

  std::vector<std::string> names_;
  bool has_long_tracks_;
  std::array<Sample, no_signal + 1> samples_;
};

}  // namespace sluice
