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

void LineCounts::add(const Decision& decision, size_t event_bytes) {
  ++events;
  busy += decision.is_busy ? 1 : 0;
  read_bytes += event_bytes;
  if (decision.is_kept) {
    ++kept;
    kept_bytes += event_bytes;
  }
  if (decision.fired.none()) return;
  const size_t lines = fired.size();
  for (size_t a = 0; a < lines; ++a) {
    fired[a] += decision.fired[a] ? 1 : 0;
    if (!decision.passed[a]) continue;
    alone[a] += decision.passed.count() == 1 ? 1 : 0;
    bytes[a] += event_bytes;
    for (size_t b = 0; b < lines; ++b) together[a * lines + b] += decision.passed[b] ? 1 : 0;
  }
}

}  // namespace sluice
