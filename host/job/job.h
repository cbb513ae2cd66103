// One run of a sequence, from its configuration to its results. It prints nothing, takes no signal and never
// exits.
#pragma once

#include "host/detectors/detector.h"

namespace sluice {

// A sequence and the machine to set it up for.
struct Setup {
  std::string sequence = "full";  // a path, or a shipped name
  std::vector<std::string> assignments;
  BackendChoice backend;
  EngineOptions engine;
};

// The options of `sluice run`.
struct JobOptions {
  Setup setup;
  std::vector<std::filesystem::path> inputs;  // none: simulated events
  std::filesystem::path geometry;
  std::optional<uint64_t> events;
  uint64_t repeat = 0;
  SimulationOptions simulation;
  bool validate = false;
  std::filesystem::path dump, output, json, trace;
  std::filesystem::path submission{};
  double input_khz = 30000;  // the LHC's rate of crossings with collisions
  std::filesystem::path report{};
  std::string compress = "none";
  uint64_t max_wait_ms = 100;
  bool resume = false;
  std::optional<std::string> metrics{};  // PORT or ADDRESS:PORT
  ReadOptions reading{};
  std::vector<std::string> streams{};  // NAME=LINE,LINE
  uint32_t tck = 0, key = 0;
  std::vector<std::string> routing{};  // BIT=LINE,LINE
  std::filesystem::path conditions{}, reference{};
  double stall_seconds = 5;
  // For the dump, and for a caller that keeps collections.
  std::vector<std::string> only{};
  bool with_truth = false;
};

struct Message {
  enum class Kind : uint8_t { note, warning, fault };  // a fault is damage in the input
  Kind kind;
  std::string text;
};

class Ranks;

// What the calling program adds to a job. All that it points to must outlive the job.
struct JobContext {
  std::function<void(const Message&)> tell{};  // hears each message as it comes, on any thread
  const std::atomic<bool>* stop = nullptr;     // once true, the job finishes the events under way and ends
  Ranks* ranks = nullptr;                      // the processes that share the input
  bool keeps_collections = false;              // for the caller's sinks to read

  // In place of those that the options name.
  const SequenceFile* sequence = nullptr;
  Detector* detector = nullptr;
  EventSource* events = nullptr;

  std::optional<uint8_t> arena_fill{};  // as in RunOptions
  bool keeps_whole_events = false;      // for the caller's sinks, rejected ones too
  std::atomic<bool>* reload = nullptr;  // set it to have the conditions read again
};

struct JobResult {
  RunSummary summary;  // on the first rank, of all ranks
  // The summary for people, and as --json writes it. Both are empty if the job was finished before, and on
  // other ranks than the first.
  std::string text, json;
  std::vector<Message> messages;  // with the first 100 faults and warnings
};

class Job {
 public:
  // Checks all that it can without changing a file. Throws ConfigurationError.
  explicit Job(JobOptions options, JobContext context = {});
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  [[nodiscard]] const Backend& backend() const;
  [[nodiscard]] const Engine& engine() const;
  [[nodiscard]] Detector& detector() const;
  // How many events its detector simulates unless it is told.
  [[nodiscard]] uint64_t usual_events() const;
  // The input or the simulation, for a caller that reads it in place of run().
  [[nodiscard]] EventSource& events() const;
  // Those of the input so far.
  [[nodiscard]] uint64_t faults() const;

  // Runs once, and shows each event to the sinks too. A refusal is a ConfigurationError. After any other
  // exception, a note has said what the output holds.
  JobResult run(const std::vector<Sink*>& sinks = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
