#include "host/detectors/stt/geometry.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "host/detectors/displacement.h"
#include "host/detectors/stt/columns.h"
#include "host/detectors/stt/neighbours.h"
#include "host/io/input_paths.h"
#include "host/io/text/read_table.h"
#include "stream/error.h"

namespace sluice {
namespace {

constexpr float max_straw_cm = 1e4F, max_tilt_degrees = 45;
constexpr auto straw_geometry_columns =
    std::to_array<std::string_view>({"tube_id", "layer_id", "sector_id", "x", "y", "z", "inner_radius",
                                     "tube_length", "angle", "ux", "uy", "uz", "neighbour_id"});

// Empty if there is none.
std::filesystem::path straw_table(const std::filesystem::path& folder, const std::string& name) {
  std::error_code missing;
  for (const auto& file : {folder / name, folder / (name + ".gz")})
    if (exists(file, missing)) return InputPaths({file})[0];
  return {};
}

void tilt_wire(Straws::Wire& wire, double dx_dz, double dy_dz) {
  // Adding 0 keeps -0 out of the fingerprint.
  wire.dx_dz = static_cast<float>(dx_dz) + 0.0F;
  wire.dy_dz = static_cast<float>(dy_dz) + 0.0F;
}

// Leaves half of the length along the tube in `half_length`.
void read_tubes(const std::filesystem::path& file, Straws& straws) {
  size_t id = 0, layer = 0, sector = 0, x = 0, y = 0, z = 0, radius = 0, length = 0, angle = 0;
  const auto find_columns = [&](CsvTable& table) {
    id = table.require({"tube_id"});
    layer = table.require({"layer_id"});
    sector = table.require({"sector_id"});
    x = table.require({"x"});
    y = table.require({"y"});
    z = table.require({"z"});
    radius = table.require({"inner_radius"});
    length = table.require({"tube_length"});
    angle = table.in_unit("deg", table.require({"angle"}));
    for (const size_t column : {x, y, z, radius, length}) table.in_unit("cm", column);
  };
  read_table(file, straw_geometry_columns, find_columns, [&](const CsvTable& table) {
    const auto mm = [&](size_t column, float least = -max_straw_cm) {
      return stt::mm_per_cm * table.real(column, least, max_straw_cm);
    };
    const auto tube = static_cast<int>(table.integer(id, 1, Straws::max_ids - 1));
    if (stt::has_tube(straws, tube)) throw MalformedLine(fmt::format("tube {} has an earlier row", tube));
    if (straws.id_count == 0) straws.tube_radius = mm(radius, 0.01F);
    if (mm(radius, 0.01F) != straws.tube_radius)
      throw MalformedLine("inner_radius differs from that of the first row; all tubes must have the same");
    constexpr double degree = std::numbers::pi / 180;
    const double azimuth = degree * static_cast<double>(120 + 60 * table.integer(sector, 0, 5));
    const double slope = std::tan(degree * table.real(angle, -max_tilt_degrees, max_tilt_degrees));
    straws.wires[tube] = {mm(x), mm(y), mm(z), 0, 0, mm(length, 0.001F) / 2};
    tilt_wire(straws.wires[tube], slope * std::sin(azimuth), -slope * std::cos(azimuth));
    straws.layers[tube] = static_cast<uint8_t>(table.integer(layer, 0, UINT8_MAX));
    straws.id_count = std::max(straws.id_count, tube + 1);
  });
  if (straws.id_count == 0) throw ConfigurationError(file.string() + ": it has no tubes");
}

void read_wires(const std::filesystem::path& file, Straws& straws) {
  size_t id = 0, ux = 0, uy = 0, uz = 0;
  std::vector<bool> seen(straws.id_count);
  const auto find_columns = [&](const CsvTable& table) {
    id = table.require({"tube_id"});
    ux = table.require({"ux"});
    uy = table.require({"uy"});
    uz = table.require({"uz"});
  };
  read_table(file, straw_geometry_columns, find_columns, [&](const CsvTable& table) {
    const int tube = stt::known_tube_in(table, id, straws);
    if (seen[tube]) throw MalformedLine(fmt::format("tube {} has an earlier row", tube));
    seen[tube] = true;
    const double x = table.real(ux, -1, 1), y = table.real(uy, -1, 1), z = table.real(uz, -1, 1);
    if (z == 0 || std::hypot(x, y) > std::abs(z))
      throw MalformedLine(fmt::format("the wire must point within {} degrees of the beam", max_tilt_degrees));
    tilt_wire(straws.wires[tube], x / z, y / z);
  });
}

void read_neighbours(const std::filesystem::path& file, Straws& straws) {
  struct Link {
    int neighbour;
    uint64_t line;
  };
  std::vector<std::vector<Link>> links(straws.id_count);
  const auto is_linked = [&](int from, int to) {
    return std::ranges::count(links[from], to, &Link::neighbour) > 0;
  };
  size_t id = 0, other = 0;
  int count = 0;
  const auto find_columns = [&](const CsvTable& table) {
    id = table.require({"tube_id"});
    other = table.require({"neighbour_id", "neighbor_id"});
  };
  read_table(file, straw_geometry_columns, find_columns, [&](const CsvTable& table) {
    const int tube = stt::known_tube_in(table, id, straws),
              neighbour = stt::known_tube_in(table, other, straws);
    if (tube == neighbour) throw MalformedLine(fmt::format("tube {} is its own neighbour", tube));
    if (is_linked(tube, neighbour))
      throw MalformedLine(fmt::format("the pair {},{} has an earlier row", tube, neighbour));
    if (links[tube].size() == Straws::max_neighbours)
      throw MalformedLine(fmt::format("tube {} has more than {} neighbours", tube, Straws::max_neighbours));
    if (++count > Straws::max_links)
      throw MalformedLine(fmt::format("the table has more than {} rows", Straws::max_links));
    links[tube].push_back({neighbour, table.line()});
  });
  if (count == 0)
    throw ConfigurationError(file.string() + ": it has no rows; remove it to have them computed");
  count = 0;
  for (int tube = 0; tube < straws.id_count; ++tube) {
    straws.first_link[tube] = count;
    for (const auto& [neighbour, line] : links[tube]) {
      if (!is_linked(neighbour, tube)) {
        throw ConfigurationError(
            fmt::format("{}: line {}: there is no row {},{} to match it; the table must be symmetric",
                        file.string(), line, neighbour, tube));
      }
      straws.neighbours[count++] = static_cast<uint16_t>(neighbour);
    }
  }
  std::ranges::fill(std::span(straws.first_link).subspan(straws.id_count), count);
}

}  // namespace

std::unique_ptr<Straws> read_straws(const std::filesystem::path& folder) {
  const std::filesystem::path tubes = straw_table(folder, "stt.csv");
  if (tubes.empty())
    throw ConfigurationError(folder.string() + ": expected a folder with stt.csv or stt.csv.gz, the tubes");
  auto straws = std::make_unique<Straws>();
  straws->ns_per_mm = 12;
  straws->ns_per_mm2 = 4;
  try {
    read_tubes(tubes, *straws);
    if (const auto wires = straw_table(folder, "wires.csv"); !wires.empty()) read_wires(wires, *straws);
    for (Straws::Wire& wire : straws->wires)
      wire.half_length /= std::sqrt(1 + wire.dx_dz * wire.dx_dz + wire.dy_dz * wire.dy_dz);
    if (const auto table = straw_table(folder, "neighbours.csv"); !table.empty()) {
      read_neighbours(table, *straws);
      return straws;
    }
  } catch (const DamagedFile& error) {
    throw ConfigurationError(error.what());
  }
  try {
    link_neighbours(*straws);
  } catch (const std::runtime_error& error) {
    throw ConfigurationError(fmt::format("{}: {}", tubes.string(), error.what()));
  }
  return straws;
}

std::vector<std::filesystem::path> straw_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const char* name : {"stt.csv", "wires.csv", "neighbours.csv"})
    files.insert(files.end(), {folder / name, (folder / name) += ".gz"});
  return files;
}

std::unique_ptr<Straws> aligned(const Straws& straws, const Adjustments::Part& state) {
  auto moved = std::make_unique<Straws>(straws);
  for (int tube = 1; tube < straws.id_count; ++tube) {
    if (!state.modules.contains(straws.source_of(tube))) continue;
    const Move move = Move::of(state, straws.source_of(tube));
    Straws::Wire& wire = moved->wires[tube];
    float along = 1;
    move.point(wire.x, wire.y, wire.z);
    move.direction(wire.dx_dz, wire.dy_dz, along);
  }
  return moved;
}

uint64_t fingerprint(const Straws& straws) { return XXH3_64bits(&straws, offsetof(Straws, layers)); }

}  // namespace sluice
