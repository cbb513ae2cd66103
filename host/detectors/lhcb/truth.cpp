#include "host/detectors/lhcb/truth.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/bank_arrays.h"

namespace sluice {
namespace {

constexpr uint8_t particles_version = 2;
constexpr uint8_t vertices_version = 1;
constexpr size_t smallest_particle_bytes = 88;
constexpr size_t vertex_bytes = 28;
constexpr size_t truth_bank_bytes = max_bank_payload / 4 * 4;  // so that no padding falls between two parts

// The fixed part of an entry in stored order, for reading and writing alike.
template <class Particle, class Visit>
void for_each_field(Particle& particle, uint8_t version, Visit visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  each(particle.key, particle.pdg, particle.p, particle.pt, particle.eta, particle.phi);
  each(particle.x, particle.y, particle.z);
  each(particle.is_long, particle.is_down, particle.has_velo, particle.has_ut, particle.has_scifi);
  each(particle.from_b, particle.from_charm, particle.from_strange);
  if (version >= 2) each(particle.from_signal);
  each(particle.mother_key, particle.mother_pdg, particle.ancestor_key, particle.ancestor_pdg);
  each(particle.ancestor_pt, particle.ancestor_lifetime, particle.charge);
}

// A count is believed only if the bytes are there, so that a corrupt one allocates nothing.
size_t read_count(ByteCursor& cursor, size_t bytes_each) {
  const size_t count = cursor.read<uint32_t>();
  if (count > cursor.left() / bytes_each) {
    throw std::out_of_range(fmt::format("a count of {} exceeds the {} bytes left", count, cursor.left()));
  }
  return count;
}

std::vector<TruthParticle> read_particles(ByteCursor& cursor, uint8_t version) {
  std::vector<TruthParticle> particles(read_count(cursor, smallest_particle_bytes));
  for (TruthParticle& particle : particles) {
    for_each_field(particle, version, [&]<class T>(T& field) {
      field = cursor.read<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>();
    });
    cursor.read<uint32_t>();  // the number of reconstructible vertices, which their own bank gives too
    for (auto* hits : {&particle.velo_hits, &particle.ut_hits, &particle.scifi_hits}) {
      hits->resize(read_count(cursor, sizeof(uint32_t)));
      for (uint32_t& id : *hits) id = cursor.read<uint32_t>();
    }
  }
  return particles;
}

std::vector<TruthVertex> read_vertices(ByteCursor& cursor, uint8_t /*version*/) {
  std::vector<TruthVertex> vertices(read_count(cursor, vertex_bytes));
  for (TruthVertex& vertex : vertices) {
    vertex = {cursor.read<int32_t>(), cursor.read<double>(), cursor.read<double>(), cursor.read<double>()};
    if (!std::isfinite(vertex.x + vertex.y + vertex.z)) throw std::out_of_range("a position is not finite");
  }
  return vertices;
}

// Joins the banks of one type in source order and has `read` use them up.
template <class Read>
auto read_joined(std::vector<RawBank>& parts, const char* name, uint8_t newest_version, Read read) {
  const auto malformed = [&](const std::string& cause) {
    return std::runtime_error(fmt::format("true {}: {}", name, cause));
  };
  if (parts.empty()) throw malformed("the bank is missing");
  std::ranges::sort(parts, {}, &RawBank::source);
  const uint8_t version = parts[0].version;
  if (version < 1 || version > newest_version) throw malformed(fmt::format("unknown version {}", version));

  std::vector<std::byte> joined;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].source != i)
      throw malformed(fmt::format("source {} stands where {} should", parts[i].source, i));
    if (parts[i].version != version) throw malformed("the banks differ in version");
    joined.insert(joined.end(), parts[i].payload.begin(), parts[i].payload.end());
  }
  ByteCursor cursor(joined);
  try {
    auto entries = read(cursor, version);
    if (cursor.left() != 0) throw std::out_of_range(fmt::format("{} bytes are left over", cursor.left()));
    return entries;
  } catch (const std::out_of_range& error) {
    throw malformed(fmt::format("byte {}: {}", cursor.offset(), error.what()));
  }
}

}  // namespace

std::optional<LhcbTruth> read_truth(Bytes banks) {
  std::vector<RawBank> particles;
  std::vector<RawBank> vertices;
  const auto broken = for_each_bank(banks, [&](const RawBank& raw) {
    if (raw.type == bank::truth_particles) particles.push_back(raw);
    if (raw.type == bank::truth_vertices) vertices.push_back(raw);
  });
  if (particles.empty() && vertices.empty()) return std::nullopt;
  if (broken) throw std::runtime_error(fmt::format("truth: the bank framing breaks at byte {}", *broken));
  return LhcbTruth{read_joined(particles, "particles", particles_version, read_particles),
                   read_joined(vertices, "vertices", vertices_version, read_vertices)};
}

void append_truth(std::vector<std::byte>& banks, const LhcbTruth& truth) {
  const auto reconstructible =
      static_cast<uint32_t>(std::ranges::count_if(truth.vertices, is_reconstructible));
  std::vector<std::byte> payload;
  append_values(payload, static_cast<uint32_t>(truth.particles.size()));
  for (const TruthParticle& particle : truth.particles) {
    for_each_field(particle, particles_version, [&](auto field) { append_values(payload, field); });
    append_values(payload, reconstructible);
    for (const auto* hits : {&particle.velo_hits, &particle.ut_hits, &particle.scifi_hits}) {
      append_values(payload, static_cast<uint32_t>(hits->size()));
      for (const uint32_t id : *hits) append_values(payload, id);
    }
  }
  append_bank_array(banks, bank::truth_particles, particles_version, payload, truth_bank_bytes);

  payload.clear();
  append_values(payload, static_cast<int32_t>(truth.vertices.size()));
  for (const TruthVertex& vertex : truth.vertices) {
    append_values(payload, vertex.particles, vertex.x, vertex.y, vertex.z);
  }
  append_bank_array(banks, bank::truth_vertices, vertices_version, payload, truth_bank_bytes);
}

}  // namespace sluice
