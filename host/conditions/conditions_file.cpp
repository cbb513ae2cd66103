// Runs once per job, so it is not optimised.
#include "host/conditions/conditions_file.h"

#include <fmt/format.h>

#include "host/conditions/adjustments_json.h"
#include "stream/json_file.h"

namespace sluice {
namespace {

constexpr int conditions_format_version = 1;

std::string fingerprint_text(const Detector& detector) {
  return fmt::format("{:016x}", detector.geometry_fingerprint());
}

std::map<std::string, Setting> read_settings(const nlohmann::json& set, const std::string& place,
                                             const std::filesystem::path& folder) {
  std::map<std::string, Setting> settings;
  if (set.is_null()) return settings;
  const nlohmann::json all = expect(set, nlohmann::json::value_t::object, place);
  for (const auto& [key, value] : all.items()) {
    const std::string own = fmt::format("{}/{}", place, key);
    if (!value.is_number() && !value.is_string())
      refuse(own, R"(write it as "ALGORITHM.PARAMETER": NUMBER or TEXT)");
    settings[key] = value.is_number() ? Setting{value.get<double>(), own}
                                      : Setting{value.get<std::string>(), own, folder};
  }
  return settings;
}

// A misspelt name would leave in force what it was to take back.
void refuse_idle_nulls(const nlohmann::json& entry, const nlohmann::json& state, const std::string& place) {
  for (const auto& [key, members] : entry.items()) {
    if (!members.is_object()) continue;
    for (const auto& [name, value] : members.items()) {
      if (value.is_null() && !(state.contains(key) && state[key].contains(name)))
        refuse(fmt::format("{}/{}/{}", place, key, name),
               "no earlier entry gives this, so null takes nothing back");
    }
  }
}

// An output names the folder, which may have moved since, and the fingerprint of what was in it.
const Detector& recorded_geometry(const nlohmann::json& entry, const std::filesystem::path& folder,
                                  Geometries& geometries, const std::string& place) {
  const auto fits = [&](const Detector& one) {
    return entry.value("fingerprint", nlohmann::json()) == fingerprint_text(one);
  };
  std::error_code missing;
  if (exists(folder, missing) && fits(geometries.at(folder))) return geometries.at(folder);
  if (fits(geometries.usual())) return geometries.usual();
  refuse(place, fmt::format("{} is missing or has changed; give that geometry with --geometry, or all "
                            "conditions with --conditions",
                            folder.string()));
}

}  // namespace

const Detector& Geometries::at(const std::filesystem::path& folder) {
  std::unique_ptr<Detector>& detector = read_[folder];
  if (!detector) detector = type_.make(folder);
  return *detector;
}

ConditionsFile::ConditionsFile(const std::filesystem::path& file) : path_(file) {
  using Type = nlohmann::json::value_t;
  const nlohmann::json json = parse_json(read_json_text(file, most_megabytes, "a file of conditions"), file);
  const std::string root = file.string() + ": ";
  check_keys(expect(json, Type::object, file), {"$schema", "version", "description", "runs"}, root);
  check_version(json, conditions_format_version, root);
  runs_ = std::make_shared<nlohmann::json>(member(json, "runs", Type::array, root));
  if (runs_->empty() || runs_->size() > most_entries)
    refuse(root + "/runs", fmt::format("expected a list of 1 to {} entries", most_entries));
  std::vector<std::string> keys{"from", "description", "geometry", "set"};
  keys.insert(keys.end(), adjustment_keys.begin(), adjustment_keys.end());
  for (size_t e = 0; e < runs_->size(); ++e) {
    const nlohmann::json& entry = (*runs_)[e];
    check_keys(expect(entry, Type::object, place_of(e)), keys, place_of(e));
    if (entry.contains("from")) refuse_miswritten_number(entry["from"], place_of(e) + "/from", true);
    if (!entry.contains("from") || !entry["from"].is_number_unsigned() || entry["from"] > UINT32_MAX)
      refuse(place_of(e) + "/from", fmt::format("expected the number of a run, from 0 to {}", UINT32_MAX));
    if (e > 0 && entry["from"] <= (*runs_)[e - 1]["from"])
      refuse(place_of(e) + "/from", fmt::format("entries rise in their runs, and the one before has {}",
                                                (*runs_)[e - 1]["from"].dump()));
    if (entry.contains("geometry") && member(entry, "geometry", Type::string, place_of(e)) == "")
      refuse(place_of(e) + "/geometry", "expected the name of a folder");
  }
}

ConditionsFile ConditionsFile::recorded(const std::string& text, uint32_t run) {
  const std::string place = fmt::format("the conditions that the input holds for run {}", run);
  nlohmann::json entry = expect(parse_json(text, place), nlohmann::json::value_t::object, place);
  member(entry, "geometry", nlohmann::json::value_t::string, place);
  entry["from"] = run;
  ConditionsFile file;
  file.runs_ = std::make_shared<nlohmann::json>(nlohmann::json::array({entry}));
  return file;
}

std::string ConditionsFile::place_of(size_t entry) const {
  return path_.empty() ? fmt::format("the conditions that the input holds for run {}: ", first_run())
                       : fmt::format("{}: /runs/{}", path_.string(), entry);
}

uint32_t ConditionsFile::first_run() const { return runs_->front()["from"]; }

std::filesystem::path ConditionsFile::geometry_of(const nlohmann::json& entry) const {
  if (!entry.contains("geometry")) return {};
  return absolute(path_.parent_path() / entry["geometry"].get<std::string>());
}

std::filesystem::path ConditionsFile::first_geometry() const { return geometry_of(runs_->front()); }

std::set<std::filesystem::path> ConditionsFile::geometries() const {
  std::set<std::filesystem::path> all;
  for (const nlohmann::json& entry : *runs_) all.insert(geometry_of(entry));
  all.erase("");
  return all;
}

std::string ConditionsFile::why_not_covered(uint32_t run) const {
  return fmt::format("{}/from: run {} is not covered, since the entries start at run {}{}", place_of(0), run,
                     first_run(), run == 0 ? "; input without run numbers is run 0" : "");
}

void ConditionsFile::for_each_entry(Geometries& geometries,
                                    const std::function<void(const ConditionsEntry&)>& visit) const {
  ConditionsEntry now;
  nlohmann::json state = nlohmann::json::object();
  const Detector* nominal = &geometries.usual();
  std::filesystem::path folder;
  const auto note = [&](const std::string& key, const nlohmann::json& value) {
    now.members.erase(key);
    if (!value.is_null()) now.members[key] = fmt::format(R"("{}":{})", key, json_text(value));
  };
  for (size_t e = 0; e < runs_->size(); ++e) {
    const nlohmann::json& entry = (*runs_)[e];
    now.from = entry["from"];
    now.place = place_of(e);
    refuse_idle_nulls(entry, state, now.place);
    state.merge_patch(entry);
    const bool has_geometry = entry.contains("geometry");
    if (has_geometry) {
      folder = geometry_of(entry);
      try {
        nominal = path_.empty() ? nullptr : &geometries.at(folder);
      } catch (const ConfigurationError& error) {
        refuse(now.place + "/geometry", error.what());
      }
      if (nominal == nullptr)
        nominal = &recorded_geometry(entry, folder, geometries, now.place + "/geometry");
      note("geometry", folder.string());
      note("fingerprint", fingerprint_text(*nominal));
    }
    now.has_new_detector = e == 0 || has_geometry;
    if (now.has_new_detector) now.adjustable = nominal->adjustable();
    for (const std::string key : adjustment_keys) {
      if (!has_geometry && !entry.contains(key)) continue;
      read_adjustment(key, state[key], now.adjustable, fmt::format("{}/{}", now.place, key), now.adjustments);
      note(key, state[key]);
      now.has_new_detector = true;
    }
    if (now.has_new_detector) now.detector = nominal->adjusted(now.adjustments);
    if (!now.detector) now.detector = {std::shared_ptr<void>(), nominal};
    now.is_built_in = geometries.is_built_in(folder);
    if (entry.contains("set")) {
      now.settings = read_settings(state["set"], now.place + "/set", path_.parent_path());
      note("set", state["set"]);
    }
    visit(now);
  }
}

std::shared_ptr<const Detector> ConditionsFile::detector_for(uint32_t run, Geometries& geometries) const {
  std::shared_ptr<const Detector> found;
  for_each_entry(geometries, [&](const ConditionsEntry& entry) {
    if (entry.from <= run) found = entry.detector;
  });
  if (!found) throw ConfigurationError(why_not_covered(run));
  return found;
}

}  // namespace sluice
