#include "host/detectors/lhcb/simulation/crossing_truth.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sluice {
namespace {

// Hits in at least three modules.
bool has_velo_track(const std::vector<uint32_t>& hits) {
  uint64_t modules = 0;
  for (const uint32_t id : hits) modules |= uint64_t{1} << (id >> 20 & 63);
  return std::popcount(modules) >= 3;
}

// Hits in both halves of the UT.
bool has_ut_track(const std::vector<uint32_t>& hits) {
  uint32_t stations = 0;
  for (const uint32_t id : hits) stations |= 1U << (id >> 19 & 1);
  return stations == 3;
}

// An x hit and a stereo hit in each station.
bool has_scifi_track(const std::vector<uint32_t>& hits) {
  int kinds = 0;
  for (const uint32_t id : hits) {
    const int layer = static_cast<int>(id >> 16 & 15) - 4;
    kinds |= 1 << (layer / 4 * 2 + (scifi::is_stereo(layer) ? 1 : 0));
  }
  return kinds == 63;
}

void describe_origin(const std::vector<Particle>& particles, size_t index, TruthParticle& truth) {
  const Particle& particle = particles[index];
  const double pt = std::sqrt(perp2(particle.momentum));
  truth.key = static_cast<uint32_t>(index);
  truth.pdg = particle.pdg;
  truth.charge = static_cast<float>(charge_of(particle.pdg));
  truth.p = static_cast<float>(norm(particle.momentum));
  truth.pt = static_cast<float>(pt);
  truth.eta = static_cast<float>(std::asinh(particle.momentum.z / pt));
  truth.phi = static_cast<float>(std::atan2(particle.momentum.y, particle.momentum.x));
  truth.x = static_cast<float>(particle.position.x);
  truth.y = static_cast<float>(particle.position.y);
  truth.z = static_cast<float>(particle.position.z);
  truth.mother_key = truth.ancestor_key = particle.mother;
  if (particle.mother == Particle::none) return;

  truth.mother_pdg = particles[particle.mother].pdg;
  const Particle& mother = particles[particle.mother];
  truth.from_strange =
      has_quark(mother.pdg, 3) && species(mother.pdg).c_tau > 10 && species(mother.pdg).c_tau < 100;
  truth.from_charm = has_quark(mother.pdg, 4);
  truth.from_signal = particle.is_signal && particle.is_final();
  int heavy = Particle::none;
  bool is_decay = true;  // and not the work of matter
  for (int key = particle.mother; key != Particle::none; key = particles[key].mother) {
    const Particle& one = particles[key];
    truth.ancestor_key = key;
    is_decay = is_decay && !one.is_final();
    truth.from_b = truth.from_b || (is_decay && has_quark(one.pdg, 5));
    truth.from_charm = truth.from_charm || (is_decay && has_quark(one.pdg, 4));
    if (one.is_signal || (species(one.pdg).c_tau > 0 && (has_quark(one.pdg, 4) || has_quark(one.pdg, 5))))
      heavy = key;
  }
  // An excited state above a beauty or charm hadron is of no interest.
  if (heavy != Particle::none) truth.ancestor_key = heavy;
  const Particle& ancestor = particles[truth.ancestor_key];
  truth.ancestor_pdg = ancestor.pdg;
  truth.ancestor_pt = static_cast<float>(std::sqrt(perp2(ancestor.momentum)));
}

}  // namespace

LhcbTruth crossing_truth(const LhcbCrossing& crossing, std::span<const HitLink> velo_links,
                         std::span<const HitLink> ut_links, std::span<const HitLink> scifi_links) {
  constexpr float min_vertex_particle_p = 100;
  constexpr size_t usual_hits = 8;
  std::vector<int> entry(crossing.particles.size(), Particle::none);
  LhcbTruth truth;
  const auto attach = [&](std::span<const HitLink> links, std::vector<uint32_t> TruthParticle::* list) {
    for (const HitLink& link : links) {
      if (entry[link.particle] == Particle::none) {
        entry[link.particle] = static_cast<int>(truth.particles.size());
        describe_origin(crossing.particles, link.particle, truth.particles.emplace_back());
      }
      std::vector<uint32_t>& hits = truth.particles[entry[link.particle]].*list;
      hits.reserve(usual_hits);
      if (std::ranges::find(hits, link.hit) == hits.end()) hits.push_back(link.hit);
    }
  };
  attach(velo_links, &TruthParticle::velo_hits);
  attach(ut_links, &TruthParticle::ut_hits);
  attach(scifi_links, &TruthParticle::scifi_hits);

  for (const Vector3& at : crossing.collisions) truth.vertices.push_back({0, at.x, at.y, at.z});
  for (TruthParticle& particle : truth.particles) {
    particle.has_velo = has_velo_track(particle.velo_hits);
    particle.has_ut = has_ut_track(particle.ut_hits);
    particle.has_scifi = has_scifi_track(particle.scifi_hits);
    particle.is_long = particle.has_velo && particle.has_scifi;
    particle.is_down = particle.has_ut && particle.has_scifi;
    const int collision = crossing.particles[particle.key].collision;
    if (collision != Particle::none && particle.has_velo && particle.p > min_vertex_particle_p) {
      ++truth.vertices[collision].particles;
    }
  }
  return truth;
}

}  // namespace sluice
