// The benchmark history: one result per line, as JSON. docs/benchmarks.md describes the keys.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

namespace sluice {

inline constexpr int history_format_version = 1;
inline constexpr int most_turns = 1000;

// The `last` results, oldest first, and each with all the keys that a result must have. Throws
// ConfigurationError.
std::vector<nlohmann::ordered_json> read_history(const std::filesystem::path& file, size_t last = SIZE_MAX);
// All that are sound. The others are told to `on_damage`.
std::vector<nlohmann::ordered_json> salvage_history(const std::filesystem::path& file,
                                                    const std::function<void(const std::string&)>& on_damage);

void append_to_history(const std::filesystem::path& file, const nlohmann::ordered_json& result);

}  // namespace sluice
