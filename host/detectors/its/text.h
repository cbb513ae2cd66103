#pragma once

#include "host/detectors/its/labels.h"
#include "host/detectors/its/lines.h"
#include "host/io/input_paths.h"

namespace sluice {

// The events of ITS text files, plain or gzipped, one file after another, with truth banks where a labels
// file lies beside them. It allocates nothing per event, except to describe damage.
class ItsText : public EventSource {
 public:
  // `on_damage` gets "FILE: line N: cause" for an event's first fault. That event comes out damaged and
  // without banks. Throws ConfigurationError if a path is missing, unreadable or a folder.
  ItsText(std::vector<std::filesystem::path> paths, std::function<void(const std::string&)> on_damage,
          const TextOptions& options = {}, std::vector<std::filesystem::path> label_files = {});

  std::optional<RawEvent> next() override;
  bool skip() override;
  [[nodiscard]] double progress() const override;

 private:
  bool find_event();
  bool read_event();
  void add_vertex();
  void add_cluster();

  InputPaths paths_;
  std::function<void(const std::string&)> on_damage_;
  std::vector<std::filesystem::path> label_files_;  // by input, or none for those beside them
  uint64_t events_of_file_ = 0, suspects_ = 0;
  size_t file_ = 0;
  bool file_open_ = false, has_labels_ = false;

  TextRecords lines_;
  ItsLabels particles_;
  size_t last_cluster_fields_ = 0;
  bool last_may_lack_field_ = false;
  std::vector<its::Vertex> vertices_;
  std::vector<its::Cluster> clusters_;
  std::vector<int32_t> labels_;
  std::vector<std::byte> banks_;
};

}  // namespace sluice
