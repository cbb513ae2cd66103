#include "host/detectors/barrel/trackml/submission.h"

#include "host/detectors/barrel/hits.h"
#include "host/detectors/barrel/trackml/score.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/validation/hit_lists.h"

namespace sluice {
namespace {

int submitted_slot(const Sequence& sequence) {
  const std::vector<int> all = sequence.slots_of({&HoughTracks::layout});
  if (all.empty())
    throw ConfigurationError(
        "--submission: this sequence makes no hough_tracks, as the sequence 'hough' does");
  return all.back();
}

int64_t submitted_event_id(const EventResult& result) {
  const auto number =
      read_bank_rows<int64_t>(result.raw.banks, hough::event_number_bank, hough::bank_version);
  return number.empty() ? static_cast<int64_t>(result.position) : number.front();
}

}  // namespace

TrackmlSubmission::TrackmlSubmission(const Sequence& sequence, const std::filesystem::path& path,
                                     const Complaints& complaints)
    : sequence_(sequence), slot_(submitted_slot(sequence)), file_(path), damage_(complaints.damage) {
  if (path.extension() == ".gz")
    throw ConfigurationError("--submission: it is plain text; to compress it, give - and pipe that to gzip");
  file_.write("event_id,hit_id,track_id\n");
}

void TrackmlSubmission::event(const EventResult& result) {
  if (result.raw.damage != Damage::none) return;
  int64_t event = 0;
  hough::EventHits hits;
  HitLists tracks;
  try {
    event = submitted_event_id(result);
    hits = hough::read_event_hits(result.raw.banks);
    tracks = hits.as_rows(hit_lists<HoughTracks>(sequence_, result, slot_));
  } catch (const std::runtime_error& error) {
    return damage_(fmt::format("event {}: not submitted: {}", result.position, error.what()));
  }
  if (!written_.insert(event).second) {
    throw ConfigurationError(fmt::format(
        "--submission: two events have the event_id {}; name their files with different numbers", event));
  }
  const std::vector<int64_t> owners = trackml::track_of_each_hit(hits.size(), tracks);
  for (size_t row = 0; row < hits.size(); ++row) file_.print("{},{},{}\n", event, hits.id(row), owners[row]);
}

}  // namespace sluice
