// Runs once per job, so it is not optimised.
#include "host/io/barrel_file.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "stream/error.h"
#include "stream/json_file.h"

namespace sluice {

int whole_number_at(const nlohmann::json& json, const std::filesystem::path& file, const std::string& path,
                    int least, int most) {
  const float value = bounded_number(json, file, path, least, most);
  if (value != std::floor(value))
    throw ConfigurationError(fmt::format("{}: {}: expected a whole number", file.string(), path));
  return static_cast<int>(value);
}

namespace {

// One file may describe pixels and points alike, so the keys of both are valid.
void check_barrel_keys(const nlohmann::json& json, const std::filesystem::path& file) {
  const auto check = [&](const std::string& path, std::vector<std::string> keys) {
    const nlohmann::json::json_pointer pointer(path);
    keys.emplace_back("description");
    if (json.contains(pointer)) check_keys(json[pointer], keys, fmt::format("{}: {}", file.string(), path));
  };
  check("", {"$schema", "version", "tesla", "pipe", "pixel", "beam", "min_pt", "layers"});
  check("/pipe", {"radius", "thickness"});
  check("/pixel", {"row_pitch", "column_pitch", "resolution"});
  check("/beam", {"width", "length"});
  for (int l = 0; l < Barrel::max_layers; ++l) {
    check(fmt::format("/layers/{}", l), {"radius", "half_depth", "half_length", "thickness", "error_u",
                                         "error_z", "volume_id", "layer_id", "sensors"});
    check(fmt::format("/layers/{}/sensors", l), {"count", "rows", "columns", "tilt", "stagger"});
  }
}

}  // namespace

Barrel barrel_in(const nlohmann::json& json, const std::filesystem::path& file) {
  check_barrel_keys(json, file);
  const auto number = [&](const std::string& path, double least, double most) {
    return bounded_number(json, file, path, least, most);
  };
  number("/version", 1, 1);
  Barrel barrel{
      number("/tesla", -20, 20), number("/pipe/radius", 1, 1e4), number("/pipe/thickness", 0, 1), 0, {}};
  if (std::abs(barrel.tesla) < 0.01F)
    throw ConfigurationError(file.string() + ": /tesla: without a field there is no momentum to fit");
  const size_t layers = json.contains("layers") && json["layers"].is_array() ? json["layers"].size() : 0;
  if (layers < 1 || layers > Barrel::max_layers) {
    throw ConfigurationError(
        fmt::format("{}: /layers: expected a list of 1 to {}", file.string(), Barrel::max_layers));
  }
  for (float inside = barrel.pipe_radius; barrel.layer_count < static_cast<int>(layers);
       ++barrel.layer_count) {
    const std::string path = fmt::format("/layers/{}/", barrel.layer_count);
    const float radius = number(path + "radius", inside + 0.1, 1e5);
    barrel.layers[barrel.layer_count] = {radius, number(path + "half_depth", 0, radius / 2),
                                         number(path + "half_length", 1, 1e5),
                                         number(path + "thickness", 1e-6, 1)};
    inside = radius;
  }

  // A barrel without pixels takes ready clusters only.
  if (!json.contains("pixel")) return barrel;
  barrel.row_pitch = number("/pixel/row_pitch", 1e-3, 1);
  barrel.column_pitch = number("/pixel/column_pitch", 1e-3, 1);
  barrel.resolution = number("/pixel/resolution", 1e-4, 1);
  const auto whole = [&](const std::string& path, int least, int most) {
    return whole_number_at(json, file, path, least, most);
  };
  for (int l = 0; l < barrel.layer_count; ++l) {
    const std::string path = fmt::format("/layers/{}/sensors/", l);
    barrel.sensors[l] = {whole(path + "count", 4, 4096), whole(path + "rows", 1, UINT16_MAX),
                         whole(path + "columns", 1, UINT16_MAX), number(path + "tilt", -1, 1),
                         number(path + "stagger", 0, barrel.layers[l].half_depth)};
  }
  return barrel;
}

Barrel read_barrel(const std::filesystem::path& file) {
  return barrel_in(parse_json(read_json_text(file), file), file);
}

// Every member is four bytes, so there is no padding to hash.
uint64_t fingerprint(const Barrel& barrel) { return XXH3_64bits(&barrel, sizeof barrel); }

}  // namespace sluice
