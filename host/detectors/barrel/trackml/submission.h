// Writes a run's Hough tracks as a submission to the TrackML challenge.
#pragma once

#include <unordered_set>

#include "device/hough/collections.h"
#include "host/detectors/detector.h"
#include "host/io/text/text_file.h"

namespace sluice {

class TrackmlSubmission final : public Submission {
 public:
  // Needs collections and whole events kept. Takes the sequence's last Hough tracks, and throws
  // ConfigurationError if it has none.
  TrackmlSubmission(const Sequence& sequence, const std::filesystem::path& path,
                    const Complaints& complaints);

  void event(const EventResult& result) override;
  // The format has no place to say that events are missing, so then the file's name does.
  void close(bool is_incomplete) override {
    if (is_incomplete) return file_.close_as_partial();
    file_.close();
  }

 private:
  const Sequence& sequence_;
  int slot_;
  TextFile file_;
  std::function<void(const std::string&)> damage_;
  std::unordered_set<int64_t> written_;
};

}  // namespace sluice
