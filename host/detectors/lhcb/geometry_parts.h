// The parts behind the magnet, from their files or from design dimensions. Each function fills in zeroed
// data.
#pragma once

#include <filesystem>

#include "device/ecal/geometry.h"
#include "device/muon/geometry.h"
#include "device/scifi/geometry.h"

namespace sluice {

// These throw ConfigurationError, naming the file, offset and cause.
void read_ecal(const std::filesystem::path& folder, EcalGeometry& geometry);
void read_scifi(const std::filesystem::path& folder, ScifiGeometry& geometry);
void read_muon(const std::filesystem::path& folder, MuonGeometry& geometry);
void read_muon_windows(const std::filesystem::path& folder, MuonWindows& windows);

// These have the cabling of every bank version.
void make_nominal_ecal(EcalGeometry& geometry);
void make_nominal_scifi(ScifiGeometry& geometry);
void make_nominal_muon(MuonGeometry& geometry);
void make_nominal_muon_windows(MuonWindows& windows);

}  // namespace sluice
