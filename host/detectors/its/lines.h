// The lines of ITS text, from cm and GeV into mm and MeV. The readers throw MalformedLine.
#pragma once

#include <array>

#include "device/its/readout.h"
#include "host/detectors/its/truth.h"
#include "host/io/text/text_records.h"

namespace sluice::its {

// Per event.
inline constexpr size_t max_text_clusters = 750'000;
inline constexpr size_t max_text_vertices = 5'000;
inline constexpr size_t max_text_particles = 160'000;

inline constexpr auto cluster_columns = std::to_array<std::string_view>(
    {"layer", "x", "y", "z", "var_u", "var_z", "cov_uz", "alpha", "label", "sensor"});
inline constexpr auto particle_columns = std::to_array<std::string_view>(
    {"id", "pt", "phi", "eta", "pdg", "layers", "primary", "vertex", "charge", "x", "y", "z"});
// Without the optional ones that may follow.
inline constexpr size_t cluster_fields = 9, particle_fields = 6;

struct LabelledCluster {
  Cluster cluster;
  int32_t label;
};

// Also true for a malformed one, as far as that can be told, so that events keep their numbers.
bool is_vertex_line(const TextRecords& line);

Vertex read_vertex_line(const TextRecords& line);
LabelledCluster read_cluster_line(const TextRecords& line);
TrueParticle read_particle_line(const TextRecords& line);

}  // namespace sluice::its
