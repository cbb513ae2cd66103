// The file that says which conditions hold from which run on.
#pragma once

#include <set>

#include "host/detectors/detector.h"

namespace sluice {

// The detectors that entries name by their geometry, each read once.
class Geometries {
 public:
  // `usual`, which has the geometry `folder`, is for an entry that names none. It must outlive this.
  Geometries(DetectorType type, const Detector& usual, std::filesystem::path folder)
      : type_(std::move(type)), usual_(usual), folder_(std::move(folder)) {}

  // Throws ConfigurationError.
  const Detector& at(const std::filesystem::path& folder);
  [[nodiscard]] const Detector& usual() const { return usual_; }
  [[nodiscard]] bool is_built_in(const std::filesystem::path& folder) const {
    std::error_code missing;
    return folder.empty() && !exists(folder_, missing);
  }

 private:
  DetectorType type_;
  const Detector& usual_;
  std::filesystem::path folder_;
  std::map<std::filesystem::path, std::unique_ptr<Detector>> read_;
};

// What holds from one run on: an entry with all that it takes over from those before it.
struct ConditionsEntry {
  uint32_t from = 0;
  std::string place;
  std::shared_ptr<const Detector> detector;  // adjusted
  bool is_built_in = false;
  Adjustable adjustable;
  Adjustments adjustments;
  bool has_new_detector = true;  // so that those four may differ from the last entry's
  std::map<std::string, Setting> settings;
  std::map<std::string, std::string> members;  // each key with its value, as JSON for the output
};

// All calls throw ConfigurationError, naming the JSON path.
class ConditionsFile {
 public:
  static constexpr size_t most_megabytes = 8, most_entries = 10'000;

  explicit ConditionsFile(const std::filesystem::path& file);
  // What an output holds for a run, as a file of one entry.
  static ConditionsFile recorded(const std::string& text, uint32_t run);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] uint32_t first_run() const;
  // That of the first entry, or empty.
  [[nodiscard]] std::filesystem::path first_geometry() const;
  [[nodiscard]] std::set<std::filesystem::path> geometries() const;
  [[nodiscard]] std::string why_not_covered(uint32_t run) const;

  void for_each_entry(Geometries& geometries, const std::function<void(const ConditionsEntry&)>& visit) const;
  // The adjusted detector for a run.
  [[nodiscard]] std::shared_ptr<const Detector> detector_for(uint32_t run, Geometries& geometries) const;

 private:
  ConditionsFile() = default;
  [[nodiscard]] std::string place_of(size_t entry) const;
  [[nodiscard]] std::filesystem::path geometry_of(const nlohmann::json& entry) const;

  std::filesystem::path path_;  // empty if it was recorded
  std::shared_ptr<const nlohmann::json> runs_;
};

}  // namespace sluice
