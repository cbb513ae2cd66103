#include "host/conditions/schedule.h"

#include <nlohmann/json.hpp>

#include "host/io/mdf/event_files.h"
#include "host/io/mdf/simulation_bank.h"
#include "host/job/numbered_events.h"

namespace sluice {

Schedule::Schedule(std::optional<ConditionsFile> file, const JobOptions& options, const JobContext& context,
                   const DetectorType& type, const Detector& detector, const Engine& engine,
                   const SequenceFile& sequence, JobLog& log)
    : options_(options),
      context_(context),
      type_(type),
      detector_(detector),
      sequence_(engine.sequence()),
      log_(log),
      geometries_(type, detector, options.geometry),
      compiler_(engine, sequence),
      file_(std::move(file)) {
  if (file_) begun_.reserve(RunCounts::most_runs);
}

bool Schedule::is_assigned(const std::string& key) const {
  return std::ranges::any_of(options_.setup.assignments,
                             [&](const std::string& one) { return one.starts_with(key + "="); });
}

// Whichever of the two won, the same command would decide otherwise on the job's output.
std::vector<CompiledConditions> Schedule::compile(const ConditionsFile& file, Geometries& geometries) {
  return compiler_.compile(file, geometries, [&](const std::string& key) {
    if (!is_assigned(key)) return true;
    throw ConfigurationError(fmt::format(
        "{}: {} is given here and by --set; move that value to the first entry", file.path().string(), key));
  });
}

// The engine refers to the first entries for as long as it runs.
void Schedule::load() {
  if (file_ && entries_.empty()) entries_ = first_entries_ = compile(*file_, geometries_);
}

std::vector<const RunConditions*> Schedule::entries() {
  load();
  std::vector<const RunConditions*> all(first_entries_.size());
  std::ranges::transform(first_entries_, all.begin(),
                         [](const CompiledConditions& entry) { return entry.conditions.get(); });
  return all;
}

void Schedule::check_start(const std::filesystem::path& input) const {
  std::error_code missing;
  const bool is_text = (type_.reads_csv || type_.reads_truth_files) && !are_all_mdf({input}, "text");
  // A pipe cannot be read twice.
  if (!file_ || is_text || !is_regular_file(input, missing)) return;
  EventFiles events({input}, ignore_damage);
  const std::optional<RawEvent> first = events.next();
  if (first && first->damage == Damage::none && run_of(*first) < file_->first_run())
    throw ConfigurationError(
        fmt::format("{}, in {}", file_->why_not_covered(run_of(*first)), input.string()));
}

void Schedule::check_recorded(uint32_t run, const std::string& text, const std::filesystem::path& output) {
  if (!file_) return;
  // The geometry's folder may have moved, and its fingerprint stands for it.
  const auto without_folder = [](const std::string& record) {
    nlohmann::json json = nlohmann::json::parse(record, nullptr, false);
    if (json.is_object()) json.erase("geometry");
    return json;
  };
  const CompiledConditions* now = of_run(run);
  if (now != nullptr &&
      without_folder(fmt::to_string(fmt::join(now->conditions->record, ""))) == without_folder(text))
    return;
  throw ConfigurationError(
      fmt::format("--resume: {} has other conditions for run {} than {} gives; `sluice inspect` shows them",
                  output.string(), run, file_->path().string()));
}

std::shared_ptr<const Detector> Schedule::simulated(std::optional<uint32_t>& run) {
  if (!file_) return {std::shared_ptr<void>(), &detector_};
  run = run.value_or(file_->first_run());
  return file_->detector_for(*run, geometries_);
}

void Schedule::reload_if_asked() {
  if (context_.reload == nullptr || !has_started_) return;
  const std::scoped_lock reloading(reloading_);
  if (!file_ || !context_.reload->exchange(false)) return;
  try {
    std::error_code missing;
    if (is_other(status(file_->path(), missing)))
      throw ConfigurationError(file_->path().string() + ": it is no file, so it cannot be read again");
    const ConditionsFile file(file_->path());
    // The geometries' files may have changed too.
    Geometries geometries(type_, detector_, options_.geometry);
    std::vector<CompiledConditions> entries = compile(file, geometries);
    const std::scoped_lock lock(mutex_);
    file_.emplace(file);
    entries_ = std::move(entries);
    log_.announce(Message::Kind::note,
                  fmt::format("read {} again; it applies from the next new run", file.path().string()));
  } catch (const std::exception& error) {
    log_.announce(Message::Kind::warning, fmt::format("{}; the old conditions stay in force", error.what()));
  }
}

const CompiledConditions* Schedule::of_run(uint32_t run) {
  const auto place = std::ranges::lower_bound(begun_, run, {}, &CompiledConditions::from);
  if (place != begun_.end() && place->from == run) return &*place;
  reload_if_asked();
  const std::scoped_lock lock(mutex_);
  load();
  const auto after = std::ranges::upper_bound(entries_, run, {}, &CompiledConditions::from);
  if (after == entries_.begin()) return nullptr;
  return has_started_ ? &*begun_.insert(place, {run, after[-1].geometry, after[-1].conditions}) : &after[-1];
}

// Another sequence than the one that wrote the input may lack it, and --set comes first.
bool Schedule::has_setting(const std::string& key) const {
  if (is_assigned(key)) return false;
  return std::ranges::any_of(sequence_.stages, [&](const Stage& stage) {
    const auto is_named = [&](const ParameterInfo& parameter) {
      return stage.name + "." + parameter.name == key;
    };
    return std::ranges::any_of(stage.parameters, is_named) ||
           (stage.fires && stage.name + ".prescale" == key);
  });
}

const CompiledConditions* Schedule::of_record(const RecordedConditions& recorded, uint32_t run) {
  auto found = recorded_.find(recorded.hash);
  if (found == recorded_.end()) {
    CompiledConditions made{};
    try {
      made = compiler_
                 .compile(ConditionsFile::recorded(recorded.text, run), geometries_,
                          [&](const std::string& key) { return has_setting(key); })
                 .front();
    } catch (const ConfigurationError& error) {
      if (!has_assigned_) throw;
      log_.complaints.damage(error.what());
    }
    if (recorded_.empty())
      log_.note("the input holds the conditions of its runs, which apply unless --conditions gives others");
    found = recorded_.emplace(recorded.hash, made).first;
  }
  return found->second.conditions ? &found->second : nullptr;
}

const CompiledConditions* Schedule::find(const RawEvent& event, uint32_t run) {
  return options_.conditions.empty() ? of_record(*event.recorded, run) : of_run(run);
}

std::optional<ExpectedGeometry> Schedule::geometry_of(const RawEvent& event) {
  if (options_.conditions.empty() && (event.recorded == nullptr || options_.setup.engine.surveys))
    return std::nullopt;
  // Without conditions the event is flagged anyway, so any geometry will do.
  const CompiledConditions* found = find(event, run_of(event));
  return found != nullptr
             ? found->geometry
             : ExpectedGeometry{simulated_geometry(banks_with(event, bank::simulation)).value_or(0), false};
}

void Schedule::assign(RawEvent& event) {
  const bool has_any =
      !options_.conditions.empty() || (event.recorded != nullptr && !options_.setup.engine.surveys);
  const CompiledConditions* found = has_any ? find(event, event.run) : nullptr;
  event.conditions = found != nullptr ? found->conditions.get() : nullptr;
  event.lacks_conditions = has_any && found == nullptr;
  // The run of a damaged event may be wrong.
  if (event.damage != Damage::none) return;
  if (event.lacks_conditions && !options_.conditions.empty() &&
      std::exchange(last_uncovered_, event.run) != event.run) {
    const std::scoped_lock lock(mutex_);
    if (!has_assigned_) throw ConfigurationError(file_->why_not_covered(event.run));
    log_.complaints.damage(file_->why_not_covered(event.run) + "; its events are flagged");
  }
  has_assigned_ = true;
}

}  // namespace sluice
