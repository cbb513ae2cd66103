#pragma once

#include <cstdint>
#include <filesystem>

#include "device/common/barrel.h"

namespace sluice {

// Throws ConfigurationError, naming the file, the JSON path and the cause.
Barrel read_barrel(const std::filesystem::path& file);

uint64_t fingerprint(const Barrel& barrel);

}  // namespace sluice
