// Files of hits: TrackML's, and the simulated hits and the space points of ACTS and traccc.
#pragma once

#include <functional>

#include "host/detectors/barrel/description.h"
#include "host/detectors/barrel/hits.h"
#include "host/io/text/csv_table.h"

namespace sluice::trackml {

struct HitRow {
  hough::Hit hit;  // without its layer
  std::optional<hough::LayerName> name;
  uint64_t line;
};

// Calls take(row) for each, which may throw MalformedLine. These throw DamagedFile.
void for_hit_rows(const std::filesystem::path& file, const TextOptions& options,
                  const std::function<void(const HitRow&)>& take);

// A hit goes to the surface of its name, if both have one, and otherwise to the one that it is on. A few that
// are on none get a warning.
hough::EventHits read_hits(const std::filesystem::path& file, const hough::Description& detector,
                           const TextOptions& options = {});

// False for a file whose header cannot be looked at ahead of its reading.
bool has_header_with(const std::filesystem::path& file, const std::function<bool(const CsvTable&)>& test);
// Whether it is a file of ACTS's simulated hits, which name their particles.
bool holds_its_truth(const std::filesystem::path& file);

}  // namespace sluice::trackml
