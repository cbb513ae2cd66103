#pragma once

#include "host/io/decision_bank.h"
#include "host/io/mdf_writer.h"

namespace sluice {

// Writes the accepted and flagged events, without allocating. It needs RunOptions::keep_whole_events.
// A sequence with lines adds its configuration, a decision in each event, and an end record.
class KeptEvents final : public Sink {
 public:
  KeptEvents(const std::filesystem::path& path, const std::string& detector, const Sequence& sequence,
             Codec codec = Codec::none);

  void event(const EventResult& result) override;
  void batch(const BatchResults& results, double progress) override;
  // Without this there is no file.
  void close(const RunSummary& summary);

 private:
  MdfWriter file_;
  std::optional<DecisionStamper> stamper_;
  EndOfRun totals_;
  Clock::time_point last_sync_ = Clock::now();
};

}  // namespace sluice
