// Reads the JSON that users write: sequences and detector descriptions.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace sluice {

// These throw ConfigurationError.
[[noreturn]] void refuse(const std::string& place, const std::string& cause);
std::string read_json_text(const std::filesystem::path& file);
// `what` is what a larger file cannot be.
std::string read_json_text(const std::filesystem::path& file, size_t most_megabytes, const char* what);
nlohmann::json parse_json(const std::string& text, const std::string& origin);
nlohmann::ordered_json parse_ordered_json(const std::string& text, const std::string& origin);
nlohmann::json expect(const nlohmann::json& value, nlohmann::json::value_t type, const std::string& place);
// A missing key reads as an empty value.
nlohmann::json member(const nlohmann::json& object, const std::string& key, nlohmann::json::value_t type,
                      const std::string& place);
void check_keys(const nlohmann::json& object, const std::vector<std::string>& valid,
                const std::string& place);
// A message about its range would not say what is wrong with "1", or with 1.0 where `is_whole`.
void refuse_miswritten_number(const nlohmann::json& value, const std::string& place, bool is_whole = false);
// An object without a "version" passes. `root` is its place.
void check_version(const nlohmann::json& object, int version, const std::string& root);

// With U+FFFD for what is not UTF-8.
std::string valid_utf8(const std::string& text);

// Names of files need not be UTF-8, and what is not gets replaced.
template <class Json>
std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// The number at a JSON path. Throws ConfigurationError if there is none, or it is out of bounds.
float bounded_number(const nlohmann::json& json, const std::filesystem::path& file, const std::string& path,
                     double least, double most);

}  // namespace sluice
