#include "host/detectors/lhcb/simulation/scifi_response.h"

#include <algorithm>
#include <cmath>

namespace sluice {

ScifiResponse::ScifiResponse(std::shared_ptr<const ScifiGeometry> geometry) : geometry_(std::move(geometry)) {
  for (int m = 0; m < scifi::mats; ++m) {
    const ScifiGeometry::Mat& mat = geometry_->mats[m];
    if (mat.half_pitch > 0)
      mats_[m * scifi::layers / scifi::mats].emplace_back(mat.x0 + mat.xu * mat.u(256, 0), m);
  }
  for (auto& layer : mats_) std::ranges::sort(layer);
}

void ScifiResponse::cross_layer(int layer, const Flight& flight, Random& random,
                                std::vector<FibreLight>& fibres) const {
  constexpr double efficiency = 0.988, resolution = 0.075, mat_depth = 1.35, channel_width = 0.25;
  // A knock-on electron widens a cluster, and moves it.
  constexpr double spray_chance = 0.025, spray_channels = 3.5, spray_shift = 0.2;
  if (!random.chance(efficiency)) return;
  const Vector3 at = flight.straight_to(flight.position.z + geometry_->dzdy * flight.position.y);
  const bool has_spray = random.chance(spray_chance);
  const double x = random.normal(at.x - geometry_->dxdy[layer] * at.y, has_spray ? spray_shift : resolution);
  const double width =
      1.5 + 0.8 * mat_depth / channel_width * std::abs(flight.direction.x / flight.direction.z);
  light_up(layer, x, at.y, has_spray ? width + spray_channels : width, flight.index, fibres);
}

void ScifiResponse::add_background(size_t primaries, Random& random, std::vector<FibreLight>& fibres) const {
  constexpr double always = 500, per_primary = 2.3, mean_abs_x = 1100, wide_share = 0.3, mean_extra_width = 3;
  for (int left = random.poisson(always + per_primary * static_cast<double>(primaries)); left > 0; --left) {
    const int layer = random.below(scifi::layers), x_sign = random.sign(), y_sign = random.sign();
    const double x = x_sign * random.exponential(mean_abs_x);
    const double width = random.chance(wide_share) ? 4.5 + random.exponential(mean_extra_width) : 2;
    light_up(layer, x, 500. * y_sign, width, Particle::none, fibres);
  }
}

void ScifiResponse::light_up(int layer, double x, double y, double width, int particle,
                             std::vector<FibreLight>& fibres) const {
  constexpr double widest_half_mat = 70;
  const auto& mats = mats_[layer];
  for (auto near = std::ranges::lower_bound(mats, std::pair(x - widest_half_mat, 0));
       near != mats.end() && near->first < x + widest_half_mat; ++near) {
    const ScifiGeometry::Mat& mat = geometry_->mats[near->second];
    const double u = (x - mat.x0) / mat.xu, along = (y - mat.y0 - u * mat.yu) / mat.length;
    const double sipm = std::floor(u / mat.sipm_pitch), pitch = 2 * mat.half_pitch;
    if (!(along > 0 && along < 1 && sipm >= 0 && sipm < 4)) continue;
    double channel = (u - sipm * mat.sipm_pitch) / pitch;
    if (channel >= 64) {
      channel -= mat.gap / pitch;
      if (channel < 64) continue;
    }
    if (channel < 128)
      fibres.push_back({scifi::first_channel + 512 * near->second + 128 * static_cast<int>(sipm),
                        channel - 0.5, width, particle});
  }
}

}  // namespace sluice
