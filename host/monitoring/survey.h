// Measures each run's beam position, and finds its dead and noisy sources.
#pragma once

#include "host/monitoring/alarms.h"

namespace sluice {

// It needs EngineOptions::surveys.
class Survey final : public Sink {
 public:
  // All three must outlive it.
  Survey(const Sequence& sequence, const Adjustable& adjustable, const Reference& reference)
      : sequence_(sequence),
        adjustable_(adjustable),
        reference_(reference),
        beams_(beam_measurements(sequence)) {}

  void event(const EventResult& result) override;
  void batch(const BatchResults& results, double progress) override;

  // Those of a conditions file. `warn` hears of what could not be measured.
  [[nodiscard]] nlohmann::ordered_json entries(const std::function<void(const std::string&)>& warn) const;

 private:
  struct Run {
    uint64_t events = 0, decoded = 0;
    std::vector<uint64_t> bins;
    std::map<uint64_t, uint64_t> flags;      // events by their flag
    std::array<std::vector<float>, 2> beam;  // of its first events
  };

  const Sequence& sequence_;
  const Adjustable& adjustable_;
  const Reference& reference_;
  std::vector<std::pair<const Stage*, std::array<Mean, 2>>> beams_;
  std::map<uint32_t, Run> runs_;
  Run* latest_ = nullptr;
};

}  // namespace sluice
