#include "host/detectors/its/lines.h"

#include <limits>
#include <tuple>

namespace sluice::its {
namespace {

constexpr double mm_per_cm = 10;
constexpr double mev_per_gev = 1000;
// Still a float after any change of units.
constexpr double largest_value = 1e30;
constexpr int32_t largest_integer = std::numeric_limits<int32_t>::max();

float coordinate_field(const TextRecords& line, size_t field, std::string_view name) {
  constexpr double most = max_coordinate / mm_per_cm;
  return static_cast<float>(mm_per_cm * line.number(field, name, -most, most));
}

float scaled_field(const TextRecords& line, size_t field, std::string_view name, double unit = 1,
                   double least = -largest_value) {
  return static_cast<float>(unit * line.number(field, name, least, largest_value));
}

int16_t short_field(const TextRecords& line, size_t field, std::string_view name, int16_t least, int16_t most,
                    int16_t if_absent = 0) {
  return field < line.size() ? static_cast<int16_t>(line.integer(field, name, least, most)) : if_absent;
}

}  // namespace

bool is_vertex_line(const TextRecords& line) {
  const std::optional<double> first = line.try_number(0);
  return first ? *first == -1 && line.size() < cluster_fields : line.size() == 4;
}

Vertex read_vertex_line(const TextRecords& line) {
  line.expect_fields(4, 4, "a vertex");
  std::ignore = line.integer(0, "the first field", -1, -1);
  return {coordinate_field(line, 1, "x"), coordinate_field(line, 2, "y"), coordinate_field(line, 3, "z")};
}

LabelledCluster read_cluster_line(const TextRecords& line) {
  constexpr double area = mm_per_cm * mm_per_cm;
  line.expect_fields(cluster_fields, cluster_fields + 1, "a cluster");
  const LabelledCluster read{{.layer = line.integer(0, "layer", 0, layers - 1),
                              .x = coordinate_field(line, 1, "x"),
                              .y = coordinate_field(line, 2, "y"),
                              .z = coordinate_field(line, 3, "z"),
                              .var_u = scaled_field(line, 4, "var_u", area, 0),
                              .var_z = scaled_field(line, 5, "var_z", area, 0),
                              .cov_uz = scaled_field(line, 6, "cov_uz", area),
                              .alpha = scaled_field(line, 7, "alpha")},
                             line.integer(8, "label", no_particle, largest_integer)};
  if (line.size() > cluster_fields)
    std::ignore = line.integer(cluster_fields, "sensor", -largest_integer, largest_integer);
  return read;
}

// The original format has six fields. It does not tell primaries from secondaries, so all count as primary.
TrueParticle read_particle_line(const TextRecords& line) {
  line.expect_fields(particle_fields, 12, "a particle");
  if (line.size() > 9) line.expect_fields(12, 12, "a particle with an origin");
  return {.id = line.integer(0, "id", 0, largest_integer),
          .pt = scaled_field(line, 1, "pt", mev_per_gev, 0),
          .phi = scaled_field(line, 2, "phi"),
          .eta = scaled_field(line, 3, "eta"),
          .pdg = line.integer(4, "pdg", -largest_integer, largest_integer),
          .x = line.size() > 9 ? coordinate_field(line, 9, "x") : 0,
          .y = line.size() > 10 ? coordinate_field(line, 10, "y") : 0,
          .z = line.size() > 11 ? coordinate_field(line, 11, "z") : 0,
          .vertex = short_field(line, 7, "vertex", 0, max_text_vertices - 1),
          .layers = short_field(line, 5, "layers", 0, std::numeric_limits<int16_t>::max()),
          .primary = short_field(line, 6, "primary", 0, 1, 1),
          .charge = short_field(line, 8, "charge", -100, 100)};
}

}  // namespace sluice::its
