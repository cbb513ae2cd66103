#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "host/detectors/barrel/description.h"
#include "host/detectors/barrel/trackml/hits.h"
#include "host/io/input_paths.h"
#include "host/io/text/text_lines.h"

namespace sluice::trackml {

// The truth and particles files of an event. `given` is the first, or empty for the one beside the hits.
// Throws ConfigurationError if one is missing. ACTS's hits hold their truth, and may lack the particles.
std::array<std::filesystem::path, 2> truth_files_of(const std::filesystem::path& hits,
                                                    const std::filesystem::path& given);

// An event for each hits file, plain or gzipped, as the banks of ../banks.h.
class Events final : public EventSource {
 public:
  // `on_damage` gets "FILE: line N: cause" for an event's first fault. That event comes out damaged and
  // without banks. The truth is opened only `with_truth`, and a fault in it spares the hits.
  // Throws ConfigurationError if a path is missing, unreadable, a folder, or named as another kind of file.
  Events(std::vector<std::filesystem::path> paths, hough::Description geometry, bool with_truth,
         std::function<void(const std::string&)> on_damage, TextOptions options = {},
         std::vector<std::filesystem::path> truth_files = {});

  std::optional<RawEvent> next() override;
  bool skip() override {
    if (file_ == paths_.size()) return false;
    ++file_;
    return true;
  }
  [[nodiscard]] double progress() const override { return paths_.progress(file_, 0); }

 private:
  void append_event(const std::filesystem::path& file);
  void append_truth(const std::filesystem::path& file, const hough::EventHits& hits);

  InputPaths paths_;
  hough::Description geometry_;
  bool with_truth_;
  std::function<void(const std::string&)> on_damage_;
  TextOptions options_;
  std::vector<std::filesystem::path> truth_files_;  // by input, or none for those beside them
  size_t file_ = 0;
  std::vector<std::byte> banks_;
};

}  // namespace sluice::trackml
