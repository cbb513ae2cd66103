#include "host/commands/recovery.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "host/commands/placed_events.h"
#include "host/commands/shared_run.h"
#include "host/io/event_files.h"
#include "host/io/output_configuration.h"
#include "stream/error.h"

namespace sluice {
namespace {

// The size and 17 pieces from the first byte to the last. Names and dates change when a file is copied.
std::string sampled_fingerprint(const std::filesystem::path& path) {
  std::error_code missing;
  if (!is_regular_file(path, missing)) return {};
  constexpr uint64_t gaps = 16;
  const uint64_t size = file_size(path);
  const uint64_t piece = std::min<uint64_t>(size, 16 << 10);
  std::string pieces((gaps + 1) * piece, '\0');
  std::ifstream file(path, std::ios::binary);
  for (uint64_t i = 0; i <= gaps; ++i) {
    file.seekg(static_cast<std::streamoff>((size - piece) * i / gaps));
    file.read(&pieces[i * piece], static_cast<std::streamsize>(piece));
  }
  return fmt::format("{}:{} ", size, configuration_hash(pieces));
}

uint64_t hash_of_inputs(const RunCommand& command, const Detector& detector) {
  const SimulationOptions& made = command.simulation;
  std::string text = fmt::format("{} {} {} {} {} {} {} {} {} {} ", command.events.value_or(UINT64_MAX),
                                 made.seed, made.pile_up.value_or(-1), made.velo_pixels, made.system,
                                 made.sample, made.points.value_or(-1), made.tesla.value_or(-1e9),
                                 made.signal, made.signal_fraction.value_or(-1));
  if (!made.beam.empty()) text += fmt::format("{} {} ", made.beam[0], made.beam[1]);
  for (const auto& [name, heading] : command.reading.columns) text += fmt::format("{}={} ", name, heading);
  for (const auto& truth : command.reading.truth) text += sampled_fingerprint(truth);
  for (const auto& input : command.inputs) {
    text += sampled_fingerprint(input);
    for (const auto& beside : detector.files_beside(input)) text += sampled_fingerprint(beside);
  }
  return configuration_hash(text);
}

uint64_t hash_of_dates(const RunCommand& command) {
  std::string text;
  for (const auto& input : command.inputs) {
    struct stat status{};
    stat(input.c_str(), &status);
    text += fmt::format("{} {}.{} ", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return configuration_hash(text);
}

// Reads the events that the job has done. A finished job must have done them all.
void compare_inputs(const RunCommand& command, const Detector& detector, const InputShare& share,
                    const Journal& journal) {
  const auto ignore = [](const std::string& /*fault*/) {};
  PlacedEvents source({ignore, ignore}, true,
                      [&](const Complaints& to) { return detector.read(command.inputs, to); });
  const uint64_t end = journal.is_finished() ? command.events.value_or(UINT64_MAX) : journal.last().position;
  uint64_t content = 0;
  for (uint64_t position = 0; position < end; ++position) {
    if (position % share.count != share.index) {
      if (!source.skip()) break;
    } else if (const std::optional<RawEvent> event = source.next()) {
      content += content_hash(*event, position);
    } else {
      break;
    }
  }
  if (content != journal.last().content)
    journal.refuse("its input has changed since; run without --resume to start again");
}

uint64_t hash_of_setup(const RunCommand& command, const std::string& name, const Detector& detector,
                       const std::string& configuration) {
  std::vector<std::filesystem::path> geometry = detector.geometry_files();
  if (geometry.empty() && is_directory(command.geometry)) {
    for (const auto& entry : std::filesystem::directory_iterator(command.geometry)) {
      if (entry.path().extension() == ".bin" || entry.path().filename() == name + ".json")
        geometry.push_back(entry);
    }
    std::ranges::sort(geometry);
  }
  // Some readers add truth banks only for --validate.
  std::string text = fmt::format("{} {} {} ", configuration, command.compress, command.validate);
  for (const auto& file : geometry) text += sampled_fingerprint(file);
  return configuration_hash(text);
}

// Empty if the run can be resumed.
std::string why_not_resumable(const RunCommand& command) {
  if (command.output.empty() || is_written_directly(command.output))
    return "needs an --output that is a file";
  if (command.repeat > 0) return "does not go with --repeat";
  for (const auto& input : command.inputs) {
    std::error_code missing;
    if (is_other(status(input, missing)))
      return fmt::format("cannot read {} again: it is not a file", input.string());
  }
  return {};
}

}  // namespace

void Recovery::check_ranks(const RunCommand& whole, int ranks) {
  if (!whole.resume) return;
  std::filesystem::path own = whole.output, other = name_for_rank(whole.output, 0);
  if (ranks > 1) own.swap(other);
  if (exists(journal_name(other)) && !exists(journal_name(own))) {
    throw ConfigurationError(
        fmt::format("--resume: this job was begun with another number of ranks, as {}", other.string()));
  }
}

Recovery::Recovery(const RunCommand& command, const std::string& detector_name, const Detector& detector,
                   const Sequence& sequence, const InputShare& share)
    : output_(command.output), partial_(partial_name(output_)), lock_(output_) {
  // A limit on file sizes, or a pipe that closes, is then a failed write like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  const std::string configuration = describe_configuration(detector_name, sequence);
  const std::string obstacle = why_not_resumable(command);
  if (obstacle.empty()) {
    journal_.emplace(
        output_, JobIdentity{.configuration = hash_of_setup(command, detector_name, detector, configuration),
                             .inputs = hash_of_inputs(command, detector),
                             .rank = share.index,
                             .ranks = share.count,
                             .dates = hash_of_dates(command)});
  }
  if (!command.resume) return;
  if (!journal_) throw ConfigurationError("--resume " + obstacle);
  if (!command.dump.empty() || !command.submission.empty() || !command.report.empty())
    throw ConfigurationError(
        "--resume does not go with --dump, --submission or --report, which would lack the earlier events");
  journal_->recall([&](uint64_t setup, const std::filesystem::path& output) {
    EventFiles events({output}, [](const std::string& /*fault*/) {});
    events.next();
    const std::string& stored = journal_->begun_with = events.runs().configuration;
    // Without lines every event is kept, whatever the parameters.
    if (stored.empty()) return sequence.lines.empty();
    return hash_of_setup(command, detector_name, detector, stored) == setup &&
           can_go_on(stored, configuration);
  });
  if (journal_->has_touched_inputs()) compare_inputs(command, detector, share, *journal_);
  first_ = journal_->last().position;
  if (is_finished()) {
    fmt::print(stderr, "sluice: {} is already finished{}\n", output_.string(),
               earlier_faults() > 0 ? fmt::format(", with {} faults in its input", earlier_faults()) : "");
  } else {
    fmt::print(stderr, "sluice: resuming {} from event {}\n", output_.string(), first_);
  }
}

Recovery::~Recovery() {
  std::error_code ignored;
  if (!aside_.empty()) rename(aside_, partial_, ignored);
}

void Recovery::set_aside() {
  std::error_code missing;
  if (first_ > 0 || is_written_directly(output_) || !is_regular_file(partial_, missing)) return;
  aside_ = hidden_name(".earlier.", output_);
  rename(partial_, aside_, missing);
}

void Recovery::drop_aside() {
  std::error_code ignored;
  if (!aside_.empty()) remove(aside_, ignored);
  aside_.clear();
}

RunSummary Recovery::guard(std::optional<KeptEvents>& kept, uint64_t geometry,
                           const std::function<RunSummary()>& work) {
  const auto keep_what_is_done = [&] {
    drop_aside();
    if (kept) kept->abandon();
    fmt::print(stderr, "sluice: the run failed after finishing {} events{}\n", done_,
               kept ? what_is_left() : "");
  };
  try {
    RunSummary summary = work();
    drop_aside();
    if (kept) kept->close(summary, geometry);
    return summary;
  } catch (const ConfigurationError&) {
    if (done_ > 0) keep_what_is_done();
    throw;
  } catch (...) {
    keep_what_is_done();
    throw;
  }
}

std::string Recovery::what_is_left() const {
  if (is_written_directly(output_)) return fmt::format("; what went to {} is incomplete", output_.string());
  const std::string partial = partial_.string();
  if (!journal_) return fmt::format("; {} holds what was written, and cannot be resumed", partial);
  const Checkpoint& last = journal_->last();
  return fmt::format("; {} holds the {} events kept before event {}, and --resume goes on from there",
                     partial, last.totals.accepted + last.totals.flagged, last.position);
}

}  // namespace sluice
