// Runs once per job, so it is not optimised.
#include "stream/json_file.h"

#include <fmt/format.h>

#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {

void refuse(const std::string& place, const std::string& cause) {
  throw ConfigurationError(fmt::format("{}: {}", place, cause));
}

std::string read_json_text(const std::filesystem::path& file) {
  return read_json_text(file, 1, "a sequence or a geometry; the sequence comes before the input files");
}

std::string read_json_text(const std::filesystem::path& file, size_t most_megabytes, const char* what) {
  const size_t max_file_bytes = most_megabytes << 20;
  std::ifstream stream(file, std::ios::binary);
  std::string text(max_file_bytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) refuse(file, std::strerror(errno));
  text.resize(stream.gcount());
  if (text.size() > max_file_bytes)
    refuse(file, fmt::format("larger than {} MB, so not {}", most_megabytes, what));
  return text;
}

// A pass that keeps nothing: given a callback, the parser searches a whole array after each object in it.
static void check_json_limits(const std::string& text, const std::string& origin) {
  using Event = nlohmann::json::parse_event_t;
  constexpr size_t max_depth = 32;
  constexpr size_t max_keys = 4096;  // an ordered object is searched for each new one
  std::istringstream stream(text);
  const auto refuse_here = [&](const std::string& cause) {
    const std::string_view read = std::string_view(text).substr(0, stream.tellg());
    refuse(origin, fmt::format("{}, at line {}, column {}", cause, std::ranges::count(read, '\n') + 1,
                               read.size() - (read.rfind('\n') + 1)));
  };
  std::vector<std::set<std::string>> keys(max_depth);
  const auto watch = [&](size_t depth, Event event, const nlohmann::json& parsed) {
    if (event == Event::object_start || event == Event::array_start) {
      if (depth >= max_depth) refuse_here(fmt::format("nested more than {} deep", max_depth));
      keys[depth].clear();
    } else if (event == Event::key) {
      // The parser would let the last of two equal keys win, and drop the other in silence.
      if (!keys[depth - 1].insert(parsed).second)
        refuse_here(fmt::format("the key {} appears twice in one object", parsed.dump()));
      if (keys[depth - 1].size() > max_keys)
        refuse_here(fmt::format("an object has more than {} keys", max_keys));
    }
    return false;
  };
  std::ignore = nlohmann::json::parse(stream, watch, true, /*ignore_comments=*/true);
}

template <class Json>
static Json parse_within_limits(const std::string& text, const std::string& origin) {
  try {
    check_json_limits(text, origin);
    return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const typename Json::exception& error) {
    const std::string message = error.what();
    refuse(origin, "not JSON in UTF-8: " + valid_utf8(message.substr(message.find("] ") + 2)));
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
  if (!object.is_object()) return;  // which whoever reads it refuses
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::find(valid, key) == valid.end())
      refuse(fmt::format("{}/{}", place, key), unknown("key", key, valid));
  }
}

void refuse_miswritten_number(const nlohmann::json& value, const std::string& place, bool is_whole) {
  if (value.is_string())
    refuse(place, fmt::format("expected a number, found the text '{}'", value.get<std::string>()));
  if (is_whole && value.is_number_float())
    refuse(place, "expected a whole number with no point or exponent, found " + value.dump());
}

void check_version(const nlohmann::json& object, int version, const std::string& root) {
  if (!object.contains("version") || object["version"] == version) return;
  refuse_miswritten_number(object["version"], root + "/version");
  refuse(root + "/version", fmt::format("this release reads version {}", version));
}

std::string valid_utf8(const std::string& text) {
  return nlohmann::json::parse(json_text(nlohmann::json(text)));
}

float bounded_number(const nlohmann::json& json, const std::filesystem::path& file, const std::string& path,
                     double least, double most) {
  const nlohmann::json::json_pointer pointer(path);
  if (json.contains(pointer)) refuse_miswritten_number(json[pointer], file.string() + ": " + path);
  if (!json.contains(pointer) || !json[pointer].is_number() || json[pointer] < least ||
      json[pointer] > most) {
    throw ConfigurationError(
        fmt::format("{}: {}: expected a number from {:g} to {:g}", file.string(), path, least, most));
  }
  return json[pointer].get<float>();
}

}  // namespace sluice
