#include "host/detectors/part_constants.h"

#include <numeric>

#include "device/common/channel_mask.h"
#include "device/common/layer_alignment.h"
#include "host/detectors/displacement.h"

namespace sluice {

std::vector<int> sources_below(int n) {
  std::vector<int> sources(n);
  std::iota(sources.begin(), sources.end(), 0);
  return sources;
}

void set_mask(Conditions& conditions, const std::string& part, const Faulty& masked) {
  if (masked.sources.empty() && !masked.has_channels()) return;
  const auto mask = std::make_unique<ChannelMask>();
  mask->is_set = 1;
  mask->ranges = static_cast<int32_t>(masked.edges.size() / 2);
  mask->share = masked.share;
  for (const int source : masked.sources) mask->sources[source / 32] |= 1U << source % 32;
  std::ranges::copy(masked.edges, mask->edges);
  conditions.set(part + "_mask",
                 std::as_bytes(std::span(mask.get(), 1))
                     .first(offsetof(ChannelMask, edges) + sizeof(int32_t) * masked.edges.size()));
}

void set_alignment(Conditions& conditions, const std::string& part, const Adjustments::Part& state,
                   double unit) {
  if (state.modules.empty()) return;
  LayerAlignment alignment{.is_set = 1, .layers = {}};
  for (const auto& [layer, by] : state.modules) {
    LayerAlignment::Move& to = alignment.layers[layer];
    const auto single = [](const Vector3& v) {
      return std::array{static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z)};
    };
    const std::array<Vector3, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int from = 0; from < 3; ++from) {
      const auto change = single(Move(by, 0).direction(axes[from]) - axes[from]);
      for (int axis = 0; axis < 3; ++axis) to.turn[axis][from] = change[axis];
    }
    std::ranges::copy(single(1 / unit * Vector3{by.x, by.y, by.z}), to.shift);
  }
  conditions.set(part + "_alignment", std::as_bytes(std::span(&alignment, 1)));
}

Barrel widened(Barrel barrel, const Adjustments::Part& state) {
  for (const auto& [l, by] : state.modules) {
    Barrel::Layer& layer = barrel.layers[l];
    layer.half_depth +=
        static_cast<float>(std::hypot(by.x, by.y) + std::hypot(by.rx, by.ry) * layer.half_length);
  }
  return barrel;
}

}  // namespace sluice
