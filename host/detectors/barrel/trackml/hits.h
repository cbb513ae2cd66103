#pragma once

#include "host/detectors/barrel/hits.h"
#include "host/io/barrel_file.h"
#include "host/io/text/text_lines.h"

namespace sluice::trackml {

// Reads a hits file. Without `names`, hits are given to layers by radius. Throws DamagedFile.
hough::EventHits read_hits(const std::filesystem::path& file, const Barrel& barrel,
                           const std::vector<LayerName>& names, const TextOptions& options = {});

}  // namespace sluice::trackml
