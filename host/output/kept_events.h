#pragma once

#include "host/io/mdf/mdf_writer.h"
#include "host/output/decision_bank.h"

namespace sluice {

class Journal;

// Writes the accepted and flagged events, without allocating. It needs RunOptions::keep_whole_events.
// A sequence with lines adds its configuration, a decision in each event, and an end record. One without
// adds the two records only to say that the run was interrupted or its input damaged.
class KeptEvents final : public Sink {
 public:
  // With a journal, it goes on from the last checkpoint there, and adds more.
  KeptEvents(const std::filesystem::path& path, const std::string& detector, const Sequence& sequence,
             Codec codec = Codec::none, Journal* journal = nullptr);

  void event(const EventResult& result) override;
  void batch(const BatchResults& results, double progress) override;
  // Without this there is no file.
  void close(const RunSummary& summary, uint64_t geometry = 0);
  // After a fault: saves what it can, and leaves the partial file.
  void abandon() noexcept;

 private:
  void checkpoint();
  void write_configuration();

  Journal* journal_;
  MdfWriter file_;
  std::string configuration_;
  std::optional<DecisionStamper> stamper_;
  EndOfRun totals_;
  uint64_t position_ = 0;  // after the last event
  uint64_t member_bytes_ = 0, content_ = 0;
  bool is_closing_ = false;
  Clock::duration sync_interval_ = std::chrono::milliseconds(2);
  Clock::time_point last_sync_ = Clock::now();
};

}  // namespace sluice
