#pragma once

#include <functional>
#include <map>

#include "host/io/input_paths.h"
#include "host/io/reserved_memory.h"
#include "host/io/text/csv_table.h"
#include "stream/raw_event.h"

namespace sluice {

// The events of CSV files of calorimeter hits or layer clusters, plain or gzipped, one file after another,
// as the banks of device/clue/readout.h. An event may be larger than max_event_bytes.
class CalorimeterCsv : public EventSource {
 public:
  // `on_damage` gets "FILE: line N: cause" for an event's first fault. That event comes out damaged and
  // without banks. Throws ConfigurationError if a path is missing, unreadable or a folder.
  // Layer clusters come out in cm and GeV, and so do hits with `converts_hits`.
  CalorimeterCsv(std::vector<std::filesystem::path> paths, std::function<void(const std::string&)> on_damage,
                 bool converts_hits = false, const TextOptions& options = {});

  std::optional<RawEvent> next() override;
  bool skip() override;
  [[nodiscard]] double progress() const override;
  [[nodiscard]] std::string place() const override;

 private:
  struct Columns {
    std::optional<size_t> event, layer;
    std::optional<size_t> run, weight;
    size_t x = 0, y = 0;
    int dimensions = 2;
    std::vector<size_t> more;  // coordinates
    bool layer_clusters = false;
    size_t z = 0, eta = 0, phi = 0, r_over_absz = 0, radius = 0, is_silicon = 0;
  };

  bool open_file();
  void find_columns();
  void find_hit_columns();
  void append_coordinates();
  bool read_event();
  void claim_event_number(int64_t number);
  void add_row();
  template <class Row>
  void append(const Row& row, uint8_t type, size_t rows_per_bank, size_t max_rows);

  InputPaths paths_;
  std::function<void(const std::string&)> on_damage_;
  bool converts_hits_;
  size_t file_ = 0;
  bool file_open_ = false;

  CsvTable table_;
  Columns columns_;
  std::map<int64_t, int64_t> numbers_seen_;  // the first and last of each run of consecutive event numbers
  bool after_stray_row_ = false;             // the row before has no readable event number
  ReservedMemory banks_;
  std::vector<float> coordinates_;  // as in their bank
  bool is_plain_ = true;            // so that the event needs none
  std::string run_;                 // as written. Event numbers start anew in each
  std::optional<uint64_t> number_;
  uint64_t first_line_ = 0, last_line_ = 0;
  uint64_t events_of_file_ = 0, suspects_ = 0;
  size_t rows_ = 0, bank_start_ = 0, bytes_ = 0;
};

}  // namespace sluice
