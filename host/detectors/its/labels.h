#pragma once

#include <functional>

#include "device/its/readout.h"
#include "host/detectors/its/truth.h"
#include "host/io/text/text_records.h"

namespace sluice {

// NAME.labels.txt for NAME.events.txt[.gz], or for any other NAME.EXTENSION[.gz].
std::filesystem::path its_labels_name(const std::filesystem::path& events);
// That file or its gzipped form, if there is one.
std::optional<std::filesystem::path> find_its_labels(const std::filesystem::path& events);

// The true particles of a labels file, event by event.
class ItsLabels {
 public:
  ItsLabels(std::function<void(const std::string&)> on_damage, const TextOptions& options);

  void open(const std::filesystem::path& path);
  // Null, after a report, if this event's particles are malformed or missing.
  const std::vector<its::TrueParticle>* next();
  // False, after a report, if the particles from next() cannot have left these clusters.
  [[nodiscard]] bool go_with(std::span<const its::Cluster> clusters, std::span<const int32_t> labels) const;
  // Reports events that are left over.
  void expect_end();

 private:
  void read_particles();
  void skip_event();
  void report_end(std::string_view cause);
  [[nodiscard]] bool opens_event() const { return lines_.try_number(0) == -1; }

  std::function<void(const std::string&)> on_damage_;
  TextRecords lines_;
  std::vector<its::TrueParticle> particles_;
  uint64_t events_ = 0;
  bool end_reported_ = false;
};

}  // namespace sluice
