#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "device/common/barrel.h"

namespace sluice {

// These throw ConfigurationError, naming the file, the JSON path and the cause.
Barrel read_barrel(const std::filesystem::path& file);
Barrel barrel_in(const nlohmann::json& json, const std::filesystem::path& file);
int whole_number_at(const nlohmann::json& json, const std::filesystem::path& file, const std::string& path,
                    int least, int most);

uint64_t fingerprint(const Barrel& barrel);

}  // namespace sluice
