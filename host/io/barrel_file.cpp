#include "host/io/barrel_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "stream/error.h"
#include "stream/json_file.h"

namespace sluice {

Barrel read_barrel(const std::filesystem::path& file) {
  const nlohmann::json json = parse_json(read_json_text(file), file);
  const auto number = [&](const std::string& path, double least, double most) {
    const nlohmann::json::json_pointer pointer(path);
    if (!json.contains(pointer) || !json[pointer].is_number() || json[pointer] < least ||
        json[pointer] > most) {
      throw ConfigurationError(
          fmt::format("{}: {}: expected a number from {:g} to {:g}", file.string(), path, least, most));
    }
    return json[pointer].get<float>();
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
  return barrel;
}

}  // namespace sluice
