// Which conditions each run of a job has: those of a file, or else those that the input holds.
#pragma once

#include <mutex>

#include "host/conditions/conditions_compiler.h"
#include "host/job/job_log.h"

namespace sluice {

// Apart from reload_if_asked(), it is for one thread at a time.
class Schedule {
 public:
  // All that it is given must outlive it. It reads nothing of the detector yet, since the input may still
  // choose that.
  Schedule(std::optional<ConditionsFile> file, const JobOptions& options, const JobContext& context,
           const DetectorType& type, const Detector& detector, const Engine& engine,
           const SequenceFile& sequence, JobLog& log);

  // These four throw ConfigurationError.
  // The file's entries, which are all checked.
  std::vector<const RunConditions*> entries();
  // Refuses a file of events that starts with a run which is not covered.
  void check_start(const std::filesystem::path& input) const;
  // Refuses to go on with an output that has other conditions for a run.
  void check_recorded(uint32_t run, const std::string& text, const std::filesystem::path& output);
  // The detector to simulate. It sets the run if that is open.
  std::shared_ptr<const Detector> simulated(std::optional<uint32_t>& run);

  // As ReadOptions::geometry_of.
  std::optional<ExpectedGeometry> geometry_of(const RawEvent& event);
  // From now on, a run keeps the conditions that its first event got.
  void start() { has_started_ = true; }
  // Gives the event its conditions. One that has none is refused if it is the first, and else flagged.
  void assign(RawEvent& event);

  // Reads the file again if the context asks for that.
  void reload_if_asked();

 private:
  // Null if the event has none, or needs none.
  const CompiledConditions* find(const RawEvent& event, uint32_t run);
  const CompiledConditions* of_run(uint32_t run);
  const CompiledConditions* of_record(const RecordedConditions& recorded, uint32_t run);
  [[nodiscard]] bool has_setting(const std::string& key) const;
  [[nodiscard]] bool is_assigned(const std::string& key) const;
  std::vector<CompiledConditions> compile(const ConditionsFile& file, Geometries& geometries);
  void load();

  const JobOptions& options_;
  const JobContext& context_;
  const DetectorType& type_;
  const Detector& detector_;
  const Sequence& sequence_;
  JobLog& log_;
  Geometries geometries_;

  std::mutex reloading_, mutex_;  // the second is for the file and its entries
  ConditionsCompiler compiler_;
  std::optional<ConditionsFile> file_;
  std::vector<CompiledConditions> entries_, first_entries_;

  std::atomic<bool> has_started_ = false;
  bool has_assigned_ = false;
  std::vector<CompiledConditions> begun_;            // by their own runs, which rise
  std::map<uint64_t, CompiledConditions> recorded_;  // by hash, and without conditions if they are faulty
  std::optional<uint32_t> last_uncovered_;
};

}  // namespace sluice
