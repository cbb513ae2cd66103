#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/input_paths.h"
#include "host/io/mdf/inflater.h"
#include "host/io/mdf/mep_packet.h"
#include "host/io/mdf/output_banks.h"
#include "host/io/mdf/record_pieces.h"
#include "stream/raw_event.h"

namespace sluice {

// What the records around the events say of the runs that wrote them. Joined files hold several.
struct StoredRuns {
  std::string configuration;  // the latest
  uint64_t begun = 0, ended = 0;
  EndOfRun totals;
  InputOfRun input;                                                          // with the latest geometry
  std::map<uint32_t, std::shared_ptr<const RecordedConditions>> conditions;  // the latest of each run
};

// A record with nothing but a configuration, conditions or an end is no event.
bool is_run_record(const RawEvent& content);

// For a look at an input whose faults its real reader reports.
inline void ignore_damage(const std::string& /*fault*/) {}

// The events of MDF and MEP files, plain or gzipped, one file after another.
// It allocates nothing per event, except to describe damage.
class EventFiles : public EventSource {
 public:
  // `on_damage` gets "FILE: byte N: cause" for every fault, and reading goes on.
  // Throws ConfigurationError if a path is missing, unreadable or a folder.
  EventFiles(std::vector<std::filesystem::path> paths, std::function<void(const std::string&)> on_damage,
             std::function<void(uint64_t)> on_skipped_bytes = {}, const std::atomic<bool>* stop = nullptr);

  std::optional<RawEvent> next() override;
  bool skip() override;
  bool is_ready_by(std::chrono::steady_clock::time_point deadline) override;
  [[nodiscard]] double progress() const override;
  ReadAhead* read_ahead(const ReadAheadOptions& options) override;

  // From now on those come from next() too.
  void hand_out_run_records() { hands_out_run_records_ = true; }

  // The file that the last event came from. Empty before the first.
  [[nodiscard]] const std::filesystem::path& current_file() const;
  // As far as the files have been read.
  [[nodiscard]] const StoredRuns& runs() const { return runs_; }

 private:
  [[nodiscard]] bool has_event() const { return held_ || (packet_ && in_packet_ < packet_->events); }
  bool read_record(bool is_wanted = true);
  std::optional<MdfRecord> next_record(bool is_wanted);
  RawEvent unpack(const MdfRecord& record);
  void take_run_banks(Bytes banks);
  void take_conditions(Bytes banks);
  void expect_no_open_run(uint64_t offset);
  void open_packet(const RawEvent& packet);
  RawEvent next_of_packet();
  void report(uint64_t offset, std::string_view cause) const;

  InputPaths paths_;
  std::function<void(const std::string&)> on_damage_;
  std::function<void(uint64_t)> on_skipped_bytes_;
  bool is_skipping_ = false;
  size_t file_ = 0;
  bool file_open_ = false;
  std::optional<size_t> file_of_last_event_;

  RecordReader records_;
  Inflater inflater_;
  std::unique_ptr<RecordPieces> pieces_;
  const RecordPieces::Record* prepared_ = nullptr;  // the last record, if it came from those
  std::vector<BankRun> bank_runs_;
  std::shared_ptr<MepPacket> own_packet_ =
      std::make_shared<MepPacket>();  // whose events are put together here
  std::shared_ptr<MepPacket> packet_;
  int in_packet_ = 0;
  std::vector<std::byte> assembled_;
  uint64_t record_offset_ = 0;
  uint32_t packet_run_ = 0;
  Damage packet_damage_ = Damage::none;
  StoredRuns runs_;
  decltype(StoredRuns::conditions) in_force_;  // from the job that wrote the present events
  bool has_job_ended_ = false;
  bool is_run_open_ = false, hands_out_run_records_ = false;
  std::optional<RawEvent> held_;  // read, but not yet handed out
};

// Those that a file holds, whatever damage it has.
decltype(StoredRuns::conditions) conditions_in(const std::filesystem::path& file);

}  // namespace sluice
