#include "host/detectors/barrel/description.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/io/barrel_file.h"
#include "stream/json_file.h"

namespace sluice::hough {
namespace {

class DescriptionReader {
 public:
  DescriptionReader(const nlohmann::json& json, const std::filesystem::path& file)
      : json_(json), file_(file) {}

  Description read() {
    tracker_.min_hits = 4;
    has("/layers") && !has("/surfaces") ? read_barrel() : read_detector();
    made_.routes = find_routes(made_);
    if (made_.routes->deepest < 3)
      fail(list_, "no track from the beam crosses 3 of them, which is the least that it needs");
    if (has("/min_hits") &&
        tracker_.min_hits > made_.routes->most_hits() - (made_.routes->has_overlaps != 0 ? 4 : 2))
      fail("/min_hits", fmt::format("no track crosses more than {} surfaces", made_.routes->deepest));
    return made_;
  }

 private:
  static constexpr double far = 1e5;

  [[noreturn]] void fail(const std::string& path, const std::string& cause) const {
    refuse(file_, path + ": " + cause);
  }
  [[nodiscard]] bool has(const std::string& path) const {
    return json_.contains(nlohmann::json::json_pointer(path));
  }
  [[nodiscard]] const nlohmann::json& at(const std::string& path) const {
    return json_[nlohmann::json::json_pointer(path)];
  }
  [[nodiscard]] float number(const std::string& path, double least, double most) const {
    if (!has(path)) fail(path, fmt::format("it is missing; give a number from {:g} to {:g}", least, most));
    return bounded_number(json_, file_, path, least, most);
  }
  [[nodiscard]] float number_or(float usual, const std::string& path, double least, double most) const {
    return has(path) ? number(path, least, most) : usual;
  }
  void expect_keys(const std::string& path, std::vector<std::string> keys) const {
    keys.emplace_back("description");
    if (!has(path) || !at(path).is_object()) fail(path.empty() ? "/" : path, "expected an object");
    check_keys(at(path), keys, fmt::format("{}: {}", file_.string(), path));
  }
  [[nodiscard]] int size_of(const std::string& path, size_t least, size_t most) const {
    if (has(path) && at(path).is_array() && at(path).size() >= least && at(path).size() <= most)
      return static_cast<int>(at(path).size());
    fail(path, least == most ? fmt::format("expected a list of {}", least)
                             : fmt::format("expected a list of {} to {}", least, most));
  }

  void read_barrel() {
    list_ = "/layers";
    PointBarrel& points = made_.barrel.emplace();
    const Barrel& barrel = points.barrel = barrel_in(json_, file_);
    if (barrel.layer_count < 3) fail(list_, "a track needs at least 3");
    for (int l = 0; l < barrel.layer_count; ++l) {
      const Barrel::Layer& layer = barrel.layers[l];
      points.error_u[l] = number(fmt::format("/layers/{}/error_u", l), 1e-4, 100);
      points.error_z[l] = number(fmt::format("/layers/{}/error_z", l), 1e-4, 1000);
      tracker_.surfaces[tracker_.count++] = {Surface::cylinder, layer.radius,     -layer.half_length,
                                             layer.half_length, layer.half_depth, layer.thickness,
                                             points.error_u[l], points.error_z[l]};
    }
    made_.responses.resize(barrel.layer_count);
    tracker_.tesla = barrel.tesla;
    tracker_.pipe_radius = barrel.pipe_radius;
    tracker_.pipe_thickness = barrel.pipe_thickness;
    tracker_.beam_width = points.beam_width = number("/beam/width", 0, barrel.pipe_radius / 5);
    tracker_.beam_length = points.beam_length = number("/beam/length", 0, 1e4);
    tracker_.min_pt = number("/min_pt", 10, 1e6);
    read_names();
  }

  void read_detector() {
    expect_keys("", {"$schema", "version", "field", "beam", "pipe", "tubes", "min_pt", "max_d0", "min_hits",
                     "surfaces"});
    whole_number_at(json_, file_, "/version", 1, 1);
    if (has("/min_hits"))
      tracker_.min_hits = whole_number_at(json_, file_, "/min_hits", 3, Tracker::max_surfaces);
    read_field();
    tracker_.count = size_of(list_, 3, Tracker::max_surfaces);
    for (int s = 0; s < tracker_.count; ++s)
      read_surface(fmt::format("/surfaces/{}", s), tracker_.surfaces[s]);
    const auto is_plane = [](const Surface& surface) { return surface.shape == Surface::plane; };
    tracker_.is_telescope = tracker_.tesla == 0 && std::ranges::all_of(made_.surfaces(), is_plane) ? 1 : 0;
    tracker_.is_telescope != 0 ? read_test_beam() : read_collisions();
    for (int s = 0; s < tracker_.count; ++s) {
      for (int earlier = 0; earlier < s; ++earlier) {
        if (coincide(tracker_.surfaces[s], tracker_.surfaces[earlier]))
          fail(fmt::format("/surfaces/{}", s),
               fmt::format("it is in the same place as /surfaces/{}", earlier));
      }
    }
    read_names();
  }

  static bool coincide(const Surface& a, const Surface& b) {
    const bool are_apart =
        a.shape == Surface::plane && b.shape == Surface::plane
            ? a.left >= b.right || b.left >= a.right || a.bottom >= b.top || b.bottom >= a.top
            : a.low >= b.high || b.low >= a.high;
    return (a.shape == Surface::cylinder) == (b.shape == Surface::cylinder) && a.position == b.position &&
           !are_apart;
  }

  void read_surface(const std::string& path, Surface& surface) {
    std::string shape = has(path + "/shape") && at(path + "/shape").is_string() ? at(path + "/shape") : "";
    for (char& letter : shape) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const auto expect = [&](std::vector<std::string> keys) {
      keys.insert(keys.end(), {"shape", "half_depth", "thickness", "efficiency", "overlap", "noise",
                               "volume_id", "layer_id"});
      expect_keys(path, keys);
    };
    const auto errors = [&](const char* first, const char* second) {
      surface.error_u = number(path + first, 1e-4, 1000);
      surface.error_v = number(path + second, 1e-4, 1000);
    };
    const auto extent = [&](const char* middle, const char* half, float& from, float& to) {
      const float centre = number_or(0, path + middle, -far, far), reach = number(path + half, 0.01, far);
      from = centre - reach, to = centre + reach;
    };
    if (shape == "cylinder") {
      expect({"radius", "half_length", "z", "error_u", "error_z"});
      surface.shape = Surface::cylinder;
      surface.position = number(path + "/radius", 1, far);
      extent("/z", "/half_length", surface.low, surface.high);
      errors("/error_u", "/error_z");
    } else if (shape == "disc") {
      expect({"z", "min_radius", "max_radius", "error_u", "error_r"});
      surface.shape = Surface::disc;
      surface.low = number(path + "/min_radius", 0, far);
      surface.high = number(path + "/max_radius", surface.low + 0.01, far);
      errors("/error_u", "/error_r");
    } else if (shape == "plane") {
      expect({"z", "x", "y", "half_x", "half_y", "error_x", "error_y"});
      surface.shape = Surface::plane;
      extent("/x", "/half_x", surface.left, surface.right);
      extent("/y", "/half_y", surface.bottom, surface.top);
      errors("/error_x", "/error_y");
    } else {
      fail(path + "/shape", R"(expected "cylinder", "disc" or "plane")");
    }
    if (shape != "cylinder") surface.position = number(path + "/z", -far, far);
    surface.half_depth =
        number_or(0, path + "/half_depth", 0, shape == "cylinder" ? surface.position / 2 : 1000);
    surface.thickness = number(path + "/thickness", 0, 1);
    const Response usual;
    const Response& response = made_.responses.emplace_back(Response{
        number_or(usual.efficiency, path + "/efficiency", 0, 1),
        number_or(usual.overlap, path + "/overlap", 0, 1), number_or(usual.noise, path + "/noise", 0, 5000)});
    if (response.overlap > 0 && surface.half_depth == 0)
      fail(path + "/overlap", "modules can overlap only on a surface with a half_depth");
  }

  void read_test_beam() {
    for (const char* path : {"/pipe", "/tubes", "/min_pt", "/max_d0"})
      if (has(path)) fail(path, "planes without a field are a telescope, which has none");
    expect_keys("/beam", {"width", "divergence", "momentum"});
    tracker_.beam_width = number("/beam/width", 0, far);
    tracker_.divergence = number("/beam/divergence", 0, 0.25);
    tracker_.momentum = tracker_.min_pt = number("/beam/momentum", 10, 1e7);
    if (!has("/min_hits") && tracker_.count <= 4) tracker_.min_hits = 3;
    for (Surface& plane : std::span(tracker_.surfaces, tracker_.count))
      plane.low = plane.bottom, plane.high = plane.top;
  }

  void read_collisions() {
    float innermost = far;
    for (int s = 0; s < tracker_.count; ++s) {
      Surface& surface = tracker_.surfaces[s];
      if (surface.shape == Surface::plane) {
        const auto nearest = [](float from, float to) { return std::clamp(0.F, from, to); };
        surface.low = std::hypot(nearest(surface.left, surface.right), nearest(surface.bottom, surface.top));
        surface.high =
            std::hypot(std::max(-surface.left, surface.right), std::max(-surface.bottom, surface.top));
      }
      if (surface.shape == Surface::cylinder) innermost = std::min(innermost, surface.position);
      if (surface.shape != Surface::cylinder && std::abs(surface.position) <= surface.half_depth + 1)
        fail(fmt::format("/surfaces/{}/z", s), "the collisions are about z = 0, so it cannot be there");
    }
    tracker_.pipe_radius = 1;
    if (has("/pipe")) {
      expect_keys("/pipe", {"radius", "thickness"});
      tracker_.pipe_radius = number("/pipe/radius", 0.1, innermost);
      tracker_.pipe_thickness = number("/pipe/thickness", 0, 1);
    }
    for (int t = 0, tubes = has("/tubes") ? size_of("/tubes", 0, 100) : 0; t < tubes; ++t) {
      const std::string path = fmt::format("/tubes/{}", t);
      expect_keys(path, {"radius", "thickness"});
      made_.tubes.push_back(
          {number(path + "/radius", tracker_.pipe_radius, far), number(path + "/thickness", 0, 1)});
    }
    const bool has_field = tracker_.tesla != 0;
    expect_keys("/beam", has_field ? std::vector<std::string>{"width", "length"}
                                   : std::vector<std::string>{"width", "length", "momentum"});
    tracker_.beam_width = number("/beam/width", 0, (has("/pipe") ? tracker_.pipe_radius : innermost) / 5);
    tracker_.beam_length = number("/beam/length", 0, 1e4);
    if (!has_field) tracker_.momentum = number("/beam/momentum", 10, 1e7);
    tracker_.min_pt = has_field ? number("/min_pt", 10, 1e6) : number_or(10, "/min_pt", 10, 1e6);
    tracker_.max_d0 = number_or(0, "/max_d0", 0, 1000);
  }

  void read_field() {
    const bool is_map = has("/field/bz") || has("/field/r") || has("/field/z");
    expect_keys("/field", is_map ? std::vector<std::string>{"r", "z", "bz", "br"}
                                 : std::vector<std::string>{"tesla", "r", "z", "bz", "br"});
    if (is_map) return read_map();
    if (has("/field/br")) fail("/field/br", "a uniform field has none");
    tracker_.tesla = number("/field/tesla", -20, 20);
    if (tracker_.tesla != 0 && std::abs(tracker_.tesla) < 0.01F)
      fail("/field/tesla", "expected 0, or at least 0.01 of either sign");
  }

  [[nodiscard]] std::vector<double> rising_list(const std::string& path, double least) const {
    std::vector<double> values;
    for (int i = 0, n = size_of(path, 2, 1000); i < n; ++i) {
      values.push_back(number(fmt::format("{}/{}", path, i), least, far));
      if (i > 0 && values[i] <= values[i - 1])
        fail(fmt::format("{}/{}", path, i), "expected more than the one before");
    }
    return values;
  }

  void read_map() {
    const std::vector<double> radii = rising_list("/field/r", 0), places = rising_list("/field/z", -far);
    const auto table = [&](const std::string& path) {
      std::vector<double> values;
      for (int i = 0, rows = size_of(path, radii.size(), radii.size()); i < rows; ++i) {
        const std::string row = fmt::format("{}/{}", path, i);
        for (int j = 0, n = size_of(row, places.size(), places.size()); j < n; ++j)
          values.push_back(number(fmt::format("{}/{}", row, j), -20, 20));
      }
      return values;
    };
    const std::vector<double> axial = table("/field/bz"), radial = table("/field/br");
    const auto cell = [](const std::vector<double>& edges, double value) {
      const size_t i =
          std::clamp<size_t>(std::ranges::upper_bound(edges, value) - edges.begin(), 1, edges.size() - 1) - 1;
      return std::pair{i, std::clamp((value - edges[i]) / (edges[i + 1] - edges[i]), 0., 1.)};
    };
    // A map that begins at z = 0 is mirrored.
    const bool is_half = places.front() == 0;
    const auto value = [&](const std::vector<double>& values, double r, double z) {
      const auto [i, out] = cell(radii, r);
      const auto [j, on] = cell(places, is_half ? std::abs(z) : z);
      const double *inner = &values[i * places.size() + j], *outer = inner + places.size();
      return std::lerp(std::lerp(inner[0], inner[1], on), std::lerp(outer[0], outer[1], on), out);
    };
    const double tesla = value(axial, 0, 0), first = is_half ? -places.back() : places.front();
    if (std::abs(tesla) < 0.01) fail("/field/bz", "expected at least 0.01 T at the origin");
    tracker_.tesla = static_cast<float>(tesla);
    const double ring = radii.back() / FieldMap::rings, step = (places.back() - first) / FieldMap::steps;
    const auto map = std::make_shared<FieldMap>(FieldMap{
        1, static_cast<float>(first), static_cast<float>(1 / ring), static_cast<float>(1 / step), {}});
    for (int i = 0; i < FieldMap::rings; ++i) {
      for (int j = 0; j < FieldMap::steps; ++j) {
        const auto fill = [&](float(&terms)[4], const std::vector<double>& values, bool is_odd) {
          const auto corner = [&](int out, int on) {
            const double z = first + (j + on) * step;
            return static_cast<float>(value(values, (i + out) * ring, z) /
                                      (is_odd && z < 0 ? -tesla : tesla));
          };
          terms[0] = corner(0, 0), terms[1] = corner(1, 0) - terms[0], terms[2] = corner(0, 1) - terms[0];
          terms[3] = corner(1, 1) - corner(0, 1) - terms[1];
        };
        fill(map->cells[i][j].axial, axial, false);
        fill(map->cells[i][j].radial, radial, is_half);
      }
    }
    made_.map = map;
  }

  void read_names() {
    const auto is_named = [](const nlohmann::json& layer) {
      return layer.contains("volume_id") || layer.contains("layer_id");
    };
    if (std::none_of(at(list_).begin(), at(list_).end(), is_named)) return;
    for (int s = 0; s < tracker_.count; ++s) {
      const std::string path = fmt::format("{}/{}", list_, s);
      const LayerName name{whole_number_at(json_, file_, path + "/volume_id", 0, 999'999),
                           whole_number_at(json_, file_, path + "/layer_id", 0, 999'999)};
      if (std::ranges::count(made_.names, name) > 0)
        fail(path, "an earlier layer has the same volume_id and layer_id");
      made_.names.push_back(name);
    }
  }

  const nlohmann::json& json_;
  const std::filesystem::path& file_;
  std::string list_ = "/surfaces";
  Description made_;
  Tracker& tracker_ = made_.tracker;
};

}  // namespace

Description description_in(const nlohmann::json& json, const std::filesystem::path& file) {
  return DescriptionReader(json, file).read();
}

Description read_description(const std::filesystem::path& file) {
  return description_in(parse_json(read_json_text(file), file), file);
}

// Every member is four bytes, so there is no padding to hash.
uint64_t fingerprint(const Description& description) {
  if (description.barrel) {
    PointBarrel hashed = *description.barrel;
    hashed.barrel.tesla = description.tracker.tesla;
    return XXH3_64bits(&hashed, sizeof hashed);
  }
  const Tracker& tracker = description.tracker;
  const float common[]{tracker.tesla, tracker.pipe_radius, tracker.pipe_thickness, tracker.beam_width,
                       tracker.beam_length};
  uint64_t hash = XXH3_64bits(common, sizeof common);
  const auto add = [&](auto values) {
    hash = XXH3_64bits_withSeed(values.data(), values.size_bytes(), hash);
  };
  add(description.surfaces());
  add(std::span(description.tubes));
  if (description.map) add(std::span(&description.map->first_z, 3)), add(std::span(description.map->cells));
  return hash;
}

}  // namespace sluice::hough
