// All that the host must know about one experiment. A new detector adds one of these to detector.cpp.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "stream/engine.h"

namespace sluice {

// Where faults of the input are told while the run goes on. These may be called from any thread.
struct Complaints {
  std::function<void(const std::string&)> damage;  // makes the exit status 1
  std::function<void(const std::string&)> warning;
  std::function<void(uint64_t)> skipped_bytes{};  // that held no readable record
};

// What the user says about the input, beyond its files' names.
struct ReadOptions {
  std::map<std::string, std::string> columns{};  // the heading of each CSV column that has an unusual one
  std::vector<std::filesystem::path> truth{};    // one for each input, or none for the files beside them
  bool with_truth = false;
};

struct SimulationOptions {
  uint64_t events = 1000;
  uint64_t seed = 1;
  std::optional<double> pile_up{};
  bool velo_pixels = false;
  std::string system{};  // "pp", "pbpb", or empty for the detector's usual one
  bool velo_chosen = false;
  std::string sample{};         // "showers", "synthetic", or empty for the first
  std::optional<int> points{};  // in each layer of the synthetic sample
  std::optional<double> tesla{};
  std::string signal{};  // "beauty", "charm", "photon", "mixed", or empty for the detector's usual events
  std::optional<double> signal_fraction{};
  std::vector<double> beam{};  // x and y, or empty
};

// Compares a run's collections with the truth. It needs collections and whole events kept.
class Validation : public Sink {
 public:
  [[nodiscard]] virtual std::string tables() const = 0;
  [[nodiscard]] virtual nlohmann::ordered_json summary() const = 0;
};

// An event that was flagged or cut as busy has no rows, which is no fault of the algorithms.
inline bool was_reconstructed(const EventResult& result) { return !result.flag && !result.decision.is_busy; }

class Detector {
 public:
  virtual ~Detector() = default;
  // Ask after read() or simulate(), since the input may choose the geometry.
  [[nodiscard]] virtual Conditions conditions() const = 0;
  // Also after those. 0 if its raw data mean the same in any geometry.
  [[nodiscard]] virtual uint64_t geometry_fingerprint() const { return 0; }
  // Before read(), for a reader that depends on what is to run.
  virtual void suit(const Sequence& /*sequence*/) {}
  [[nodiscard]] virtual std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                          const Complaints& complaints) const = 0;
  // What else it may read for an input, and so must not be overwritten.
  [[nodiscard]] virtual std::vector<std::filesystem::path> files_beside(
      const std::filesystem::path& /*input*/) const {
    return {};
  }
  [[nodiscard]] virtual std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                               const Complaints& complaints) const = 0;
  // How many events to simulate if the user does not say.
  [[nodiscard]] virtual uint64_t usual_events() const { return SimulationOptions{}.events; }
  // Whether its simulation knows `sample` and `points`, unless it overrides takes().
  [[nodiscard]] virtual bool has_samples() const { return false; }
  // Its description, if that is not a file named after it in the geometry's folder.
  [[nodiscard]] virtual std::filesystem::path geometry_file() const { return {}; }
  // The same for a description in several files.
  [[nodiscard]] virtual std::vector<std::filesystem::path> geometry_files() const {
    if (geometry_file().empty()) return {};
    return {geometry_file()};
  }
  // Whether its simulation takes an option that not all do: --system, --velo, --sample, --points, --field or
  // --signal.
  [[nodiscard]] virtual bool takes(std::string_view option) const {
    return option == "--system" || option == "--velo" ||
           (has_samples() && (option == "--sample" || option == "--points"));
  }

  ReadOptions reading;  // for read()
};

// The detector's simulation, unless it is given an option that it does not take: that is a
// ConfigurationError.
std::unique_ptr<EventSource> start_simulation(const Detector& detector, const SimulationOptions& options);

// Gives the detector these options. Throws ConfigurationError if they mean nothing for it or for the files.
void set_reading(Detector& detector, const ReadOptions& options,
                 const std::vector<std::filesystem::path>& files);

// For detectors that take any other file for text.
inline bool is_named_mdf(const std::filesystem::path& file) {
  return file.native().ends_with(".mdf") || file.native().ends_with(".mdf.gz");
}
// False if none is. A mixture is a ConfigurationError, in which `text` is what the others are called.
bool are_all_mdf(const std::vector<std::filesystem::path>& files, std::string_view text);

std::vector<std::string> detector_names();

// With an empty `geometry`, the built-in one. `place` says who asked, for the message if the name is unknown.
std::unique_ptr<Detector> make_detector(const std::string& name, const std::filesystem::path& geometry,
                                        const std::string& place);

}  // namespace sluice
