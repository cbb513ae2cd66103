// All of a job's files of kept events: the output, and one for each --stream.
#pragma once

#include <deque>

#include "host/job/recovery.h"

namespace sluice {

// What "NAME=LINE,LINE" says. Throws ConfigurationError.
struct StreamChoice {
  StreamChoice(const std::string& text, const std::filesystem::path& output);

  std::filesystem::path file;
  std::string lines;
};

// The output first, if there is one.
std::vector<std::filesystem::path> event_files_of(const JobOptions& options);

// Its calls are those of a Recovery, for all files at once.
class KeptFiles {
 public:
  KeptFiles(const JobOptions& options, bool has_given_events, const std::string& detector_name,
            bool is_for_lhcb, const Detector& detector, const Sequence& sequence, const InputShare& share,
            JobLog& log);

  [[nodiscard]] uint64_t first() const;
  [[nodiscard]] bool is_finished() const { return std::ranges::all_of(files_, &Recovery::is_finished); }
  [[nodiscard]] uint64_t earlier_faults() const { return is_finished() ? files_[0].earlier_faults() : 0; }

  void for_recorded(const Recovery::RecordVisitor& visit) const {
    for (const Recovery& file : files_) file.for_recorded(visit);
  }
  void open(const std::string& detector_name, const Sequence& sequence, std::vector<Sink*>& sinks);
  RunSummary guard(const Detector& detector, const std::function<RunSummary()>& work);

 private:
  std::deque<Recovery> files_;
};

}  // namespace sluice
