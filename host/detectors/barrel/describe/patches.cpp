#include "host/detectors/barrel/describe/patches.h"

#include <algorithm>
#include <map>

#include "host/detectors/barrel/trackml/hits.h"
#include "host/detectors/barrel/trackml/table.h"

namespace sluice::hough {
namespace {

using NamedPatches = std::map<LayerName, Patch>;

bool is_table_of_modules(const std::filesystem::path& file) {
  return trackml::has_header_with(
      file, [](const CsvTable& table) { return table.find({"cx"}) && table.find({"rot_xu"}); });
}

// A module's corners, and its points nearest to the beam, bound its surface.
void add_modules(const std::filesystem::path& file, NamedPatches& patches) {
  std::map<std::string_view, size_t> columns;
  const auto find_columns = [&](const CsvTable& table) {
    for (const char* name :
         {"volume_id", "layer_id", "cx", "cy", "cz", "rot_xu", "rot_yu", "rot_zu", "rot_xv", "rot_yv",
          "rot_zv", "module_minhu", "module_maxhu", "module_hv", "pitch_u", "pitch_v"})
      columns[name] = table.require({name});
  };
  trackml::read_table(file, find_columns, [&](const CsvTable& table) {
    const auto real = [&](const char* name) -> double { return table.real(columns[name], -1e5, 1e5); };
    const Vector3 centre{real("cx"), real("cy"), real("cz")},
        u{real("rot_xu"), real("rot_yu"), real("rot_zu")}, v{real("rot_xv"), real("rot_yv"), real("rot_zv")};
    Patch& patch = patches[{table.integer(columns["volume_id"], 0, 999'999),
                            table.integer(columns["layer_id"], 0, 999'999)}];
    const double half_u = std::max(real("module_minhu"), real("module_maxhu"));
    const double nearest =
        std::clamp(-(centre.x * u.x + centre.y * u.y), -std::abs(half_u), std::abs(half_u));
    for (const double along : {-real("module_hv"), real("module_hv")}) {
      for (const double across : {-half_u, nearest, half_u}) patch.add(centre + across * u + along * v);
    }
    const auto before = patch.pitch.value_or(std::array<double, 2>{});
    patch.pitch = {std::max(before[0], real("pitch_u")), std::max(before[1], real("pitch_v"))};
  });
}

}  // namespace

Patch patch_without_strays(std::span<const Vector3> points) {
  const auto bulk_of = [&](auto coordinate) {
    std::vector<double> values;
    for (const Vector3& point : points) values.push_back(coordinate(point));
    std::ranges::sort(values);
    // Strays may all bear one surface's name, but they are not most of its hits.
    return Interval{values[values.size() / 4], values[values.size() - 1 - values.size() / 4]};
  };
  const Interval r = bulk_of(radius_of), z = bulk_of([](const Vector3& point) { return point.z; });
  const bool is_round = r.length() < z.length();
  const Interval& bulk = is_round ? r : z;
  // Modules may be at a few depths, of which one has most of the hits.
  const double reach = 6 * bulk.length() + (is_round ? 0.03 : 1e-4) * std::abs(bulk.middle()) + 1e-3;
  Patch all, near;
  for (const Vector3& point : points) {
    all.add(point);
    if (std::abs((is_round ? radius_of(point) : point.z) - bulk.middle()) <= reach) near.add(point);
  }
  const bool is_thin =
      (is_round ? all.r : all.z).length() < 0.1 * (is_round ? all.r.middle() : all.r.length());
  return is_thin && 20 * (all.points - near.points) > all.points ? all : near;
}

std::vector<Patch> read_patches(const std::vector<std::filesystem::path>& files) {
  constexpr size_t enough_points = 2'000'000;
  NamedPatches named;
  std::map<LayerName, std::vector<Vector3>> hits;
  std::vector<Vector3> points;
  bool are_all_named = true;
  for (const std::filesystem::path& file : files) {
    if (is_table_of_modules(file)) {
      add_modules(file, named);
      continue;
    }
    trackml::for_hit_rows(file, {}, [&](const trackml::HitRow& row) {
      const Vector3 at{row.hit.x, row.hit.y, row.hit.z};
      if (points.size() == enough_points) return;
      points.push_back(at);
      if (row.name && hits.size() <= Tracker::max_surfaces) hits[*row.name].push_back(at);
      are_all_named = are_all_named && row.name;
    });
  }
  for (const auto& [name, own] : hits) named.try_emplace(name, patch_without_strays(own));
  // Ids that do not tell the surfaces apart are of no use.
  if (!points.empty() && (!are_all_named || named.size() < 3)) return group_points(points);
  std::vector<Patch> patches;
  for (const auto& [name, patch] : named) patches.emplace_back(patch).name = name;
  return patches;
}

}  // namespace sluice::hough
