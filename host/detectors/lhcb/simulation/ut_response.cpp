#include "host/detectors/lhcb/simulation/ut_response.h"

#include <algorithm>
#include <cmath>

namespace sluice {
namespace {

constexpr double strip_thickness = 0.32;
constexpr double strip_cloud_width = 0.01;   // mm, after diffusion
constexpr double strip_charge_spread = 0.2;  // of its logarithm
constexpr double strip_efficiency = 0.997;
constexpr double noise_hits = 66;  // per event

}  // namespace

UtResponse::UtResponse(const LhcbGeometry& geometry) : sectors_(geometry.ut_sectors) {
  std::array<int, ut::layers> counts{};
  for (const UtSector& sector : sectors_) {
    double& mean = layer_z_.at(sector.layer);
    mean += (sector.z0 - mean) / ++counts[sector.layer];
  }
  for (int index = 0; index < ut::sectors; ++index) {
    const UtSector& sector = sectors_[index];
    std::vector<Stave>& staves = staves_[sector.layer];
    auto stave = std::ranges::find_if(
        staves, [&](const Stave& s) { return s.side == sector.side && s.number == sector.stave; });
    if (stave == staves.end()) {
      stave = staves.insert(stave, {sector.side, sector.stave, sector.x0, sector.x0, 0, {}});
    }
    const auto [low, high] = std::minmax({0.F, sector.dy});
    const double skew = ut::strips * double{std::abs(sector.sy)};
    stave->sectors.push_back({index, sector.y0 + low - skew, sector.y0 + high + skew});
    for (const double strip : {-0.5, ut::strips - 0.5}) {
      stave->min_x = std::min(stave->min_x, sector.x0 + strip * sector.sx);
      stave->max_x = std::max(stave->max_x, sector.x0 + strip * sector.sx);
      stave->depth = std::max(stave->depth, std::abs(sector.z0 + strip * sector.sz - layer_z_[sector.layer]));
    }
  }
}

void UtResponse::cross_layer(int layer, const Flight& flight, Random& random,
                             std::vector<StripCharge>& strips) const {
  const Vector3 slopes = (1 / flight.direction.z) * flight.direction;
  const double x = flight.position.x - ut_dxdy[layer] * flight.position.y;
  const double slope = std::abs(slopes.x - ut_dxdy[layer] * slopes.y);
  for (const Stave& stave : staves_[layer]) {
    if (x < stave.min_x - slope * stave.depth || x > stave.max_x + slope * stave.depth) continue;
    const double margin = std::abs(slopes.y) * stave.depth;
    for (const Span& span : stave.sectors) {
      if (flight.position.y < span.min_y - margin || flight.position.y > span.max_y + margin) continue;
      cross_sector(span.sector, flight, slopes, random, strips);
    }
  }
}

void UtResponse::cross_sector(int index, const Flight& flight, const Vector3& slopes, Random& random,
                              std::vector<StripCharge>& strips) const {
  const UtSector& sector = sectors_[index];
  const double dxdy = ut_dxdy[sector.layer];
  const double slope = slopes.x - dxdy * slopes.y;
  const Vector3 at_z0 = flight.position + (sector.z0 - flight.position.z) * slopes;
  const double strip = (at_z0.x - dxdy * at_z0.y - sector.x0) / (sector.sx - slope * sector.sz);
  if (!(strip > -0.5 && strip < ut::strips - 0.5)) return;
  const Vector3 point = at_z0 + strip * sector.sz * slopes;
  const double along = (point.y - sector.y0 - strip * sector.sy) / sector.dy;
  if (!(along > 0 && along < 1) || perp2(point) < ut_hole_radius * ut_hole_radius) return;
  if (!random.chance(strip_efficiency)) return;

  const double charge = std::exp(random.normal(0, strip_charge_spread)) /
                        (std::abs(flight.direction.z) * flight.beta_squared());
  const double width = (std::abs(slope) * strip_thickness + strip_cloud_width) / std::abs(sector.sx);
  const double from = strip + 0.5 - width / 2;
  const double to = from + width;
  for (auto i = static_cast<int>(std::max(from, 0.0)); i < ut::strips && i < to; ++i) {
    const double covered = std::min<double>(to, i + 1) - std::max<double>(from, i);
    strips.push_back({index, i, flight.index, charge * covered / width});
  }
}

void UtResponse::add_noise(Random& random, std::vector<StripCharge>& strips) {
  const int count = random.poisson(noise_hits);
  for (int i = 0; i < count; ++i) {
    strips.push_back({random.below(ut::sectors), random.below(ut::strips), Particle::none, 1});
  }
}

}  // namespace sluice
