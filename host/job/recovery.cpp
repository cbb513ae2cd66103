// Runs once per job, so it is not optimised.
#include "host/job/recovery.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "host/io/mdf/event_files.h"
#include "host/job/placed_events.h"
#include "host/output/lhcb_reports.h"
#include "host/output/output_configuration.h"
#include "stream/error.h"
#include "stream/spelling.h"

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

// The journal's format fixes the places of these options, and what stands for one that is absent.
std::string simulation_text(SimulationOptions made) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {} {} {} ", made.seed, made.number("--pile-up").value_or(-1),
                  made.text("--velo") == "pixel", made.text("--system"), made.text("--sample"),
                  made.number("--points").value_or(-1), made.number("--field").value_or(-1e9),
                  made.text("--signal"), made.number("--signal-fraction").value_or(-1));
  for (const char* placed : {"--pile-up", "--velo", "--system", "--sample", "--points", "--field", "--signal",
                             "--signal-fraction"})
    if (placed != std::string_view("--velo") || made.text(placed) == "pixel" || made.text(placed) == "retina")
      made.given.erase(placed);
  for (const auto& [option, value] : made.given) text += fmt::format("{}={} ", option, value);
  return made.run ? fmt::format("{}--run={} ", text, *made.run) : text;
}

uint64_t hash_of_inputs(const JobOptions& options, const Detector& detector) {
  std::string text =
      fmt::format("{} {}", options.events.value_or(UINT64_MAX), simulation_text(options.simulation));
  for (const auto& [name, heading] : options.reading.columns) text += fmt::format("{}={} ", name, heading);
  for (const auto& generated : options.simulation.files()) text += sampled_fingerprint(generated);
  for (const auto& truth : options.reading.truth) text += sampled_fingerprint(truth);
  for (const auto& input : options.inputs) {
    text += sampled_fingerprint(input);
    for (const auto& beside : detector.files_beside(input)) text += sampled_fingerprint(beside);
  }
  return configuration_hash(text);
}

uint64_t hash_of_dates(const JobOptions& options) {
  std::string text;
  for (const auto& input : options.inputs) {
    struct stat status{};
    stat(input.c_str(), &status);
    text += fmt::format("{} {}.{} ", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return configuration_hash(text);
}

// Reads the events that the job has done. A finished job must have done them all.
void compare_inputs(const JobOptions& options, const Detector& detector, const InputShare& share,
                    const Journal& journal) {
  PlacedEvents source({ignore_damage, ignore_damage}, true);
  const auto files = detector.read(options.inputs, source.complaints());
  source.source = files.get();
  const uint64_t end = journal.is_finished() ? options.events.value_or(UINT64_MAX) : journal.last().position;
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

uint64_t hash_of_setup(const JobOptions& options, const OutputFormat& format, const std::string& name,
                       const Detector& detector, const std::string& configuration) {
  std::vector<std::filesystem::path> geometry = detector.geometry_files();
  if (geometry.empty() && is_regular_file(options.geometry)) geometry.push_back(options.geometry);
  if (geometry.empty() && is_directory(options.geometry)) {
    for (const auto& entry : std::filesystem::directory_iterator(options.geometry)) {
      if (entry.path().extension() == ".bin" || entry.path().filename() == name + ".json")
        geometry.push_back(entry);
    }
    std::ranges::sort(geometry);
  }
  // Some readers add truth banks only for --validate.
  std::string text =
      fmt::format("{} {} {} ", configuration, options.compress, options.validate || options.with_truth);
  if (options.key != 0 || options.tck != 0 || !options.routing.empty() || format.only)
    text += fmt::format("{} {} {} {} ", options.key, options.tck, fmt::join(options.routing, " "),
                        format.only.value_or(0).to_string());
  // The file may grow during a job, so what it says of each run is compared with the output instead.
  if (!options.conditions.empty()) text += "conditions ";
  for (const auto& file : geometry) text += sampled_fingerprint(file);
  return configuration_hash(text);
}

// Empty if the run can be resumed.
std::string why_not_resumable(const JobOptions& options, bool has_given_events) {
  if (has_given_events) return "needs input files or a simulation";
  if (options.output.empty() || is_written_directly(options.output))
    return "needs an --output that is a file";
  if (options.repeat > 0) return "does not go with --repeat";
  for (const auto& input : options.inputs.empty() ? options.simulation.files() : options.inputs) {
    std::error_code missing;
    if (is_other(status(input, missing)))
      return fmt::format("cannot read {} again: it is not a file", input.string());
  }
  return {};
}

}  // namespace

Recovery::Recovery(const JobOptions& options, const OutputFormat& format, bool has_given_events,
                   const std::string& detector_name, const Detector& detector, const Sequence& sequence,
                   const InputShare& share, JobLog& log)
    : log_(log),
      output_(options.output),
      partial_(partial_name(output_)),
      format_(format),
      codec_(codec_named(options.compress)),
      lock_(output_),
      has_conditions_(!options.conditions.empty()) {
  const std::string obstacle = why_not_resumable(options, has_given_events);
  const std::string configuration = obstacle.empty() ? describe_configuration(detector_name, sequence) : "";
  if (obstacle.empty()) {
    journal_.emplace(output_, JobIdentity{.configuration = hash_of_setup(options, format, detector_name,
                                                                         detector, configuration),
                                          .inputs = hash_of_inputs(options, detector),
                                          .rank = share.index,
                                          .ranks = share.count,
                                          .dates = hash_of_dates(options)});
  }
  if (!options.resume) return;
  if (!journal_) throw ConfigurationError("--resume " + obstacle);
  if (!options.dump.empty() || !options.submission.empty() || !options.report.empty())
    throw ConfigurationError(
        "--resume does not go with --dump, --submission or --report, which would lack the earlier events");
  journal_->recall([&](uint64_t setup, const std::filesystem::path& output) {
    EventFiles events({output}, ignore_damage);
    events.next();
    const std::string& stored = journal_->begun_with = events.runs().configuration;
    // Without lines every event is kept, whatever the parameters.
    if (stored.empty()) return sequence.lines.empty();
    return hash_of_setup(options, format, detector_name, detector, stored) == setup &&
           can_go_on(stored, configuration);
  });
  if (journal_->has_touched_inputs()) compare_inputs(options, detector, share, *journal_);
  first_ = journal_->last().position;
  if (is_finished()) {
    log_.note(fmt::format("{} is already finished{}", output_.string(),
                          earlier_faults() > 0
                              ? fmt::format(", with {} in its input", how_many(earlier_faults(), "fault"))
                              : ""));
  } else {
    log_.note(fmt::format("resuming {} from event {}", output_.string(), first_));
  }
}

void Recovery::for_recorded(const RecordVisitor& visit) const {
  if (first_ == 0 || !has_conditions_) return;
  std::error_code missing;
  const std::filesystem::path& file = !is_finished() && exists(partial_, missing) ? partial_ : output_;
  for (const std::filesystem::path& one : {file, run_file(output_)}) {
    if (!exists(one, missing) || (one != file && !is_finished())) continue;
    for (const auto& [run, recorded] : conditions_in(one)) visit(run, recorded->text, file);
  }
}

Recovery::~Recovery() {
  kept_.reset();  // which removes its own partial file
  std::error_code ignored;
  if (!aside_.empty()) rename(aside_, partial_, ignored);
}

void Recovery::open_output(const std::string& detector_name, const Sequence& sequence) {
  if (output_.empty() || is_finished()) return;
  std::error_code missing;
  if (first_ == 0 && !is_written_directly(output_) && is_regular_file(partial_, missing)) {
    aside_ = hidden_name(".earlier.", output_);
    rename(partial_, aside_, missing);
  }
  kept_.emplace(output_, detector_name, sequence, codec_, journal_ ? &*journal_ : nullptr, format_);
  if (format_.is_for_lhcb && !sequence.lines.empty() && !is_written_directly(output_))
    names_.emplace(names_file(output_)).write(table_of_names(sequence));
}

void Recovery::event(const EventResult& result) {
  if (kept_) kept_->event(result);
  if (done_++ == 0) drop_aside();
}

void Recovery::batch(const BatchResults& results, double progress) {
  if (kept_) kept_->batch(results, progress);
}

void Recovery::pause() {
  if (kept_) kept_->pause();
}

void Recovery::drop_aside() {
  std::error_code ignored;
  if (!aside_.empty()) remove(aside_, ignored);
  aside_.clear();
}

RunSummary Recovery::guard(const Detector& detector, const std::function<RunSummary()>& work) {
  const auto keep_what_is_done = [&] {
    drop_aside();
    if (kept_) kept_->abandon();
    log_.note(fmt::format("the run failed after finishing {}{}", how_many(done_, "event"),
                          kept_ ? what_is_left() : ""));
  };
  try {
    RunSummary summary = work();
    drop_aside();
    if (kept_ && (may_replace_older(ending_of(summary)) || first_ > 0 || !exists(output_))) {
      std::error_code missing;
      if (names_) names_->close();
      if (!names_) remove(names_file(output_), missing);
    }
    if (kept_) kept_->close(summary, detector.geometry_fingerprint());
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
