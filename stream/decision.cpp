#include "stream/decision.h"

#include <xxhash.h>

#include <array>

namespace sluice {

bool passes_prescale(const Line& line, double share, uint32_t run, uint64_t number) {
  if (share >= 1) return true;
  const std::array<uint64_t, 2> event{run, number};
  const uint64_t hash =
      XXH3_64bits_withSeed(event.data(), sizeof event, XXH3_64bits(line.name.data(), line.name.size()));
  return static_cast<double>(hash >> 11) * 0x1p-53 < share;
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

size_t RunCounts::row_of(uint32_t run) {
  const auto place = std::ranges::lower_bound(runs, uint64_t{run}, {}, &Run::number);
  const ptrdiff_t row = place - runs.begin();
  if (place != runs.end() && place->number == run) return row;
  if (runs.size() == most_runs) return most_runs;
  runs.insert(place, {run});
  lines.insert(lines.begin() + row * static_cast<ptrdiff_t>(width), width, {});
  return row;
}

void RunCounts::add(uint32_t run, bool is_flagged, const Decision& decision, const Weight& weight,
                    std::span<const double> prescales) {
  const size_t row = row_of(run);
  if (row == most_runs) return;
  Run& own = runs[row];
  const std::span of_lines = std::span(lines).subspan(row * width, width);
  for (size_t l = 0; own.read == 0 && l < width; ++l) of_lines[l].prescale = prescales[l];
  const uint64_t counted = weight.has_signal ? 0 : 1;
  ++own.read;
  own.flagged += is_flagged ? 1 : 0;
  own.accepted += decision.is_kept && !is_flagged ? 1 : 0;
  own.background += counted;
  own.background_kept += decision.is_kept ? counted : 0;
  for (size_t l = 0; l < width; ++l) {
    if (!decision.fired[l]) continue;
    ++of_lines[l].fired;
    of_lines[l].background_fired += counted;
    of_lines[l].passed += decision.passed[l] ? 1 : 0;
    of_lines[l].background_passed += decision.passed[l] ? counted : 0;
  }
}

}  // namespace sluice
