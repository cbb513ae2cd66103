// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <algorithm>

#include "host/commands/commands.h"
#include "host/detectors/barrel/trackml/names.h"
#include "host/detectors/barrel/trackml/score.h"
#include "host/detectors/barrel/trackml/submitted_tracks.h"
#include "host/io/input_paths.h"
#include "stream/error.h"

namespace sluice {
namespace {

// By event_id. Several files of one event, as a wildcard gives them, count once.
std::map<int64_t, std::filesystem::path> scored_truth_files(const InputPaths& files) {
  std::map<int64_t, std::filesystem::path> truths;
  std::error_code missing;
  for (size_t f = 0; f < files.size(); ++f) {
    const std::filesystem::path& file = files[f];
    const std::string_view kind = trackml::kind_of(file);
    const auto truth =
        kind.empty() || kind == "truth" ? file : trackml::find_beside(file, "truth", "a score");
    const auto is_same = [&](const auto& known) { return equivalent(known.second, truth, missing); };
    if (std::ranges::any_of(truths, is_same)) continue;
    const auto [known, is_new] = truths.emplace(trackml::event_number(file).value_or(truths.size()), truth);
    if (!is_new) {
      throw ConfigurationError(
          fmt::format("{} and {} are both event {}", known->second.string(), truth.string(), known->first));
    }
  }
  return truths;
}

}  // namespace

int score(const ScoreCommand& command) {
  const InputPaths submission({command.submission});
  const auto truth_files = scored_truth_files(InputPaths(command.events));
  std::set<int64_t> events;
  for (const auto& [event, file] : truth_files) events.insert(event);
  const trackml::SubmittedTracks submitted(submission[0], events);
  const std::set<int64_t>& listed = submitted.event_ids();
  if (listed.empty()) throw std::runtime_error(submission[0].string() + ": it has no rows");
  const auto unscored = std::ranges::count_if(listed, [&](int64_t event) { return !events.contains(event); });
  if (unscored == std::ssize(listed)) {
    throw ConfigurationError(fmt::format(
        "{}: it has event {} but none of those given, such as event {}; a file's name gives its event",
        submission[0].string(), *listed.begin(), *events.begin()));
  }
  if (unscored > 0)
    fmt::print(stderr,
               "sluice: warning: {} of the submission's {} events were not given, and are not scored\n",
               unscored, listed.size());

  Moments scores;
  for (const auto& [event, file] : truth_files) {
    const trackml::TruthTable truth = trackml::read_truth(file);
    const std::vector<int64_t> tracks = submitted.tracks_of(event, truth);
    if (const auto missing =
            std::ranges::count_if(tracks, [](int64_t track) { return track < trackml::least_track_id; }))
      fmt::print(stderr, "sluice: warning: event {}: the submission lacks {} of its {} hits\n", event,
                 missing, tracks.size());
    const Figure one = trackml::score(truth.labels, tracks);
    if (!one) throw std::runtime_error(file.string() + ": no hit has a weight, so there is no score");
    scores.add(*one);
  }
  fmt::print("{}\n", as_decimal(scores.mean(), 6));
  return 0;
}

}  // namespace sluice
