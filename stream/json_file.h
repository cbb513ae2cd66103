// Reads the JSON that users write: sequences and detector descriptions.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace sluice {

// These throw ConfigurationError.
[[noreturn]] void refuse(const std::string& place, const std::string& cause);
std::string read_json_text(const std::filesystem::path& file);
nlohmann::json parse_json(const std::string& text, const std::string& origin);

// The number at a JSON path. Throws ConfigurationError if there is none, or it is out of bounds.
float bounded_number(const nlohmann::json& json, const std::filesystem::path& file, const std::string& path,
                     double least, double most);

}  // namespace sluice
