#pragma once

#include <filesystem>

#include "device/common/barrel.h"

namespace sluice {

// Throws ConfigurationError, naming the file, the JSON path and the cause.
Barrel read_barrel(const std::filesystem::path& file);

}  // namespace sluice
