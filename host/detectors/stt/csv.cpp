#include "host/detectors/stt/csv.h"

#include <array>
#include <utility>

#include "host/detectors/stt/banks.h"
#include "host/detectors/stt/columns.h"
#include "host/detectors/stt/geometry.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/simulation_bank.h"
#include "host/io/muted.h"
#include "stream/error.h"

namespace sluice {

StrawCsv::StrawCsv(std::vector<std::filesystem::path> paths, std::shared_ptr<const Straws> straws,
                   bool with_truth, Tell on_damage, const TextOptions& options)
    : paths_(std::move(paths)),
      straws_(std::move(straws)),
      fingerprint_(fingerprint(*straws_)),
      with_truth_(with_truth),
      on_damage_(std::move(on_damage)),
      on_warning_(options.warning),
      table_(options) {}

std::optional<RawEvent> StrawCsv::next() {
  while (events_.empty()) {
    if (files_read_ == paths_.size()) return std::nullopt;
    read_file(paths_[files_read_++]);
  }
  ++position_;
  const uint64_t number = fills_gaps_ ? number_++ : events_.begin()->first;
  const bool is_gap = std::cmp_less(number, events_.begin()->first);
  RawEvent event = is_gap ? pack({}) : pack(events_.extract(events_.begin()).mapped());
  event.number = number;
  return event;
}

bool StrawCsv::skip() {
  const Muted muted(on_damage_), unwarned(on_warning_);
  return next().has_value();
}

double StrawCsv::progress() const {
  const double end = paths_.progress(files_read_, 0);
  if (events_.empty()) return end;
  const double left = static_cast<double>(events_.size()) / static_cast<double>(events_in_file_);
  return end - left * (end - paths_.progress(files_read_ - 1, 0));
}

// A fault before the first row makes the whole file one damaged event.
void StrawCsv::read_file(const std::filesystem::path& file) {
  static constexpr auto known =
      std::to_array<std::string_view>({"event", "event_id", "tube_id", "isochrone", "track_id"});
  table_.open(file, known);
  std::string fault;
  if (table_.at_end() && !table_.fault().empty()) {
    fault = fmt::format("{}: {}", file.string(), table_.fault());
  } else if (table_.has_header() || !table_.at_end()) {
    try {
      find_columns(file);
    } catch (const MalformedLine& error) {
      fault = table_.located_in_header(error.what());
    }
  }
  if (!fault.empty()) events_[0] = {{}, {}, fault, true};
  choose_numbering(file, fault.empty() ? read_rows() : 0);
}

void StrawCsv::find_columns(const std::filesystem::path& file) {
  if (!table_.has_header()) table_.assume_header({"event", "tube_id", "isochrone"});
  columns_ = {.event = table_.find_or_rule_out("event"),
              .run = table_.find({"run"}),
              .track = with_truth_ ? table_.find({"track_id"}) : std::nullopt,
              .tube = table_.require({"tube_id"}),
              .isochrone = table_.in_unit("cm", table_.require({"isochrone"}))};
  if (with_truth_ && !columns_.track)
    throw ConfigurationError(file.string() + ": it has no column track_id, which --validate needs");
}

// Returns how many there are. A row without an event number damages the events of the rows on either side.
uint64_t StrawCsv::read_rows() {
  Event* event = nullptr;
  const auto damage = [&](std::string_view cause) {
    if (event == nullptr) event = &events_[0];
    if (!std::exchange(event->is_damaged, true)) event->fault = table_.located(cause);
  };
  uint64_t rows = 0;
  for (bool after_stray_row = false; !table_.at_end(); table_.advance(), ++rows) {
    try {
      const bool in_doubt = std::exchange(after_stray_row, true);
      event = &events_[columns_.event ? table_.integer(*columns_.event, 0, INT64_MAX) : 0];
      after_stray_row = false;
      if (in_doubt) damage("the row before has no event number, and may be of this event");
      if (!event->is_damaged) add_row(*event);
    } catch (const MalformedLine& error) {
      damage(error.what());
    } catch (const std::bad_alloc&) {
      events_.clear();
      throw std::runtime_error(
          table_.located("out of memory; a file of straw hits is held whole, so split it"));
    }
  }
  if (!table_.fault().empty()) {
    // It may explain the last row's fault, so it takes its place.
    if (event != nullptr) event->is_damaged = false;
    damage(table_.fault());
  }
  // The file is held whole, so none of its events has been used yet.
  for (auto& [number, held] : events_) {
    event = &held;
    if (table_.gave_corrupt_lines()) damage(table_.fault());
  }
  return rows;
}

void StrawCsv::add_row(Event& event) {
  table_.expect_whole_row();
  if (event.hits.size() == stt::max_records)
    throw MalformedLine(fmt::format("the event has more than {} rows", stt::max_records));
  if (columns_.run) {
    const std::string_view run = table_.field(*columns_.run);
    if (!event.hits.empty() && run != event.run)
      throw MalformedLine("another run has this event number too; give each run a file of its own");
    event.run = run;
  }
  const int tube = stt::known_tube_in(table_, columns_.tube, *straws_);
  const float most = 2 * straws_->tube_radius;
  const float radius = stt::mm_per_cm * table_.real(columns_.isochrone, 0, most / stt::mm_per_cm);
  event.hits.push_back({tube, std::min(radius, most)});
  if (!columns_.track || !event.fault.empty()) return;
  try {
    event.labels.push_back(
        std::max(static_cast<int32_t>(table_.integer(*columns_.track, INT32_MIN, INT32_MAX)), -1));
  } catch (const MalformedLine& error) {
    event.fault = table_.located(error.what());
  }
}

void StrawCsv::choose_numbering(const std::filesystem::path& file, uint64_t rows) {
  events_in_file_ = events_.size();
  if (events_.empty()) return;
  const uint64_t first = events_.begin()->first, last = events_.rbegin()->first;
  // A file may go on where the one before ended.
  number_ = first >= position_ ? position_ : 0;
  fills_gaps_ = last - number_ + 1 - events_.size() <= std::max(max_empty_events, rows);
  if (fills_gaps_) return;
  on_warning_(
      fmt::format("{}: too many event numbers up to {} have no rows, so its events are renumbered from {}",
                  file.string(), last, position_));
}

RawEvent StrawCsv::pack(const Event& event) {
  if (!event.fault.empty()) on_damage_(event.fault);
  if (event.is_damaged) return {.banks = {}, .damage = Damage::framing};
  banks_.clear();
  // So that the event, once written as MDF, names its geometry.
  append_bank(banks_, simulation_bank(fingerprint_));
  append_bank_array(banks_, stt::isochrone_bank, stt::bank_version, event.hits, stt::isochrones_per_bank);
  if (columns_.track) append_bank_array(banks_, stt::label_bank, stt::bank_version, event.labels);
  return {banks_};
}

}  // namespace sluice
