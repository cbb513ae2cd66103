#include "host/detectors/barrel/trackml/submitted_tracks.h"

#include <numeric>

#include "host/detectors/barrel/trackml/table.h"

namespace sluice::trackml {

SubmittedTracks::SubmittedTracks(std::filesystem::path file, const std::set<int64_t>& events)
    : file_(std::move(file)) {
  size_t event = 0, hit = 0, track = 0;
  const auto find_columns = [&](const CsvTable& table) {
    if (!table.find({"track_id"}))
      throw MalformedLine("the header has no column track_id; the submission comes before the events' files");
    event = table.require({"event_id"});
    hit = table.require({"hit_id"});
    track = table.require({"track_id"});
  };
  read_table(file_, find_columns, [&](const CsvTable& table) {
    const int64_t id = table.integer(event, 0, INT64_MAX);
    const Row row{table.line(), table.integer(track, least_track_id, INT64_MAX), hit_id_in(table, hit)};
    event_ids_.insert(id);
    if (!events.contains(id)) return;
    std::vector<Row>& rows = rows_[id];
    if (rows.size() == hough::max_hits)
      throw MalformedLine(fmt::format("event {} has more than {} hits", id, hough::max_hits));
    rows.push_back(row);
  });
}

std::vector<int64_t> SubmittedTracks::tracks_of(int64_t event, const TruthTable& truth) const {
  std::vector<int64_t> tracks(truth.labels.size());
  std::iota(tracks.begin(), tracks.end(), INT64_MIN);
  if (!rows_.contains(event)) return tracks;
  for (const Row& row : rows_.at(event)) {
    const auto found = truth.row_of_hit.find(row.hit);
    const bool is_known = found != truth.row_of_hit.end();
    if (!is_known || tracks[found->second] >= least_track_id) {
      throw DamagedFile(fmt::format("{}: line {}: hit_id {} of event {} is {}", file_.string(), row.line,
                                    row.hit, event, is_known ? "repeated" : "not in its truth file"));
    }
    tracks[found->second] = row.track;
  }
  return tracks;
}

}  // namespace sluice::trackml
