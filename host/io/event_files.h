#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/inflater.h"
#include "host/io/input_paths.h"
#include "host/io/mep_packet.h"
#include "host/io/record_reader.h"
#include "stream/raw_event.h"

namespace sluice {

// The events of MDF and MEP files, plain or gzipped, one file after another.
// It allocates nothing per event, except to describe damage.
class EventFiles : public EventSource {
 public:
  // `on_damage` gets "FILE: byte N: cause" for every fault, and reading goes on.
  // Throws ConfigurationError if a path is missing, unreadable or a folder.
  EventFiles(std::vector<std::filesystem::path> paths, std::function<void(const std::string&)> on_damage);

  std::optional<RawEvent> next() override;
  [[nodiscard]] double progress() const override;

  // The file that the last event came from. Empty before the first.
  [[nodiscard]] const std::filesystem::path& current_file() const;

 private:
  std::optional<MdfRecord> next_record();
  RawEvent unpack(const MdfRecord& record);
  void open_packet(const RawEvent& packet);
  RawEvent next_of_packet();
  void report(uint64_t offset, std::string_view cause) const;

  InputPaths paths_;
  std::function<void(const std::string&)> on_damage_;
  size_t file_ = 0;
  bool file_open_ = false;
  std::optional<size_t> file_of_last_event_;

  RecordReader records_;
  Inflater inflater_;
  MepPacket packet_;
  uint64_t record_offset_ = 0;
  uint32_t packet_run_ = 0;
  Damage packet_damage_ = Damage::none;
};

}  // namespace sluice
