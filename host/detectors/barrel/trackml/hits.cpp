#include "host/detectors/barrel/trackml/hits.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "host/detectors/barrel/trackml/table.h"
#include "host/io/text/numbers.h"

namespace sluice::trackml {
namespace {

void refuse_other_tables(const CsvTable& table) {
  if (table.find({"x"}) || is_of_acts_hits(table)) return;
  for (const auto& [column, kind] : {std::pair{"track_id", "submission"}, std::pair{"vx", "particles"},
                                     std::pair{"particle_id", "truth"}, std::pair{"ch0", "cells"}}) {
    if (table.find({column}))
      throw MalformedLine(fmt::format("this is a {} file; give the event's -hits.csv instead", kind));
  }
  if (table.find({"local0"}))
    throw MalformedLine(
        "these are measurements within modules; give the event's -spacepoint.csv or -hits.csv instead");
}

// ACTS packs the volume into bits 56 to 63 of a module's id, and the layer into bits 36 to 47.
hough::LayerName name_in_geometry_id(std::string_view field) {
  const std::optional<uint64_t> id = parse_field<uint64_t>(field);
  if (!id)
    throw MalformedLine(
        "geometry_id is not a whole number; write all of an id's digits, with no point or exponent");
  return {static_cast<int64_t>(*id >> 56), static_cast<int64_t>(*id >> 36 & 0xFFF)};
}

// The nearest of those that it is on, or -1.
int surface_under(hough::Hit hit, const Tracker& tracker) {
  const float radius = std::hypot(hit.x, hit.y);
  int best = -1;
  float least = HUGE_VALF;
  for (hit.layer = 0; hit.layer < tracker.count; ++hit.layer) {
    const Surface& on = tracker.surfaces[hit.layer];
    const float miss = std::abs((on.shape == Surface::cylinder ? radius : hit.z) - on.position);
    if (miss < least && hough::is_on_its_layer(hit, tracker)) least = miss, best = hit.layer;
  }
  return best;
}

// The hits that should be on a surface and are not.
class Strays {
 public:
  void add(const HitRow& row) {
    if (++count_ > most_named) return;
    named_.push_back(fmt::format("hit {} (line {}, r = {:g} mm, z = {:g} mm)", row.hit.id, row.line,
                                 std::hypot(row.hit.x, row.hit.y), row.hit.z));
  }

  void judge(const std::filesystem::path& file, size_t placed, const TextOptions& options) const {
    if (count_ == 0) return;
    const size_t all = placed + count_;
    const std::string what = fmt::format("{}: {} of {} hits {} off every surface", file.string(), count_, all,
                                         count_ == 1 ? "is" : "are");
    const std::string which =
        fmt::format("{}{}", fmt::join(named_, ", "), count_ > most_named ? " and more" : "");
    if (20 * count_ > all && (count_ > most_named || 2 * count_ > all))
      throw DamagedFile(fmt::format(
          "{}, so this is not their geometry: {}; `sluice describe` drafts one for --geometry", what, which));
    if (options.warning) options.warning(fmt::format("{}, and on no track: {}", what, which));
  }

 private:
  static constexpr size_t most_named = 5;
  size_t count_ = 0;
  std::vector<std::string> named_;
};

}  // namespace

void for_hit_rows(const std::filesystem::path& file, const TextOptions& options,
                  const std::function<void(const HitRow&)>& take) {
  size_t x = 0, y = 0, z = 0;
  std::optional<size_t> id, event, volume, layer, module;
  std::string number;
  const auto find_columns = [&](CsvTable& table) {
    refuse_other_tables(table);
    event = table.find({"event"});
    module = table.find({"geometry_id", "geometry_id_1"});
    const bool is_simulated = is_of_acts_hits(table);
    if (module) id = table.find({"hit_id", "measurement_id", "measurement_id_1"});
    if (!module) id = table.require({"hit_id"});
    x = table.require({is_simulated ? "tx" : "x"});
    y = table.require({is_simulated ? "ty" : "y"});
    z = table.require({is_simulated ? "tz" : "z"});
    for (const size_t column : {x, y, z}) table.in_unit("mm", column);
    volume = table.find({"volume_id"});
    layer = table.find({"layer_id"});
  };

  std::unordered_set<int32_t> seen;
  read_table(
      file, find_columns,
      [&](const CsvTable& table) {
        if (seen.size() == hough::max_hits)
          throw MalformedLine(fmt::format("the event has more than {} hits", hough::max_hits));
        if (event && seen.empty()) number = table.field(*event);
        if (event && table.field(*event) != number)
          throw MalformedLine("another event begins; a file holds one event");
        const auto coordinate = [&](size_t column) {
          return table.real(column, -max_coordinate, max_coordinate);
        };
        HitRow row{{id ? hit_id_in(table, *id) : static_cast<int32_t>(seen.size()), 0, coordinate(x),
                    coordinate(y), coordinate(z)},
                   {},
                   table.line()};
        if (!seen.insert(row.hit.id).second)
          throw MalformedLine(fmt::format("hit_id {} is repeated; a file holds one event", row.hit.id));
        if (volume && layer) {
          row.name = {table.integer(*volume, 0, INT32_MAX), table.integer(*layer, 0, INT32_MAX)};
        } else if (module) {
          row.name = name_in_geometry_id(table.field(*module));
        }
        take(row);
      },
      options);
}

hough::EventHits read_hits(const std::filesystem::path& file, const hough::Description& detector,
                           const TextOptions& options) {
  const std::vector<hough::LayerName>& names = detector.names;
  hough::EventHits hits;
  Strays strays;
  for_hit_rows(file, options, [&](const HitRow& row) {
    hough::Hit hit = row.hit;
    const auto named = row.name ? std::ranges::find(names, *row.name) : names.end();
    hit.layer = static_cast<int>(named - names.begin());
    // A description may leave out whole volumes.
    if (row.name && !names.empty() &&
        std::ranges::count(names, row.name->volume_id, &hough::LayerName::volume_id) == 0 &&
        surface_under(hit, detector.tracker) < 0)
      return hits.other_ids.push_back(hit.id);
    if (named == names.end() || !hough::is_on_its_layer(hit, detector.tracker))
      hit.layer = surface_under(hit, detector.tracker);
    if (hit.layer >= 0) return hits.barrel.push_back(hit);
    hits.other_ids.push_back(hit.id);
    strays.add(row);
  });
  strays.judge(file, hits.barrel.size(), options);
  if (hits.barrel.empty() && !hits.other_ids.empty())
    throw DamagedFile(file.string() +
                      ": none of its hits is in a volume of the detector, so this is not their geometry; "
                      "`sluice describe` drafts one for --geometry");
  return hits;
}

bool has_header_with(const std::filesystem::path& file, const std::function<bool(const CsvTable&)>& test) {
  std::error_code missing;
  if (!is_regular_file(file, missing)) return false;  // a pipe cannot be read twice
  CsvTable table;
  table.open(file, known_columns);
  try {
    return table.has_header() && test(table);
  } catch (const MalformedLine&) {
    return false;  // the reading of its hits reports that
  }
}

bool holds_its_truth(const std::filesystem::path& file) {
  return has_header_with(file, [](const CsvTable& table) {
    return is_of_acts_hits(table) && table.find({"particle_id", "particle_id_pv"});
  });
}

}  // namespace sluice::trackml
