#include "stream/decision.h"

#include <xxhash.h>

#include <array>

namespace sluice {

bool passes_prescale(const Line& line, uint32_t run, uint64_t number) {
  if (line.prescale >= 1) return true;
  const std::array<uint64_t, 2> event{run, number};
  const uint64_t hash =
      XXH3_64bits_withSeed(event.data(), sizeof event, XXH3_64bits(line.name.data(), line.name.size()));
  return static_cast<double>(hash >> 11) * 0x1p-53 < line.prescale;
}

void LineCounts::add(const Decision& decision, const Weight& weight) {
  ++events;
  busy += decision.is_busy ? 1 : 0;
  kept += decision.is_kept ? 1 : 0;
  read_bytes += weight.bytes;
  const uint64_t counted = weight.has_signal ? 0 : 1, bytes = counted * (weight.bytes - weight.truth_bytes);
  background.events += counted;
  background.kept += decision.is_kept ? counted : 0;
  background.kept_bytes += decision.is_kept ? bytes : 0;
  if (decision.fired.none()) return;
  const size_t lines = fired.size();
  for (size_t a = 0; a < lines; ++a) {
    fired[a] += decision.fired[a] ? 1 : 0;
    background.fired[a] += decision.fired[a] ? counted : 0;
    if (!decision.passed[a]) continue;
    alone[a] += decision.passed.count() == 1 ? 1 : 0;
    background.passed[a] += counted;
    background.bytes[a] += bytes;
    for (size_t b = 0; b < lines; ++b) together[a * lines + b] += decision.passed[b] ? 1 : 0;
  }
}

}  // namespace sluice
