// All that the host must know about one experiment, and the header that a new detector's file includes.
// docs/adding-a-detector.md has an example.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "host/detectors/adjustments.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/text/csv_table.h"
#include "stream/engine.h"

namespace sluice {

// Where faults of the input are told while the run goes on. These may be called from any thread.
struct Complaints {
  std::function<void(const std::string&)> damage;  // makes the exit status 1
  std::function<void(const std::string&)> warning;
  std::function<void(uint64_t)> skipped_bytes{};  // that held no readable record
};

struct ExpectedGeometry {
  uint64_t fingerprint;
  bool is_built_in;
};

// How the input is to be read, beyond its files' names.
struct ReadOptions {
  std::map<std::string, std::string> columns{};  // the heading of each CSV column that has an unusual one
  std::vector<std::filesystem::path> truth{};    // one for each input, or none for the files beside them
  bool with_truth = false;
  const std::atomic<bool>* stop = nullptr;  // ends the wait for a silent pipe
  int threads = 1;                          // that parse a large text
  // For an event whose run has conditions of its own.
  std::function<std::optional<ExpectedGeometry>(const RawEvent&)> geometry_of{};
};

struct SimulationOptions {
  uint64_t events = 1000;
  uint64_t seed = 1;
  std::map<std::string, std::string> given{};  // the detector's own options, as {"--pile-up", "3"}
  std::optional<uint32_t> run{};

  // To simulate if the user does not say: all of a generator's, or else the usual number.
  [[nodiscard]] uint64_t unasked_events(uint64_t usual) const {
    return given.contains("--hepmc") ? UINT64_MAX : usual;
  }
  // Those that the options name.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  // Empty if it was not given.
  [[nodiscard]] std::string text(const std::string& option) const;
  // These throw ConfigurationError unless it is one number, or so many with commas between them.
  [[nodiscard]] std::optional<double> number(const std::string& option) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& option, size_t count) const;
};

// Compares a run's collections with the truth. It needs collections and whole events kept.
class Validation : public Sink {
 public:
  [[nodiscard]] virtual std::string tables() const = 0;
  [[nodiscard]] virtual nlohmann::ordered_json summary() const = 0;
};

// An event that was flagged or cut as busy has no rows, which is no fault of the algorithms.
inline bool was_reconstructed(const EventResult& result) { return !result.flag && !result.decision.is_busy; }

// An event's truth, in the same form for every detector. Lengths are in mm and momenta in MeV.
struct EventTruth {
  // What the truth does not say is 0.
  struct Particle {
    int32_t pdg = 0, charge = 0;
    float p = 0, pt = 0, eta = 0, phi = 0, x = 0, y = 0, z = 0;
    int32_t key = 0, mother_key = 0, mother_pdg = 0, ancestor_key = 0, ancestor_pdg = 0;
    int32_t is_long = 0, from_signal = 0;
  };
  struct Vertex {
    float x, y, z;
  };

  std::vector<Particle> particles;
  std::vector<Vertex> vertices;
  std::map<int, std::vector<int32_t>> matches;  // by slot, each row's particle or -1
};

// Adds to an event's truth, with matches for these slots. It needs collections and whole events kept.
struct TruthReader {
  std::vector<int> slots;
  // False if the event has no truth. Throws std::runtime_error if that is malformed.
  std::function<bool(const EventResult&, EventTruth&)> read;
};

// Writes results in a format of the experiment's own.
class Submission : public Sink {
 public:
  // The run is incomplete if it was interrupted, or its input gave no sound event.
  virtual void close(bool is_incomplete) = 0;
};

class Detector {
 public:
  virtual ~Detector() = default;

  // Ask for these four after read() or simulate(), since the input may choose the geometry.
  [[nodiscard]] virtual Conditions conditions() const = 0;
  // 0 if its raw data mean the same in any geometry.
  [[nodiscard]] virtual uint64_t geometry_fingerprint() const { return 0; }
  // Its description, if that is not in .bin files or in a file named after it, in the geometry's folder.
  [[nodiscard]] virtual std::vector<std::filesystem::path> geometry_files() const { return {}; }
  // What its views in the report need of the geometry.
  [[nodiscard]] virtual nlohmann::ordered_json display() const;

  // What conditions may change, beyond the geometry's folder and the parameters.
  [[nodiscard]] virtual Adjustable adjustable() const { return {}; }
  // A copy whose conditions() and simulate() follow these, which name only what adjustable() offers. Of them,
  // only the polarity counts for its fingerprint. Null if it offers nothing.
  [[nodiscard]] virtual std::unique_ptr<Detector> adjusted(const Adjustments& /*adjustments*/) const {
    return nullptr;
  }

  // Before read(), for a reader that depends on what is to run.
  virtual void suit(const Sequence& /*sequence*/) {}
  // This one reads MDF and MEP.
  [[nodiscard]] virtual std::unique_ptr<EventSource> read(const std::vector<std::filesystem::path>& files,
                                                          const Complaints& complaints) const;
  // What else it may read for an input, and so must not be overwritten.
  [[nodiscard]] virtual std::vector<std::filesystem::path> files_beside(
      const std::filesystem::path& /*input*/) const {
    return {};
  }

  // Unless they are overridden, these throw ConfigurationError.
  [[nodiscard]] virtual std::unique_ptr<EventSource> simulate(const SimulationOptions& options) const;
  [[nodiscard]] virtual std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                               const Complaints& complaints) const;
  [[nodiscard]] virtual std::unique_ptr<Submission> submission(const Sequence& sequence,
                                                               const std::filesystem::path& file,
                                                               const Complaints& complaints) const;

  // For a slot of tracks, whether the signal left each. Empty for any other.
  [[nodiscard]] virtual std::vector<bool> signal_rows(const Sequence& /*sequence*/,
                                                      const EventResult& /*result*/, int /*slot*/) const {
    return {};
  }

  // For --with-truth. None if it has no truth.
  [[nodiscard]] virtual std::vector<TruthReader> truth(const Sequence& /*sequence*/) const { return {}; }

  ReadOptions reading;  // for read()

 protected:
  [[nodiscard]] TextOptions text_options(const Complaints& complaints) const {
    return {reading.columns, complaints.warning, reading.stop, reading.threads};
  }
};

// For detectors that take any other file for text: whether these are named .mdf or .mep, with or without .gz.
// A mixture is a ConfigurationError, in which `text` is what the others are called.
bool are_all_mdf(const std::vector<std::filesystem::path>& files, std::string_view text);

// What a detector registers.
struct DetectorType {
  // An option of its simulation. Detectors may share a name.
  struct Option {
    std::string name, meaning;
    std::vector<std::string> choices{};
    std::string shown_as = "NUMBER";  // in the help, if it has no choices
  };

  std::string name;
  // `geometry` is what --geometry names, or empty.
  std::function<std::unique_ptr<Detector>(const std::filesystem::path& geometry)> make;
  std::map<int, std::string> banks{};  // what each type holds, for `sluice inspect`
  bool reads_csv = false;              // and so takes --column
  bool reads_truth_files = false;      // and so takes --truth
  uint64_t usual_events = 1000;        // to simulate if the user does not say
  std::vector<Option> options{};
  bool is_read_by_lhcb = false;  // its output must suit LHCb's readers, and has their reports
  int interface = Module::current_interface;

  // Throws ConfigurationError for an option that it does not have, or a value that is none of its choices.
  void check(const SimulationOptions& simulation) const;
  // Throws ConfigurationError for options that mean nothing for it or for the files.
  void check(const ReadOptions& reading, const std::vector<std::filesystem::path>& files) const;
};

bool register_detector(DetectorType type) noexcept;
// Registers the detectors of those plugins that have any. Throws ConfigurationError.
void load_detectors(const BackendChoice& choice);
// Sorted by name.
std::vector<DetectorType> detector_types();
std::vector<std::string> detector_names();

// `place` says who asked, for the ConfigurationError if the name is unknown.
DetectorType detector_type(const std::string& name, const std::string& place);
// With an empty `geometry`, the built-in one.
std::unique_ptr<Detector> make_detector(const std::string& name, const std::filesystem::path& geometry,
                                        const std::string& place);

}  // namespace sluice

// Makes a detector available to sequences under `id`. The other members of its DetectorType follow.
#define SLUICE_DETECTOR(id, ...) \
  [[maybe_unused]] static const bool registered_##id = ::sluice::register_detector({.name = #id, __VA_ARGS__})
