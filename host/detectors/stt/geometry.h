// A straw tube geometry from its CSV files.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "device/stt/geometry.h"
#include "host/detectors/adjustments.h"

namespace sluice {

// From stt.csv, and from wires.csv and neighbours.csv if they are there. Each may be gzipped.
// Throws ConfigurationError.
std::unique_ptr<Straws> read_straws(const std::filesystem::path& folder);

// Every file that read_straws() looks for.
std::vector<std::filesystem::path> straw_files(const std::filesystem::path& folder);

// With its layers in their places.
std::unique_ptr<Straws> aligned(const Straws& straws, const Adjustments::Part& state);

// Of the wires and the drift. Layers and neighbours steer the search, and change no hit.
uint64_t fingerprint(const Straws& straws);

}  // namespace sluice
