#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "device/hough/geometry.h"

namespace sluice {

// What a TrackML file calls a layer.
struct LayerName {
  int64_t volume_id, layer_id;
  bool operator==(const LayerName&) const = default;
};

// These throw ConfigurationError, naming the file, the JSON path and the cause.
Barrel read_barrel(const std::filesystem::path& file);
PointBarrel read_point_barrel(const std::filesystem::path& file);
// One for each layer, or none.
std::vector<LayerName> read_layer_names(const std::filesystem::path& file);

uint64_t fingerprint(const Barrel& barrel);
uint64_t fingerprint(const PointBarrel& geometry);

}  // namespace sluice
