#include "host/monitoring/alarms.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "stream/run_conditions.h"

namespace sluice {
namespace {

// Twice the logarithm of the likelihood ratio for two samples to have shares of their own.
double disagreement(double count, double events, double other_count, double other_events) {
  const auto likelihood = [](double k, double n) {
    return (k > 0 ? k * std::log(k / n) : 0) + (k < n ? (n - k) * std::log(1 - k / n) : 0);
  };
  return 2 * (likelihood(count, events) + likelihood(other_count, other_events) -
              likelihood(count + other_count, events + other_events));
}

}  // namespace

std::vector<std::pair<const Stage*, std::array<Mean, 2>>> beam_measurements(const Sequence& sequence) {
  std::vector<std::pair<const Stage*, std::array<Mean, 2>>> all;
  for (const Stage& stage : sequence.stages) {
    const auto x = std::ranges::find(stage.means, "beam_x", &Stage::MeanPort::name),
               y = std::ranges::find(stage.means, "beam_y", &Stage::MeanPort::name);
    if (x != stage.means.end() && y != stage.means.end()) all.push_back({&stage, {x->slots, y->slots}});
  }
  return all;
}

int missing_bin(Flag flag, const SourceBins& numbering) {
  const bool is_gap = flag.cause == Cause::missing_bank || flag.cause == Cause::missing_card ||
                      flag.cause == Cause::readout_error;
  if (!is_gap || flag.detail == Flag::every_source ||
      std::ranges::count(numbering.part->bank_types, flag.bank_type) == 0)
    return -1;
  const uint16_t bits = numbering.part->source_bits;
  const auto found = std::ranges::find(numbering.sources,
                                       static_cast<int>(bits != 0 ? flag.source() & bits : flag.source()));
  return found != numbering.sources.end() ? numbering.bins[found - numbering.sources.begin()] : -1;
}

Alarms::Alarms(const Engine& engine, const Adjustable& adjustable, const Reference& reference,
               std::function<void(const std::string&)> tell)
    : sequence_(engine.sequence()),
      reference_(reference),
      board_(std::move(tell)),
      judges_(source_judges(sequence_, adjustable, reference)),
      bins_(sequence_.bin_count),
      missing_(sequence_.bin_count),
      is_masked_(sequence_.bin_count) {
  for (const auto& [stage, means] : beam_measurements(sequence_)) beams_.push_back({stage, means});
  for (size_t l = 0; l < sequence_.lines.size(); ++l) {
    const auto found = reference.lines.find(sequence_.lines[l].name);
    if (found == reference.lines.end()) continue;
    // The count before the prescale is the sharper one, unless the prescale itself differs.
    const bool is_after =
        found->second.prescale >= 0 && found->second.prescale != sequence_.lines[l].prescale;
    lines_.push_back({l, is_after, is_after ? found->second.passed : found->second.fired});
  }
  const auto is_shared = [&](const Stage& stage) { return reference.hits.contains(stage.name); };
  if (reference.events > 0 && lines_.empty() && std::ranges::none_of(sequence_.stages, is_shared))
    throw ConfigurationError("--reference: it has none of this sequence's decoders or lines");
}

void Alarms::event(const EventResult& result) {
  ++events_;
  position_ = result.position;
  const Flag flag = result.flag;
  decoded_ += !flag || flag.launch != 0 ? 1 : 0;
  if (flag.cause == Cause::missing_bank && flag.detail == Flag::every_source) ++without_type_[flag.bank_type];
  for (size_t j = 0; flag && j < judges_.size(); ++j) {
    if (const int bin = missing_bin(flag, judges_[j].sources); bin >= 0) ++missing_[bin];
  }
  const RunConditions& conditions = *result.raw.conditions;
  for (Beam& beam : beams_) {
    const std::array at{result.measured(beam.means[0]), result.measured(beam.means[1])};
    if (!at[0] || !at[1]) continue;
    ++beam.events;
    for (size_t axis = 0; axis < 2; ++axis) {
      const double own = at[axis].value_or(0), off = own - conditions.detector.beam[axis];
      beam.at[axis] += own, beam.off[axis] += off, beam.off2[axis] += off * off;
    }
  }
  for (LineRate& rate : lines_) {
    // A prescale that the conditions set is meant.
    if (rate.is_after_prescale && conditions.prescales[rate.line] != sequence_.lines[rate.line].prescale)
      continue;
    ++rate.events;
    rate.count +=
        (rate.is_after_prescale ? result.decision.passed : result.decision.fired)[rate.line] ? 1 : 0;
  }
}

void Alarms::batch(const BatchResults& results, double /*progress*/) {
  for (const SourceJudge& judge : judges_) {
    for (const int bin : judge.sources.bins) bins_[bin] += results.bins[bin];
  }
  for (const int bin : results.conditions->masked_bins) is_masked_[bin] = true;
  last_position_.store(position_, std::memory_order_relaxed);
  if (events_ >= window) judge();
}

void Alarms::finish() {
  if (events_ >= window / 10) judge();
  board_.catch_up(true);
}

void Alarms::judge() {
  for (size_t j = 0; j < judges_.size(); ++j) judge_sources(j);
  for (size_t b = 0; b < beams_.size(); ++b) judge_beam(beams_[b], static_cast<int>(b));
  for (LineRate& rate : lines_) judge_line(rate);
  board_.catch_up(false);
  events_ = decoded_ = 0;
  std::ranges::fill(bins_, 0);
  std::ranges::fill(missing_, 0);
  is_masked_.assign(is_masked_.size(), false);
  without_type_ = {};
}

void Alarms::judge_sources(size_t number) {
  using Health = SourceJudge::Health;
  SourceJudge& judge = judges_[number];
  const SourceBins& own = judge.sources;
  const std::string& part = own.part->name;
  // Of a part's numberings, the one with hits counts, or else the one that had any, or else the first with
  // this source.
  const auto other_has = [&](auto has) {
    return std::ranges::any_of(judges_, [&](const SourceJudge& other) {
      return &other != &judge && other.sources.histogram == own.histogram && has(other);
    });
  };
  const bool has_hits = own.has_hits(bins_);
  if (!has_hits && other_has([&](const SourceJudge& other) {
        return other.sources.has_hits(bins_) || (other.knows_any() && !judge.knows_any());
      }))
    return;

  uint64_t without_any = 0;
  for (const uint8_t type : own.part->bank_types) without_any += without_type_[type];
  const int whole = own.histogram->place.first;
  if (2 * without_any > events_) {
    board_.raise(
        AlarmBoard::quiet_source, whole, part,
        fmt::format("{} is quiet: none of its banks came in {} of {} events", part, without_any, events_),
        position_);
  } else {
    board_.clear(AlarmBoard::quiet_source, whole);
  }

  const bool has_enough = 10 * decoded_ >= events_;
  const auto verdicts = has_enough ? judge.judge(bins_, is_masked_, static_cast<double>(decoded_))
                                   : std::span<const SourceJudge::Verdict>();
  for (size_t s = 0; s < own.sources.size(); ++s) {
    const int bin = own.bins[s], source = own.sources[s];
    const int64_t key = whole + int64_t{source + 1} * sequence_.bin_count;  // the same in each numbering
    const auto raise = [&](AlarmBoard::Kind kind, const std::string& why) {
      const std::string subject = fmt::format("{} source {}", part, source);
      board_.raise(
          kind, key, subject,
          fmt::format("{} is {}: {}", subject, kind == AlarmBoard::hot_source ? "hot" : "quiet", why),
          position_);
    };
    if (2 * missing_[bin] > events_) {
      raise(
          AlarmBoard::quiet_source,
          fmt::format("its data were missing in {} of {} events, which are flagged", missing_[bin], events_));
    } else if (has_enough && verdicts[s].health != Health::unknown) {
      const auto& [health, hits, expected] = verdicts[s];
      if (health != Health::quiet) board_.clear(AlarmBoard::quiet_source, key);
      if (health != Health::hot) board_.clear(AlarmBoard::hot_source, key);
      if (health == Health::sound) continue;
      raise(health == Health::hot ? AlarmBoard::hot_source : AlarmBoard::quiet_source,
            fmt::format(
                "{:.0f} hits in {} events, {}", hits, decoded_,
                expected > 0 ? fmt::format("where {:.0f} are usual", expected) : "unlike the other sources"));
    }
  }
}

void Alarms::judge_beam(Beam& beam, int number) {
  // From about this far on, tracks from the beam start to seem displaced.
  constexpr double tolerance = 0.05, least_events = 100;
  const double n = beam.events;
  if (n < least_events) return;
  const double distance = std::hypot(beam.off[0], beam.off[1]) / n;
  const double error = std::sqrt(std::max((beam.off2[0] + beam.off2[1]) / n - distance * distance, 0.) / n);
  if (distance > tolerance + 4 * error) {
    board_.raise(AlarmBoard::beam, number, beam.stage->name,
                 fmt::format("the beam has moved: {} finds it at x = {:.3f}, y = {:.3f} mm, {:.3f} mm from "
                             "where the conditions put it",
                             beam.stage->name, beam.at[0] / n, beam.at[1] / n, distance),
                 position_);
  } else if (distance < tolerance) {
    board_.clear(AlarmBoard::beam, number);
  }
  beam = {beam.stage, beam.means};
}

// A rare line's windows add up until they tell.
void Alarms::judge_line(LineRate& rate) {
  constexpr double six_sigma = 36, tolerance = 1.3, telling_count = 400;
  const double usual = rate.in_reference / reference_.events;
  const auto has_left = [&](double count, double events) {
    return events > 0 && (count > tolerance * usual * events || tolerance * count < usual * events) &&
           disagreement(count, events, rate.in_reference, reference_.events) > six_sigma;
  };
  const bool is_sudden = has_left(rate.count, rate.events);
  const double count = rate.open_count = rate.count + (is_sudden ? 0 : rate.open_count);
  const double events = rate.open_events = rate.events + (is_sudden ? 0 : rate.open_events);
  rate.count = rate.events = 0;
  const auto number = static_cast<int>(rate.line);
  if (has_left(count, events)) {
    const std::string& name = sequence_.lines[rate.line].name;
    board_.raise(
        AlarmBoard::line_rate, number, name,
        fmt::format("the rate of line {} has left its reference: it {} in {:.0f} of {:.0f} events, where "
                    "{:.1f} are usual",
                    name, rate.is_after_prescale ? "passed" : "fired", count, events, usual * events),
        position_);
    rate.raised_share = count / events;
  } else {
    // It is over once the counts rule out the rate that raised it.
    if (events > 0 && std::abs(count - rate.raised_share * events) >
                          4 * std::sqrt(std::max(count, rate.raised_share * events)))
      board_.clear(AlarmBoard::line_rate, number);
    if (usual * events < telling_count) return;
    board_.clear(AlarmBoard::line_rate, number);
  }
  rate.open_count = rate.open_events = 0;
}

void Alarms::watch_input(uint64_t waits, double most_seconds) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(last_waits_, waits) != waits || waits % 2 == 0) {
    last_change_ = now;
    board_.clear(AlarmBoard::stalled_input, 0);
  } else if (const double seconds = std::chrono::duration<double>(now - last_change_).count();
             seconds >= most_seconds) {
    board_.raise(AlarmBoard::stalled_input, 0, "input",
                 fmt::format("the input has stalled: no event has come for {:.1f} s", seconds),
                 last_position_);
  }
  board_.catch_up(false);
}

}  // namespace sluice
