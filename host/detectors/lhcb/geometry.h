// LHCb's detector description, as its geometry files give it.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "device/ecal/geometry.h"
#include "device/muon/geometry.h"
#include "device/scifi/geometry.h"
#include "device/ut/readout.h"
#include "device/velo/readout.h"

namespace sluice {

struct VeloSensor {
  std::array<float, 9> rotation;  // local to global, row by row
  std::array<float, 3> translation;
};

struct UtSector {
  int32_t board, slot;  // where it is read out
  int32_t layer, side, stave;
  uint32_t channel0;  // the low 28 bits of the LHCbID of strip 0
  float pitch, dy;
  float x0, y0, z0;  // xAtYEq0, yBegin and z of strip 0
  float sx, sy, sz;  // their change from one strip to the next
};

// The tilt of each layer's strips, which no file holds.
inline constexpr std::array<float, ut::layers> ut_dxdy{0.F, 0.08748867F, -0.0874886F, 0.F};

// Holds no padding, so that its bytes can be hashed.
struct LhcbTrackers {
  std::array<float, velo::modules> module_z;
  std::array<float, velo::sensor_columns> column_x, column_pitch;
  std::array<VeloSensor, velo::sensors> velo_sensors;
  std::array<UtSector, ut::sectors> ut_sectors;
  std::array<float, 124> deflection;       // [4 * (|ty| / 0.01) + layer]
  std::array<float, 3751> field_integral;  // tesla metres, [ty + 31 * origin z + 341 * state z]
  float beam_x, beam_y, polarity;
};

// A sequence may do without such a part, so a fault in its file waits for one that needs it.
template <class Data>
struct LhcbPart {
  std::shared_ptr<const Data> data;  // null after a fault
  std::string fault;
};

struct LhcbGeometry : LhcbTrackers {
  std::bitset<ut::sectors> is_ut_backwards;  // in the numbering of strips of recorded banks
  LhcbPart<EcalGeometry> ecal;
  LhcbPart<ScifiGeometry> scifi;
  LhcbPart<MuonGeometry> muon;
  LhcbPart<MuonWindows> muon_windows;
};

// Throws ConfigurationError, naming the file, offset and cause.
LhcbGeometry read_lhcb_geometry(const std::filesystem::path& folder);

// Leaves out what lies behind the magnet, so that it is the same with and without those files.
uint64_t fingerprint(const LhcbTrackers& geometry);

}  // namespace sluice
