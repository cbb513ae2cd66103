#pragma once

#include "host/io/barrel_file.h"
#include "host/io/point_barrel_hits.h"

namespace sluice::trackml {

// Reads a hits file. Without `names`, hits are given to layers by radius. Throws DamagedFile.
hough::EventHits read_hits(const std::filesystem::path& file, const Barrel& barrel,
                           const std::vector<LayerName>& names);

}  // namespace sluice::trackml
