#include "host/detectors/stt.h"

#include "host/detectors/geometry_guard.h"
#include "host/io/straw_csv.h"
#include "host/io/straw_geometry.h"
#include "host/simulation/nominal_straws.h"
#include "host/simulation/straw_simulation.h"

namespace sluice {
namespace {

class SttDetector final : public Detector {
 public:
  explicit SttDetector(std::filesystem::path folder)
      : folder_(std::move(folder)), straws_(folder_.empty() ? nominal_straws() : read_straws(folder_)) {}

  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions;
    conditions.set(*straws_);
    return conditions;
  }

  [[nodiscard]] std::vector<std::filesystem::path> geometry_files() const override {
    if (folder_.empty()) return {};
    return straw_files(folder_);
  }

  [[nodiscard]] uint64_t geometry_fingerprint() const override { return fingerprint(*straws_); }

  [[nodiscard]] std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                  const Complaints& complaints) const override {
    if (are_all_mdf(files, "CSV")) {
      return std::make_unique<GeometryGuard>(files, complaints, fingerprint(*straws_), folder_.empty(),
                                             std::vector{stt::time_bank, stt::isochrone_bank});
    }
    with_truth_ = std::make_shared<bool>(reading.with_truth);
    auto source = std::make_unique<StrawCsv>(files, straws_, with_truth_, complaints.damage,
                                             complaints.warning, reading.columns);
    if (folder_.empty()) {
      throw ConfigurationError(files.front().string() +
                               ": the built-in geometry fits only Sluice's own simulation; give the folder "
                               "with the tubes' stt.csv as --geometry DIR");
    }
    return source;
  }

  [[nodiscard]] bool takes(std::string_view option) const override {
    return option == "--field" || option == "--column";
  }

  [[nodiscard]] std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const override {
    stt::Beams beams{.seed = options.seed, .events = options.events};
    beams.pile_up = options.pile_up.value_or(beams.pile_up);
    beams.tesla = options.tesla.value_or(beams.tesla);
    return std::make_unique<stt::Simulation>(*straws_, beams);
  }

  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    *with_truth_ = true;
    return make_stt_validation(sequence, straws_, complaints);
  }

 private:
  std::filesystem::path folder_;
  std::shared_ptr<const Straws> straws_;
  // It goes with the source that was last made, which reads the truth only once a validation wants it.
  mutable std::shared_ptr<bool> with_truth_ = std::make_shared<bool>(false);
};

}  // namespace

std::unique_ptr<Detector> make_stt(const std::filesystem::path& geometry) {
  return std::make_unique<SttDetector>(geometry);
}

}  // namespace sluice
