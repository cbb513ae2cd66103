#pragma once

#include "host/io/mdf/mdf_writer.h"
#include "host/output/conditions_banks.h"
#include "host/output/decision_bank.h"
#include "host/output/journal.h"
#include "host/output/output_format.h"

namespace sluice {

// Writes the accepted and flagged events, without allocating. It needs RunOptions::keep_whole_events.
// A sequence with lines adds its configuration, a decision in each event, and the run's end. One without
// adds the first and the last only to say that the run was interrupted or its input damaged.
class KeptEvents final : public Sink {
 public:
  // With a journal, it goes on from the last checkpoint there, and adds more.
  KeptEvents(const std::filesystem::path& path, const std::string& detector, const Sequence& sequence,
             Codec codec = Codec::none, Journal* journal = nullptr, const OutputFormat& format = {});

  void event(const EventResult& result) override;
  void batch(const BatchResults& results, double progress) override;
  void pause() override;
  // Without this there is no file.
  void close(const RunSummary& summary, uint64_t geometry = 0);
  // After a fault: saves what it can, and leaves the partial file.
  void abandon() noexcept;

 private:
  // Where the last kept event is. For LHCb it waits for the next one, since it may have to carry the run's
  // end.
  enum class Last : uint8_t { none, waiting, written };

  void compose(const EventResult& result);
  // Puts banks of the run in front of the last event, or else into a record of their own.
  void frame(Bytes banks);
  void frame_conditions();
  void write_last();
  void checkpoint();

  std::filesystem::path path_;
  Journal* journal_;
  OutputFormat format_;
  MdfWriter file_;
  size_t lines_;
  std::vector<std::byte> configuration_;  // as banks
  bool owes_configuration_ = true;
  ConditionsBanks conditions_;
  std::optional<DecisionStamper> stamper_;
  std::vector<std::byte> banks_;
  RawEvent last_event_;  // with those
  Last last_ = Last::none;
  Checkpoint now_, settled_;  // the second is before any event or conditions that wait
  uint64_t member_bytes_ = 0;
  bool is_closing_ = false;
  Clock::duration sync_interval_ = std::chrono::milliseconds(2);
  Clock::time_point last_sync_ = Clock::now();
};

}  // namespace sluice
