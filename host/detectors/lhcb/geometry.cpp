#include "host/detectors/lhcb/geometry.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <string_view>

#include "host/detectors/lhcb/geometry_file.h"
#include "host/detectors/lhcb/geometry_parts.h"

namespace sluice {
namespace {

constexpr int ut_slots = ut::boards * ut::slots_per_board;

bool is_orthonormal(const std::array<float, 9>& matrix) {
  for (size_t a = 0; a < 3; ++a) {
    for (size_t b = 0; b < 3; ++b) {
      float product = 0;
      for (size_t k = 0; k < 3; ++k) product += matrix[3 * a + k] * matrix[3 * b + k];
      if (std::abs(product - (a == b ? 1.F : 0.F)) > 1e-3F) return false;
    }
  }
  return true;
}

void read_velo(const std::filesystem::path& folder, LhcbGeometry& geometry) {
  GeometryFile file(folder / "velo_geometry.bin", 16376);
  file.expect<uint64_t>("the number of modules", velo::modules);
  const auto module_z = file.read<velo::modules>("a module's z", -1500.F, 1500.F);
  file.require_rising("the modules' z", module_z);
  geometry.module_z = module_z;

  file.expect<uint64_t>("the number of columns", velo::sensor_columns);
  const auto column_x = file.read<velo::sensor_columns>("a column's x", -100.F, 100.F);
  file.require_rising("the columns' x", column_x);
  geometry.column_x = column_x;
  file.expect<uint64_t>("the number of column pitches", velo::sensor_columns);
  geometry.column_pitch = file.read<velo::sensor_columns>("a column's pitch", 0.001F, 1.F);

  file.expect<uint64_t>("the number of sensors", velo::sensors);
  file.expect<uint64_t>("the size of a sensor's transform", 12);
  for (size_t sensor = 0; sensor < velo::sensors; ++sensor) {
    const auto rotation = file.read<9>("an element of a sensor's rotation", -1.001F, 1.001F);
    if (!is_orthonormal(rotation)) {
      file.refuse(rotation.start, fmt::format("the matrix of sensor {} is no rotation", sensor));
    }
    const auto xy = file.read<2>("a sensor's x or y", -200.F, 200.F);
    const float nominal_z = module_z[sensor / 4];
    const float z = file.read<1>("a sensor's z", nominal_z - 5, nominal_z + 5)[0];
    geometry.velo_sensors[sensor] = {rotation, {xy[0], xy[1], z}};
  }
}

struct SectorAddress {
  int subsector, module, face, stave, layer, side;

  [[nodiscard]] uint32_t channel0() const {
    return subsector << 9 | module << 10 | face << 13 | stave << 14 | layer << 18 | side << 20 | 2 << 21;
  }

  // The two staves next to the beam have finer sectors around it, in pairs.
  [[nodiscard]] int place_on_stave() const {
    const int m = 2 * module + 1 - face;
    if (stave >= 2) return m - 2 * (module / 4);
    if (m < 5) return m;
    if (m > 10) return m + (stave == 0 ? 6 : 2);
    if (m <= 7 + stave) return 2 * m - 5 + subsector;
    return 2 * m - (stave == 0 ? 4 : 8) - subsector;
  }

  // Sectors are numbered across a layer: inwards on side 0, then outwards on side 1.
  [[nodiscard]] int first_of_stave() const {
    if (side == 1) return stave == 0 ? 0 : stave == 1 ? 22 : 12 + 14 * stave;
    const int outer_staves = layer < 2 ? 6 : 7;
    return stave == 0 ? 14 * outer_staves + 18 : 14 * (outer_staves + 1 - stave);
  }

  // Negative if the address lies outside its half of the layer.
  [[nodiscard]] int sector() const {
    constexpr std::array first_of_half{0, 124, 248, 372, 496, 634, 772, 910, ut::sectors};
    const int half = 2 * layer + side;
    const int number = first_of_half[half] + first_of_stave() + place_on_stave();
    return number >= first_of_half[half] && number < first_of_half[half + 1] ? number : -1;
  }
};

void read_ut_boards(const std::filesystem::path& folder, LhcbGeometry& geometry) {
  GeometryFile file(folder / "ut_boards.bin", 47048);
  file.expect<uint32_t>("the number of boards", ut::boards);
  file.expect<uint32_t>("the version", 3);
  const auto strips = file.read<ut::boards>("a board's strips per sector", 0, ut::strips);
  const auto subsector = file.read<ut_slots>("a slot's sub-sector", 0, 1);
  const auto module = file.read<ut_slots>("a slot's module", 0, 7);
  const auto face = file.read<ut_slots>("a slot's face", 0, 1);
  const auto stave = file.read<ut_slots>("a slot's stave", 0, 8);
  const auto layer = file.read<ut_slots>("a slot's layer", 0, ut::layers - 1);
  const auto side = file.read<ut_slots>("a slot's side", 0, 1);
  file.read<ut_slots>("a slot's type", 0, 3);
  const auto channel0 = file.read<ut_slots>("a slot's first channel", 0U, 0x0FFFFFFFU);

  std::bitset<ut::sectors> connected;
  for (int i = 0; i < ut_slots; ++i) {
    if (channel0[i] == 0) continue;
    const int board = i / ut::slots_per_board;
    const int slot = i % ut::slots_per_board;
    if (strips[board] != ut::strips) {
      file.refuse(strips.offset(board),
                  fmt::format("board {} has {} strips per sector, not {}", board, strips[board], ut::strips));
    }
    const auto refuse = [&](std::string_view cause) {
      file.refuse(channel0.offset(i), fmt::format("slot {} of board {} {}", slot, board, cause));
    };
    const SectorAddress address{subsector[i], module[i], face[i], stave[i], layer[i], side[i]};
    if (address.channel0() != channel0[i]) refuse("has a first channel that contradicts its address");
    const int number = address.sector();
    if (number < 0) refuse("names no sector");
    if (connected[number]) refuse(fmt::format("reads sector {}, as an earlier slot does", number));
    connected.set(number);

    UtSector& sector = geometry.ut_sectors[number];
    sector.board = board;
    sector.slot = slot;
    sector.layer = address.layer;
    sector.side = address.side;
    sector.stave = address.stave;
    sector.channel0 = channel0[i];
  }
  if (!connected.all()) {
    file.refuse(channel0.start,
                fmt::format("the slots read {} of the {} sectors", connected.count(), ut::sectors));
  }
}

// Needs the sectors' layers, from the boards.
void read_ut_sectors(const std::filesystem::path& folder, LhcbGeometry& geometry) {
  GeometryFile file(folder / "ut_geometry.bin", 41924);
  file.expect<uint32_t>("the number of sectors", ut::sectors);
  const auto first = file.read<ut::sectors>("the number of a sector's first strip", 0, ut::strips);
  const auto pitch = file.read<ut::sectors>("a sector's pitch", 0.01F, 1.F);
  const auto dy = file.read<ut::sectors>("a strip's length", 1.F, 500.F);
  const auto sx = file.read<ut::sectors>("the step in x between strips", -1.F, 1.F);
  const auto sy = file.read<ut::sectors>("the step in y between strips", -0.1F, 0.1F);
  const auto sz = file.read<ut::sectors>("the step in z between strips", -0.01F, 0.01F);
  const auto x0 = file.read<ut::sectors>("a sector's x", -2000.F, 2000.F);
  const auto y0 = file.read<ut::sectors>("a sector's y", -2000.F, 2000.F);
  const auto z0 = file.read<ut::sectors>("a sector's z", -3000.F, 3000.F);
  file.read<ut::sectors>("the cosine of a stereo angle", 0.9F, 1.001F);

  // Tracking divides by the distances between layers, and between the UT and the VELO.
  float layer_before = 2000;
  float this_layer = layer_before;
  for (size_t i = 0; i < ut::sectors; ++i) {
    UtSector& sector = geometry.ut_sectors[i];
    if (std::abs(sx[i]) < 0.01F)
      file.refuse(sx.offset(i), fmt::format("the strips of sector {} coincide", i));
    const float z = std::abs(z0[i]);
    if (i > 0 && sector.layer != geometry.ut_sectors[i - 1].layer) layer_before = this_layer;
    if (z <= layer_before) {
      file.refuse(z0.offset(i), fmt::format("sector {} of layer {} is at z = {}, which should be past {}", i,
                                            sector.layer, z, layer_before));
    }
    this_layer = std::max(this_layer, z);

    const auto steps_to_strip_0 = static_cast<float>(1 - first[i]);
    geometry.is_ut_backwards[i] = z0[i] < 0;
    sector.pitch = pitch[i];
    sector.dy = dy[i];
    sector.x0 = x0[i] + steps_to_strip_0 * sx[i];
    sector.y0 = y0[i] + steps_to_strip_0 * sy[i];
    sector.z0 = z + steps_to_strip_0 * sz[i];
    sector.sx = sx[i];
    sector.sy = sy[i];
    sector.sz = sz[i];
  }
}

void read_ut_tables(const std::filesystem::path& folder, LhcbGeometry& geometry) {
  GeometryFile file(folder / "ut_tables.bin", 15544);
  for (const int size : {2, 3, 30}) file.expect("a dimension of the deflection table", size);
  file.expect<uint64_t>("the length of the deflection table", geometry.deflection.size());
  geometry.deflection = file.read<124>("a deflection ratio", 0.1F, 10.F);

  for (const int size : {3, 30, 10, 10}) file.expect("a dimension of the field table", size);
  file.expect<uint64_t>("the length of the field table", geometry.field_integral.size());
  const auto field = file.read<3751>("a field integral", -10.F, 10.F);
  for (size_t i = 0; i < field.size(); ++i) {
    if (std::abs(field[i]) < 1e-9F) file.refuse(field.offset(i), "a field integral is zero");
  }
  geometry.field_integral = field;
}

void read_conditions(const std::filesystem::path& folder, LhcbGeometry& geometry) {
  const auto beam = GeometryFile(folder / "beamline.bin", 8).read<2>("the beam's x or y", -50.F, 50.F);
  geometry.beam_x = beam[0];
  geometry.beam_y = beam[1];

  GeometryFile file(folder / "polarity.bin", 4);
  geometry.polarity = file.read<1>("the polarity", -1.F, 1.F)[0];
  if (std::abs(geometry.polarity) != 1) file.refuse(0, "the polarity is neither -1 nor 1");
}

// A fault waits for a sequence that needs this part.
template <class Data>
LhcbPart<Data> part_from(const std::filesystem::path& folder,
                         void (*read)(const std::filesystem::path&, Data&)) {
  try {
    auto data = std::make_shared<Data>();
    read(folder, *data);
    return {data, ""};
  } catch (const ConfigurationError& error) {
    return {nullptr, error.what()};
  }
}

}  // namespace

LhcbGeometry read_lhcb_geometry(const std::filesystem::path& folder) {
  LhcbGeometry geometry{};
  read_velo(folder, geometry);
  read_ut_boards(folder, geometry);
  read_ut_sectors(folder, geometry);
  read_ut_tables(folder, geometry);
  read_conditions(folder, geometry);
  geometry.ecal = part_from(folder, read_ecal);
  geometry.scifi = part_from(folder, read_scifi);
  geometry.muon = part_from(folder, read_muon);
  geometry.muon_windows = part_from(folder, read_muon_windows);
  return geometry;
}

uint64_t fingerprint(const LhcbTrackers& geometry) { return XXH3_64bits(&geometry, sizeof geometry); }

}  // namespace sluice
