#pragma once

#include <functional>
#include <map>
#include <memory>

#include "device/stt/geometry.h"
#include "device/stt/readout.h"
#include "host/io/input_paths.h"
#include "host/io/text/csv_table.h"
#include "stream/raw_event.h"

namespace sluice {

// The events of CSV files of straw hits, plain or gzipped, as the banks of banks.h. Rows may be in any
// order, so one file at a time is held in memory. Events come by rising number, and a number without rows is
// an empty event.
class StrawCsv final : public EventSource {
 public:
  using Tell = std::function<void(const std::string&)>;

  // A file that needs more empty events than this, and than it has rows, gets none.
  static constexpr uint64_t max_empty_events = 100'000;

  // `on_damage` gets "FILE: line N: cause" for an event's first fault. That event comes out damaged and
  // without banks. track_id is read only `with_truth`, and a fault in it spares the hits.
  // Throws ConfigurationError if a path is missing, unreadable or a folder.
  StrawCsv(std::vector<std::filesystem::path> paths, std::shared_ptr<const Straws> straws, bool with_truth,
           Tell on_damage, const TextOptions& options);

  // Throws ConfigurationError if the truth is wanted and a file has none.
  std::optional<RawEvent> next() override;
  bool skip() override;
  [[nodiscard]] double progress() const override;

 private:
  struct Columns {
    std::optional<size_t> event, run, track;
    size_t tube = 0, isochrone = 0;
  };
  struct Event {
    std::vector<stt::Isochrone> hits;
    std::vector<int32_t> labels;
    std::string fault;  // the first
    bool is_damaged = false;
    std::string run{};  // as written
  };

  void read_file(const std::filesystem::path& file);
  void find_columns(const std::filesystem::path& file);
  uint64_t read_rows();
  void add_row(Event& event);
  void choose_numbering(const std::filesystem::path& file, uint64_t rows);
  RawEvent pack(const Event& event);

  InputPaths paths_;
  std::shared_ptr<const Straws> straws_;
  uint64_t fingerprint_;
  bool with_truth_;
  Tell on_damage_, on_warning_;
  size_t files_read_ = 0;

  CsvTable table_;
  Columns columns_;
  std::map<uint64_t, Event> events_;  // those of the file that are still to come
  size_t events_in_file_ = 0;
  bool fills_gaps_ = false;
  uint64_t number_ = 0, position_ = 0;  // of the next event, in its file and in the input
  std::vector<std::byte> banks_;
};

}  // namespace sluice
