// The file of kept events: what is left of it when a run fails, and how --resume takes that up.
#pragma once

#include "host/io/output_lock.h"
#include "host/io/text/text_file.h"
#include "host/job/job_log.h"
#include "host/output/journal.h"
#include "host/output/kept_events.h"

namespace sluice {

class Recovery final : public Sink {
 public:
  // Changes no file. Throws ConfigurationError if another run has the output, or if the options ask to
  // resume and cannot.
  Recovery(const JobOptions& options, const OutputFormat& format, bool has_given_events,
           const std::string& detector_name, const Detector& detector, const Sequence& sequence,
           const InputShare& share, JobLog& log);
  Recovery(const Recovery&) = delete;
  Recovery& operator=(const Recovery&) = delete;
  ~Recovery() override;

  // The position to start from.
  [[nodiscard]] uint64_t first() const { return first_; }
  [[nodiscard]] bool is_finished() const { return journal_ && journal_->is_finished(); }

  // Those of the input of a job that is finished.
  [[nodiscard]] uint64_t earlier_faults() const { return is_finished() ? journal_->last().is_end - 1 : 0; }

  using RecordVisitor =
      std::function<void(uint32_t run, const std::string& text, const std::filesystem::path& output)>;
  // The conditions in an output that is to go on.
  void for_recorded(const RecordVisitor& visit) const;

  // The first event can still get the run refused, so an earlier job's partial file waits under another name
  // until then.
  void open_output(const std::string& detector_name, const Sequence& sequence);
  void event(const EventResult& result) override;
  void batch(const BatchResults& results, double progress) override;
  void pause() override;

  // Runs `work` and closes the output. If either fails, notes what was finished and keeps it.
  RunSummary guard(const Detector& detector, const std::function<RunSummary()>& work);

 private:
  [[nodiscard]] std::string what_is_left() const;
  void drop_aside();

  JobLog& log_;
  std::filesystem::path output_, partial_, aside_;
  OutputFormat format_;
  Codec codec_;
  OutputLock lock_;
  std::optional<Journal> journal_;
  std::optional<KeptEvents> kept_;
  std::optional<TextFile> names_;  // for LHCb
  bool has_conditions_;
  uint64_t first_ = 0, done_ = 0;
};

}  // namespace sluice
