// A detector that gives space points, as its detector.json or barrel.json describes it.
#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <vector>

#include "device/hough/geometry.h"

namespace sluice::hough {

// What a TrackML file calls a surface.
struct LayerName {
  int64_t volume_id, layer_id;
  auto operator<=>(const LayerName&) const = default;
};

// A cylinder of material that gives no hits, and is as long as the detector.
struct Tube {
  float radius, thickness;
};

// How a surface answers in the simulation.
struct Response {
  float efficiency = 0.99F;
  float overlap = 0;  // the mean number of further hits in a crossing
  float noise = 0;    // the mean number of hits of no particle
};

// The part of a barrel.json that its fingerprint is taken of. Stored events carry that, so it cannot change.
struct PointBarrel {
  Barrel barrel;
  float error_u[Barrel::max_layers], error_z[Barrel::max_layers];
  float beam_width, beam_length, zero;
};

struct Description {
  Tracker tracker{};
  std::shared_ptr<const FieldMap> map;  // null for a uniform field
  std::shared_ptr<const Routes> routes;
  std::vector<Tube> tubes;
  std::vector<Response> responses;    // by surface
  std::vector<LayerName> names;       // by surface, or none
  std::optional<PointBarrel> barrel;  // if it came from a barrel.json

  [[nodiscard]] std::span<const Surface> surfaces() const {
    return {tracker.surfaces, static_cast<size_t>(tracker.count)};
  }
};

// Either kind of file. These throw ConfigurationError, naming the file, the JSON path and the cause.
Description read_description(const std::filesystem::path& file);
Description description_in(const nlohmann::json& json, const std::filesystem::path& file);

// Of all that changes a hit, and so not of what only steers the search.
uint64_t fingerprint(const Description& description);

// Follows helices from the beam through the surfaces.
std::shared_ptr<const Routes> find_routes(const Description& description);

}  // namespace sluice::hough
