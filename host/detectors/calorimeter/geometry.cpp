// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "device/clue/readout.h"
#include "host/detectors/calorimeter/calorimeter.h"
#include "stream/json_file.h"

namespace sluice {

Calorimeter read_calorimeter(const std::filesystem::path& file) {
  const nlohmann::json json = parse_json(read_json_text(file), file);
  const std::string root = file.string() + ": ";
  const auto number = [&](const std::string& path, double least, double most) {
    return bounded_number(json, file, path, least, most);
  };
  check_keys(json, {"$schema", "version", "description", "tile_angle", "layers"}, root);
  number("/version", 1, 1);
  Calorimeter geometry{};
  geometry.tile_angle = number("/tile_angle", 1e-4, 1);
  const size_t layers = json.contains("layers") && json["layers"].is_array() ? json["layers"].size() : 0;
  if (layers < 1 || layers > calorimeter::max_layers)
    refuse(root + "/layers", fmt::format("expected a list of 1 to {}", calorimeter::max_layers));
  geometry.layer_count = static_cast<int>(layers);
  constexpr float farthest = calorimeter::max_length;
  float before = 0;
  for (int l = 0; l < geometry.layer_count; ++l) {
    const std::string path = fmt::format("/layers/{}/", l);
    check_keys(json["layers"][l], {"description", "z", "silicon_radius"},
               fmt::format("{}: /layers/{}", file.string(), l));
    const float z = number(path + "z", -farthest, farthest);
    if (std::abs(z) < 1) refuse(root + path + "z", "a layer is at least 1 cm from z = 0");
    // CLUE3D takes layers with neighbouring numbers for neighbours.
    if (z < 0 ? before > 0 || z >= before : z <= before)
      refuse(root + path + "z", "layers at z < 0 come first, and each endcap is listed from the front");
    geometry.z[l] = before = z;
    geometry.silicon_radius[l] = json["layers"][l].contains("silicon_radius")
                                     ? number(path + "silicon_radius", 1, farthest)
                                     : farthest;
  }
  return geometry;
}

}  // namespace sluice
