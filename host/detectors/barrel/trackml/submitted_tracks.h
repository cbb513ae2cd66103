#pragma once

#include <map>
#include <set>

#include "host/detectors/barrel/trackml/truth.h"

namespace sluice::trackml {

// Of a submission's track ids. DBSCAN, for one, gives hits on no track -1.
inline constexpr int64_t least_track_id = INT64_MIN / 2;

// The rows of a submission, which may come in any order. Its functions throw DamagedFile.
class SubmittedTracks {
 public:
  // Keeps only the rows of these events.
  SubmittedTracks(std::filesystem::path file, const std::set<int64_t>& events);

  // Those of all the file's events.
  [[nodiscard]] const std::set<int64_t>& event_ids() const { return event_ids_; }
  // By row of the truth. A hit that the submission lacks is alone in a track, with an id below
  // least_track_id.
  [[nodiscard]] std::vector<int64_t> tracks_of(int64_t event, const TruthTable& truth) const;

 private:
  struct Row {
    uint64_t line;
    int64_t track;
    int32_t hit;
  };

  std::filesystem::path file_;
  std::set<int64_t> event_ids_;
  std::map<int64_t, std::vector<Row>> rows_;
};

}  // namespace sluice::trackml
