// Drafts a detector.json.
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/commands/commands.h"
#include "host/detectors/barrel/describe/patches.h"
#include "host/io/input_paths.h"
#include "host/io/text/text_file.h"

namespace sluice {
namespace {

using DraftJson = nlohmann::ordered_json;

double to_microns(double mm) { return std::round(1000 * mm) / 1000; }

DraftJson draft_surface(const hough::Patch& patch, bool is_telescope, const DescribeCommand& command) {
  // More hits would have reached a little farther.
  const double unseen = patch.pitch ? 0.002 : 0.02 + 4. / static_cast<double>(patch.points);
  const auto half = [&](const hough::Interval& extent) {
    return to_microns(extent.length() * (0.5 + unseen) + 0.01);
  };
  const hough::Interval& across = patch.is_cylinder() ? patch.r : patch.z;
  const double usual_error = command.error.value_or(is_telescope ? 0.01 : 0.05);
  const auto error = [&](int axis) {
    return std::max(std::round(1e4 * (patch.pitch && !command.error ? (*patch.pitch)[axis] / std::sqrt(12)
                                                                    : usual_error)) /
                        1e4,
                    1e-4);
  };
  DraftJson surface;
  if (is_telescope) {
    constexpr double least_half = 5;  // a narrow beam says little of a plane's size
    surface = {{"shape", "plane"},
               {"z", to_microns(across.middle())},
               {"x", to_microns(patch.x.middle())},
               {"y", to_microns(patch.y.middle())},
               {"half_x", std::max(half(patch.x), least_half)},
               {"half_y", std::max(half(patch.y), least_half)},
               {"error_x", error(0)},
               {"error_y", error(1)}};
  } else if (patch.is_cylinder()) {
    surface = {{"shape", "cylinder"},
               {"radius", to_microns(across.middle())},
               {"z", to_microns(patch.z.middle())},
               {"half_length", half(patch.z)},
               {"error_u", error(0)},
               {"error_z", error(1)}};
  } else {
    surface = {{"shape", "disc"},
               {"z", to_microns(across.middle())},
               {"min_radius", to_microns(std::max(patch.r.middle() - half(patch.r), 0.))},
               {"max_radius", to_microns(patch.r.middle() + half(patch.r))},
               {"error_u", error(0)},
               {"error_r", error(1)}};
  }
  // Less than this is rounding.
  surface["half_depth"] = across.length() > 2e-4 * std::abs(across.middle()) + 1e-3 ? half(across) : 0;
  surface["thickness"] = is_telescope ? 0.003 : 0.02;
  if (patch.name) surface["volume_id"] = patch.name->volume_id, surface["layer_id"] = patch.name->layer_id;
  return surface;
}

DraftJson draft_of(std::vector<hough::Patch> patches, const DescribeCommand& command) {
  std::ranges::stable_sort(patches, {}, [](const hough::Patch& patch) {
    return std::pair{!patch.is_cylinder(), (patch.is_cylinder() ? patch.r : patch.z).middle()};
  });
  const bool has_barrel = patches.front().is_cylinder();
  const double tesla = command.tesla.value_or(has_barrel ? 2 : 0);
  const bool is_telescope = !has_barrel && tesla == 0;
  DraftJson draft{
      {"version", 1},
      {"description",
       fmt::format("A draft. The surfaces' places are measured. The field, the beam{} are guesses.",
                   patches.front().pitch ? " and the thicknesses" : ", the thicknesses and the errors")},
      {"field", {{"tesla", tesla}}}};
  if (is_telescope) {
    // Any track that crosses all planes is sought.
    const hough::Patch &first = patches.front(), &last = patches.back();
    const double size = std::max({first.x.length(), first.y.length(), last.x.length(), last.y.length()});
    const double shift =
        std::max(std::abs(last.x.middle() - first.x.middle()), std::abs(last.y.middle() - first.y.middle()));
    draft["beam"] = {
        {"width", to_microns(size / 6)},
        {"divergence",
         std::min(std::ceil(1e4 * (size + shift) / 4 / (last.z.middle() - first.z.middle())) / 1e4, 0.25)}};
  } else {
    draft["beam"] = {{"width", 0.015}, {"length", 55}};
  }
  if (tesla == 0) draft["beam"]["momentum"] = command.momentum.value_or(is_telescope ? 4000 : 1000);
  if (tesla != 0) draft["min_pt"] = 300;
  for (const hough::Patch& patch : patches)
    draft["surfaces"].push_back(draft_surface(patch, is_telescope, command));
  return draft;
}

// A line for each key, and for each surface.
std::string draft_as_text(const DraftJson& draft) {
  std::vector<std::string> lines, surfaces;
  for (const DraftJson& surface : draft["surfaces"]) surfaces.push_back(surface.dump());
  for (const auto& [key, value] : draft.items())
    lines.push_back(fmt::format(
        R"("{}": {})", key,
        key == "surfaces" ? fmt::format("[\n    {}\n  ]", fmt::join(surfaces, ",\n    ")) : value.dump()));
  return fmt::format("{{\n  {}\n}}\n", fmt::join(lines, ",\n  "));
}

}  // namespace

int describe(const DescribeCommand& command) {
  const InputPaths checked(command.files);
  for (const std::filesystem::path& file : command.files) {
    std::error_code missing;
    if (equivalent(file, command.output, missing))
      throw ConfigurationError(fmt::format("-o: {} is an input", file.string()));
  }
  const std::vector<hough::Patch> patches = hough::read_patches(command.files);
  if (patches.size() < 3 || patches.size() > Tracker::max_surfaces) {
    throw std::runtime_error(
        fmt::format("{}: it shows {} surfaces, and a detector has 3 to {}; give more hits, or their "
                    "volume_id and layer_id",
                    command.files.front().string(),
                    patches.size() > Tracker::max_surfaces ? "too many" : std::to_string(patches.size()),
                    Tracker::max_surfaces));
  }
  const DraftJson draft = draft_of(patches, command);
  try {
    hough::description_in(draft, "their draft");
  } catch (const ConfigurationError& error) {
    throw std::runtime_error(
        fmt::format("{}: these points do not lie on cylinders about the z axis, discs or planes ({})",
                    command.files.front().string(), error.what()));
  }
  if (command.output.empty()) {
    fmt::print("{}", draft_as_text(draft));
  } else {
    TextFile file(command.output);
    file.write(draft_as_text(draft));
    file.close();
  }
  fmt::print(stderr, "sluice: drafted {} surfaces; check what its description calls guesses\n",
             patches.size());
  return 0;
}

}  // namespace sluice
