// Times the straw finder of maps and sets on a CSV file of hits, which it reads beforehand.
#include <chrono>

#include "benchmarks/map_straw_finder.h"
#include "host/detectors/stt/csv.h"
#include "host/detectors/stt/geometry.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/text/numbers.h"

namespace sluice::baseline {
namespace {

using StrawHits = std::vector<stt::Isochrone>;

std::vector<StrawHits> read_events(const char* file, const std::shared_ptr<const Straws>& straws) {
  StrawCsv source(
      {file}, straws, false, [](const std::string& fault) { throw std::runtime_error(fault); },
      {.warning = [](const std::string& warning) { fmt::print(stderr, "map_straw_finder: {}\n", warning); }});
  std::vector<StrawHits> events;
  while (const std::optional<RawEvent> event = source.next()) {
    auto hits = read_bank_array<stt::Isochrone>(event->banks, stt::isochrone_bank, stt::bank_version);
    if (hits && !hits->empty()) events.push_back(std::move(*hits));
  }
  if (events.empty()) throw std::runtime_error(fmt::format("{} has no hits", file));
  return events;
}

void measure(const char* folder, const char* file, uint64_t passes) {
  const std::shared_ptr<const Straws> straws = read_straws(folder);
  const std::vector<StrawHits> events = read_events(file, straws);
  const MapStrawFinder finder(*straws);
  uint64_t hits = 0, candidates = 0, bounded = 0;
  const auto start = std::chrono::steady_clock::now();
  for (uint64_t pass = 0; pass < passes; ++pass) {
    for (const StrawHits& event : events) {
      const StrawEvent found = finder.find(event);
      hits += event.size();
      candidates += found.candidates.size();
      if (found.reached_bound) ++bounded;
    }
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  fmt::print("{} hits in {} events that have any, {:.0f} hits/s\n", hits / passes, events.size(),
             static_cast<double>(hits) / time.count());
  fmt::print("{} candidates\n", candidates / passes);
  if (bounded > 0) {
    fmt::print("{} events reached the bound of {} chain steps\n", bounded / passes,
               MapStrawFinder::max_chain_steps);
  }
}

}  // namespace
}  // namespace sluice::baseline

int main(int argc, char** argv) {
  const std::optional<uint64_t> passes = argc == 4 ? sluice::parse_field<uint64_t>(argv[3]) : 1;
  if (argc < 3 || argc > 4 || passes.value_or(0) == 0) {
    std::fputs("usage: map_straw_finder GEOMETRY_DIR HITS.csv.gz [passes]\n", stderr);
    return 2;
  }
  try {
    sluice::baseline::measure(argv[1], argv[2], *passes);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "map_straw_finder: %s\n", error.what());
    return 1;
  }
}
