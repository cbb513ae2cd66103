#include "stream/json_file.h"

#include <fmt/format.h>

#include <cstring>
#include <fstream>
#include <set>

#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {

void refuse(const std::string& place, const std::string& cause) {
  throw ConfigurationError(fmt::format("{}: {}", place, cause));
}

std::string read_json_text(const std::filesystem::path& file) {
  constexpr size_t max_file_bytes = 1 << 20;
  std::ifstream stream(file, std::ios::binary);
  std::string text(max_file_bytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) refuse(file, std::strerror(errno));
  text.resize(stream.gcount());
  if (text.size() > max_file_bytes)
    refuse(file,
           "larger than 1 MB, so not a sequence or a geometry; the sequence comes before the input files");
  return text;
}

template <class Json>
static Json parse_within_limits(const std::string& text, const std::string& origin) {
  constexpr int max_depth = 32;
  // The parser would let the last of two equal keys win, and drop the other in silence.
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, typename Json::parse_event_t event, const Json& parsed) {
    if (depth > max_depth) refuse(origin, fmt::format("nested more than {} deep", max_depth));
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(parsed).second) {
      refuse(origin, fmt::format("the key {} appears twice in one object", parsed.dump()));
    }
    return true;
  };
  try {
    return Json::parse(text, watch, true, /*ignore_comments=*/true);
  } catch (const typename Json::exception& error) {
    const std::string message = error.what();
    refuse(origin, "not JSON in UTF-8: " + message.substr(message.find("] ") + 2));
  }
}

nlohmann::json parse_json(const std::string& text, const std::string& origin) {
  return parse_within_limits<nlohmann::json>(text, origin);
}

nlohmann::ordered_json parse_ordered_json(const std::string& text, const std::string& origin) {
  return parse_within_limits<nlohmann::ordered_json>(text, origin);
}

nlohmann::json expect(const nlohmann::json& value, nlohmann::json::value_t type, const std::string& place) {
  if (value.type() != type) {
    refuse(place, fmt::format("expected {}, found {}", nlohmann::json(type).type_name(), value.type_name()));
  }
  return value;
}

nlohmann::json member(const nlohmann::json& object, const std::string& key, nlohmann::json::value_t type,
                      const std::string& place) {
  return object.contains(key) ? expect(object[key], type, place + "/" + key) : nlohmann::json(type);
}

void check_keys(const nlohmann::json& object, const std::vector<std::string>& valid,
                const std::string& place) {
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::find(valid, key) == valid.end())
      refuse(fmt::format("{}/{}", place, key), unknown("key", key, valid));
  }
}

float bounded_number(const nlohmann::json& json, const std::filesystem::path& file, const std::string& path,
                     double least, double most) {
  const nlohmann::json::json_pointer pointer(path);
  if (!json.contains(pointer) || !json[pointer].is_number() || json[pointer] < least ||
      json[pointer] > most) {
    throw ConfigurationError(
        fmt::format("{}: {}: expected a number from {:g} to {:g}", file.string(), path, least, most));
  }
  return json[pointer].get<float>();
}

}  // namespace sluice
