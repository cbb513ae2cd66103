// The lines of ITS text, from cm and GeV into mm and MeV. The readers throw MalformedLine.
#pragma once

#include "device/its/readout.h"
#include "host/detectors/its/truth.h"
#include "host/io/text/text_records.h"

namespace sluice::its {

// Per event.
inline constexpr size_t max_text_clusters = 750'000;
inline constexpr size_t max_text_vertices = 5'000;
inline constexpr size_t max_text_particles = 160'000;

// Without the sensor's number, which may follow.
inline constexpr size_t cluster_fields = 9;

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
