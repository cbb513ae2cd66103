// What a run leaves behind when it fails, and how --resume takes that up.
#pragma once

#include "host/commands/commands.h"
#include "host/io/journal.h"
#include "host/io/kept_events.h"
#include "host/io/output_lock.h"

namespace sluice {

class Recovery final : public Sink {
 public:
  // Throws ConfigurationError if the command, before it is divided, resumes a job that a single process began
  // and several now run, or the reverse. Its outputs have other names then, so the job would be done twice.
  static void check_ranks(const RunCommand& whole, int ranks);

  // Changes no file. Throws ConfigurationError if another run has the output, or if the command asks to
  // resume and cannot.
  Recovery(const RunCommand& command, const std::string& detector_name, const Detector& detector,
           const Sequence& sequence, const InputShare& share);
  Recovery(const Recovery&) = delete;
  Recovery& operator=(const Recovery&) = delete;
  ~Recovery() override;

  // Null if the run can never be resumed.
  [[nodiscard]] Journal* journal() { return journal_ ? &*journal_ : nullptr; }
  // The position to start from.
  [[nodiscard]] uint64_t first() const { return first_; }
  [[nodiscard]] bool is_finished() const { return journal_ && journal_->is_finished(); }

  // Those of the input of a job that is finished.
  [[nodiscard]] uint64_t earlier_faults() const { return is_finished() ? journal_->last().is_end - 1 : 0; }

  // Before the output is opened. The first event can still get the run refused, so an earlier job's partial
  // file waits under another name until then.
  void set_aside();
  void event(const EventResult& /*result*/) override {
    if (done_++ == 0) drop_aside();
  }

  // Runs `work` and closes the output. If either fails, says what was finished and keeps it.
  RunSummary guard(std::optional<KeptEvents>& kept, uint64_t geometry,
                   const std::function<RunSummary()>& work);

 private:
  [[nodiscard]] std::string what_is_left() const;
  void drop_aside();

  std::filesystem::path output_, partial_, aside_;
  OutputLock lock_;
  std::optional<Journal> journal_;
  uint64_t first_ = 0, done_ = 0;
};

}  // namespace sluice
