#include "host/detectors/barrel/trackml/hits.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "host/detectors/barrel/trackml/table.h"

namespace sluice::trackml {
namespace {

void refuse_other_tables(const CsvTable& table) {
  if (table.find({"x"})) return;
  for (const auto& [column, kind] : {std::pair{"track_id", "submission"}, std::pair{"vx", "particles"},
                                     std::pair{"particle_id", "truth"}, std::pair{"ch0", "cells"}}) {
    if (table.find({column}))
      throw MalformedLine(fmt::format("this is a {} file; give the event's -hits.csv instead", kind));
  }
}

// The nearest in radius, of those that it is on if there are any.
int layer_by_radius(hough::Hit hit, const Barrel& barrel) {
  const float radius = std::hypot(hit.x, hit.y);
  int best = 0;
  std::pair least{true, HUGE_VALF};
  for (hit.layer = 0; hit.layer < barrel.layer_count; ++hit.layer) {
    const std::pair miss{!hough::is_on_its_layer(hit, barrel),
                         std::abs(radius - barrel.layers[hit.layer].radius)};
    if (miss >= least) continue;
    least = miss;
    best = hit.layer;
  }
  return best;
}

// -1 for a volume outside the barrel.
int layer_by_name(LayerName name, const std::vector<LayerName>& names) {
  if (const auto found = std::ranges::find(names, name); found != names.end())
    return static_cast<int>(found - names.begin());
  if (std::ranges::count(names, name.volume_id, &LayerName::volume_id) == 0) return -1;
  throw MalformedLine(fmt::format("the barrel's volume {} has no layer {}", name.volume_id, name.layer_id));
}

void expect_on_its_layer(const hough::Hit& hit, const Barrel& barrel) {
  if (hough::is_on_its_layer(hit, barrel)) return;
  const Barrel::Layer& layer = barrel.layers[hit.layer];
  throw MalformedLine(fmt::format(
      "hit {} at r = {:g} mm and z = {:g} mm is off its layer, which has r = {:g} to {:g} and |z| up to {:g}",
      hit.id, std::hypot(hit.x, hit.y), hit.z, layer.radius - layer.half_depth,
      layer.radius + layer.half_depth, layer.half_length));
}

}  // namespace

hough::EventHits read_hits(const std::filesystem::path& file, const Barrel& barrel,
                           const std::vector<LayerName>& names, const TextOptions& options) {
  size_t id = 0, x = 0, y = 0, z = 0, volume = 0, layer = 0;
  std::optional<size_t> event;
  std::string number;
  const auto find_columns = [&](CsvTable& table) {
    refuse_other_tables(table);
    event = table.find({"event"});
    id = table.require({"hit_id"});
    x = table.require({"x"});
    y = table.require({"y"});
    z = table.require({"z"});
    for (const size_t column : {x, y, z}) table.in_unit("mm", column);
    if (names.empty()) return;
    if (!table.find({"volume_id"})) {
      throw MalformedLine(
          "the header has no column volume_id; to place hits by radius, give --geometry a barrel whose "
          "layers "
          "have no ids");
    }
    volume = table.require({"volume_id"});
    layer = table.require({"layer_id"});
  };

  hough::EventHits hits;
  std::unordered_set<int32_t> seen;
  read_table(
      file, find_columns,
      [&](const CsvTable& table) {
        if (hits.size() == hough::max_hits)
          throw MalformedLine(fmt::format("the event has more than {} hits", hough::max_hits));
        if (event && hits.size() == 0) number = table.field(*event);
        if (event && table.field(*event) != number)
          throw MalformedLine("another event begins; a file holds one event");
        const auto coordinate = [&](size_t column) {
          return table.real(column, -max_coordinate, max_coordinate);
        };
        hough::Hit hit{hit_id_in(table, id), 0, coordinate(x), coordinate(y), coordinate(z)};
        if (!seen.insert(hit.id).second)
          throw MalformedLine(fmt::format("hit_id {} is repeated; a file holds one event", hit.id));
        hit.layer =
            names.empty()
                ? layer_by_radius(hit, barrel)
                : layer_by_name({table.integer(volume, 0, INT32_MAX), table.integer(layer, 0, INT32_MAX)},
                                names);
        if (hit.layer < 0) return hits.other_ids.push_back(hit.id);
        expect_on_its_layer(hit, barrel);
        hits.barrel.push_back(hit);
      },
      options);
  return hits;
}

}  // namespace sluice::trackml
