#include "host/detectors/barrel/trackml/truth.h"

#include <cmath>
#include <unordered_set>

#include "host/detectors/barrel/trackml/table.h"

namespace sluice::trackml {

TruthTable read_truth(const std::filesystem::path& file, const TextOptions& options) {
  size_t particle = 0;
  std::optional<size_t> hit;     // ACTS's hits are named by their rows
  std::optional<size_t> weight;  // only the score needs it
  const auto find_columns = [&](const CsvTable& table) {
    if (!is_of_acts_hits(table)) hit = table.require({"hit_id"});
    particle = table.require({"particle_id"});
    weight = table.find({"weight"});
  };
  TruthTable truth;
  read_table(
      file, find_columns,
      [&](const CsvTable& table) {
        if (truth.labels.size() == hough::max_hits)
          throw MalformedLine(fmt::format("the event has more than {} hits", hough::max_hits));
        const int32_t id = hit ? hit_id_in(table, *hit) : static_cast<int32_t>(truth.labels.size());
        if (!truth.row_of_hit.emplace(id, truth.labels.size()).second)
          throw MalformedLine(fmt::format("hit_id {} is repeated", id));
        const int64_t name = particle_id_in(table, particle);
        auto& numbers = truth.number_of_particle;
        const int32_t number = name == 0 ? -1 : numbers.try_emplace(name, numbers.size()).first->second;
        truth.labels.push_back({number, weight ? table.real(*weight, 0, 1e9F) : 0});
      },
      options);
  return truth;
}

std::vector<hough::Label> labels_of(const hough::EventHits& hits, const TruthTable& truth,
                                    const std::filesystem::path& file) {
  std::vector<hough::Label> labels(hits.size());
  for (size_t row = 0; row < hits.size(); ++row) {
    const auto found = truth.row_of_hit.find(hits.id(row));
    if (found == truth.row_of_hit.end())
      throw DamagedFile(fmt::format("{}: it has no row for hit {}", file.string(), hits.id(row)));
    labels[row] = truth.labels[found->second];
  }
  if (truth.labels.size() != hits.size()) {
    throw DamagedFile(fmt::format("{}: it has {} rows, but the hits file has {}", file.string(),
                                  truth.labels.size(), hits.size()));
  }
  return labels;
}

std::vector<hough::TrueParticle> read_particles(const std::filesystem::path& file, const TruthTable& truth,
                                                const TextOptions& options) {
  size_t id = 0, charge = 0;
  std::array<size_t, 3> vertex{}, momentum{};
  const auto find_columns = [&](CsvTable& table) {
    id = table.require({"particle_id"});
    vertex = {table.require({"vx"}), table.require({"vy"}), table.require({"vz"})};
    momentum = {table.require({"px"}), table.require({"py"}), table.require({"pz"})};
    charge = table.require({"q"});
    for (const size_t column : vertex) table.in_unit("mm", column);
    for (const size_t column : momentum) table.in_unit("GeV", column);
  };
  std::vector<hough::TrueParticle> particles(truth.number_of_particle.size());
  std::unordered_set<int64_t> seen;
  read_table(
      file, find_columns,
      [&](const CsvTable& table) {
        constexpr float mev_per_gev = 1000, max_gev = 1e9F;
        const auto place = [&](int axis) {
          return table.real(vertex[axis], -max_coordinate, max_coordinate);
        };
        const auto mev = [&](int axis) {
          return mev_per_gev * table.real(momentum[axis], -max_gev, max_gev);
        };
        const int64_t name = particle_id_in(table, id);
        const hough::TrueParticle particle{place(0),
                                           place(1),
                                           place(2),
                                           mev(0),
                                           mev(1),
                                           mev(2),
                                           static_cast<int32_t>(std::lround(table.real(charge, -100, 100)))};
        const auto found = truth.number_of_particle.find(name);
        if (found == truth.number_of_particle.end()) return;
        if (!seen.insert(name).second) throw MalformedLine(fmt::format("particle_id {} is repeated", name));
        particles[found->second] = particle;
      },
      options);
  // A few may be missing, but not all.
  if (seen.empty() && !particles.empty())
    throw DamagedFile(fmt::format("{}: it has none of the truth file's particles", file.string()));
  return particles;
}

}  // namespace sluice::trackml
