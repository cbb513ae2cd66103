// Times the helix filter alone, with its propagation and scattering, on tracks that stay in the cache. It is
// compiled once for each CPU target.
#include <chrono>
#include <cstdio>
#include <random>

#include "device/common/helix_filter.h"
#include "stream/backend/rows.h"

namespace sluice {
namespace {

constexpr int layers = 10, tracks = 256;
constexpr float tesla = 2, spacing = 50, error = 0.02F;

// Hits of helices from the origin, on planes that face them.
struct Sample {
  struct Layer {
    float cosine[tracks], sine[tracks], u[tracks], z[tracks];
  } hits[layers];
  float q_over_pt[tracks];

  Sample() {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every target fits the same tracks
    std::uniform_real_distribution<float> flat(-1, 1);
    std::normal_distribution<float> smear(0, error);
    for (int t = 0; t < tracks; ++t) {
      q_over_pt[t] = flat(random) / 500;
      const float phi = 3 * flat(random), slope = flat(random),
                  k = -curvature_per_tesla * tesla * q_over_pt[t];
      for (int l = 0; l < layers; ++l) {
        const float half_turn = std::asin(0.5F * k * radius_of(l));
        hits[l].cosine[t] = std::cos(phi + half_turn);
        hits[l].sine[t] = std::sin(phi + half_turn);
        hits[l].u[t] = smear(random);
        hits[l].z[t] = slope * 2 * half_turn / k + smear(random);
      }
    }
  }

  static float radius_of(int layer) { return spacing * to_float(layer + 1); }
  [[nodiscard]] PlaneHit<Float> hit(Lanes at, int l) const {
    const Layer& layer = hits[l];
    return {{{at.load(layer.cosine), at.load(layer.sine)}, radius_of(l)},
            at.load(layer.u),
            at.load(layer.z),
            square(error),
            square(error),
            0.F};
  }
};

[[gnu::noinline, gnu::flatten]] void fit_all(const Sample& sample, float* q_over_pt) {
  const Solenoid<Float> field{tesla, 0.F};
  for (int first = 0; first < tracks; first += Lanes::width) {
    const Lanes at = Lanes::full(first);
    const PlaneHit<Float> start = sample.hit(at, 0);
    const Float values[]{start.u, start.z, 0.F, start.z / spacing, 0.F},
        variances[]{100.F, 100.F, 0.04F, 1.F, 1e-5F};
    HelixFilter<Float> filter{{values, variances}, start.plane};
    filter.add_hit(start, 1.F);
    for (int l = 1; l < layers; ++l) {
      const PlaneHit<Float> hit = sample.hit(at, l);
      filter.cross_to(hit.plane, {0.003F}, field, field, 1000.F, 1, {.mass = 139.57F, .energy_loss = 0});
      filter.add_hit(hit, 1.F);
    }
    at.store(q_over_pt, filter.state.x[HelixFilter<Float>::q_over_pt]);
  }
}

}  // namespace
}  // namespace sluice

int main() {
  using namespace sluice;
  const Sample sample;
  float fitted[tracks];
  // The quickest turn is the one that other programs disturbed least.
  constexpr int turns = 200, repeats = 20;
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int turn = 0; turn < turns; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    for (int r = 0; r < repeats; ++r) {
      fit_all(sample, fitted);
      asm volatile("" : : "r"(fitted) : "memory");
    }
    least = std::min<std::chrono::duration<double>>(std::chrono::steady_clock::now() - start, least);
  }
  float squares = 0;
  for (int t = 0; t < tracks; ++t) squares += square(fitted[t] - sample.q_over_pt[t]);
  std::printf("width %2d: %6.1f million hits/s; q/pT is off by %.7g /GeV (rms)\n", Lanes::width,
              1e-6 * repeats * tracks * layers / least.count(), 1000 * std::sqrt(squares / tracks));
}
