#include "host/detectors/its/simulation/response.h"

#include "host/simulation/noisy_channels.h"

namespace sluice::its {
namespace {

int64_t key_of_fired(const FiredPixel& fired) { return key(fired.pixel); }

}  // namespace

void Response::cross(int layer, int sensor, double u, double z, int32_t particle) {
  constexpr double efficiency = 0.99, delta_ray_chance = 0.025, delta_ray_range = 0.15;
  if (!random_.chance(efficiency)) return;
  deposit(layer, sensor, u, z, particle);
  if (!random_.chance(delta_ray_chance)) return;
  const auto [du, dz] = random_.normal_pair();
  deposit(layer, sensor, u + delta_ray_range * du, z + delta_ray_range * dz, no_particle);
}

// The charge fires the pixels whose centres are in a disc, of about three pixels.
void Response::deposit(int layer, int sensor, double u, double z, int32_t particle) {
  constexpr double diffusion = 0.085;  // in pitches, like the radius
  const Barrel::Sensors& all = barrel_.sensors[layer];
  const int source = source_of(barrel_, layer, sensor);
  if (state.dead.has_source(source) ||
      state.dead.has_channel(channel_of(barrel_, layer, source, static_cast<float>(z))))
    return;
  const auto [du, dz] = random_.normal_pair();
  const double row = u / barrel_.row_pitch + (all.rows - 1) / 2. + diffusion * du;
  const double column = z / barrel_.column_pitch + (all.columns - 1) / 2. + diffusion * dz;
  const double radius = random_.uniform(0.8, 1.15);
  for (int c = std::max(0, static_cast<int>(column - radius)); c <= column + radius && c < all.columns; ++c) {
    for (int r = std::max(0, static_cast<int>(row - radius)); r <= row + radius && r < all.rows; ++r) {
      if ((c - column) * (c - column) + (r - row) * (r - row) > radius * radius) continue;
      fired_.push_back({{static_cast<uint16_t>(layer), static_cast<uint16_t>(sensor),
                         static_cast<uint16_t>(c), static_cast<uint16_t>(r)},
                        particle});
    }
  }
}

void Response::add_noise(int lead_collisions) {
  // Clusters per square millimetre: of the electronics, and of the soft electrons from each Pb-Pb collision.
  constexpr double noise = 3.8e-5;
  constexpr std::array<double, layers> electrons{0.02, 0.011, 0.007};
  for (int l = 0; l < layers; ++l) {
    const Barrel::Sensors& all = barrel_.sensors[l];
    const double width = all.rows * double{barrel_.row_pitch},
                 length = all.columns * double{barrel_.column_pitch};
    for (int n = random_.poisson((noise + lead_collisions * electrons[l]) * all.count * width * length);
         n > 0; --n) {
      const int sensor = random_.below(all.count);
      const double u = random_.uniform(-width / 2, width / 2);
      deposit(l, sensor, u, random_.uniform(-length / 2, length / 2), no_particle);
    }
  }
  add_noisy_sources();
}

void Response::add_noisy_sources() {
  constexpr int clusters_of_noisy_source = 5000;
  std::vector<int32_t> channels = draw_noisy_channels(state.noisy, random_);
  for (const int source : state.noisy.sources) {
    for (int n = clusters_of_noisy_source; n > 0; --n)
      channels.push_back(channels_per_source * source + random_.below(channels_per_source));
  }
  for (const int32_t channel : channels) {
    const int layer = channel / channels_per_source / sources_per_layer,
              stave = channel / channels_per_source % sources_per_layer;
    const Barrel::Sensors& all = barrel_.sensors[layer];
    if (stave >= all.count) continue;
    const int sensor = all.count > sources_per_layer
                           ? (stave * all.count + sources_per_layer - 1) / sources_per_layer
                           : stave;
    const double along = 2 * (channel % channels_per_source + random_.uniform()) / channels_per_source - 1;
    deposit(layer, sensor, random_.uniform(-0.5, 0.5) * all.rows * barrel_.row_pitch,
            along * barrel_.layers[layer].half_length, no_particle);
  }
}

std::vector<FiredPixel> Response::read_out() {
  std::ranges::stable_sort(fired_, {}, key_of_fired);
  fired_.erase(std::ranges::unique(fired_, {}, key_of_fired).begin(), fired_.end());
  return std::move(fired_);
}

std::vector<FiredPixel> cluster_owners(const std::vector<FiredPixel>& sorted) {
  std::vector<FiredPixel> owners, cluster;
  std::vector<bool> taken(sorted.size());
  for (size_t first = 0; first < sorted.size(); ++first) {
    if (taken[first]) continue;
    taken[first] = true;
    cluster.assign(1, sorted[first]);
    for (size_t k = 0; k < cluster.size(); ++k) {
      for (const int columns : {-1, 0, 1}) {
        const int64_t beside = key_of_fired(cluster[k]) + int64_t{columns} * (1 << 16);
        auto near = std::ranges::lower_bound(sorted, beside - 1, {}, key_of_fired);
        for (; near != sorted.end() && key_of_fired(*near) <= beside + 1; ++near) {
          if (taken[near - sorted.begin()]) continue;
          taken[near - sorted.begin()] = true;
          cluster.push_back(*near);
        }
      }
    }
    // Noise that touches a particle's pixels does not take its cluster away.
    owners.push_back(std::ranges::max(cluster, {}, [&](const FiredPixel& one) {
      return one.particle == no_particle ? 0
                                         : std::ranges::count(cluster, one.particle, &FiredPixel::particle);
    }));
  }
  return owners;
}

}  // namespace sluice::its
