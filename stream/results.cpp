#include "stream/results.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "stream/packet.h"
#include "stream/run_conditions.h"

namespace sluice {

EventResult::EventResult(const MemoryPlan& plan, const Batch& batch, int index)
    : position(batch.events[index].position),
      raw(batch.events[index].raw),
      flag(batch.events[index].flag),
      bytes(batch.events[index].weight.bytes),
      weight(batch.events[index].weight),
      plan_(plan),
      results_(batch.results),
      row_(index - batch.results.begin) {
  if (!flag) flag = Flag::from(results_.state.flag(row_));
  decision.is_busy = !flag && flag.launch != 0;
  hash = flag ? flag.word() : results_.state.hash(row_);
}

std::vector<std::string> step_names(const Sequence& sequence) {
  std::vector<std::string> names{"copy in"};
  for (const Stage& stage : sequence.stages) names.push_back(stage.name);
  names.emplace_back("copy out");
  return names;
}

Accountant::Accountant(const Sequence& sequence, const MemoryPlan& plan, std::vector<Sink*> sinks,
                       size_t replayed_events, bool decides)
    : sequence_(sequence),
      plan_(plan),
      sinks_(std::move(sinks)),
      first_hashes_(replayed_events),
      decides_(decides) {
  assembled_.reserve(max_event_bytes);
  summary.totals.resize(sequence.slots.size());
  summary.step_seconds.resize(sequence.stages.size() + 2);
  summary.lines = LineCounts(sequence.lines.size());
  summary.by_run = RunCounts(sequence.lines.size());
  summary.by_run.runs.reserve(RunCounts::most_runs);
  summary.by_run.lines.reserve(RunCounts::most_runs * sequence.lines.size());
  summary.bins.resize(sequence.bin_count);
  for (const HistogramInfo& info : sequence.histograms) {
    if (info.kind == HistogramInfo::Kind::rows || info.kind == HistogramInfo::Kind::mean)
      per_event_.push_back(&info);
  }
}

// These numbers come back with the batch anyway, and only here is it known that the event stayed sound.
void Accountant::enter_per_event(const EventResult& result, std::span<int> bins) const {
  if (result.flag || result.decision.is_busy || !decides_) return;
  for (const HistogramInfo* info : per_event_) {
    const std::optional<float> value = info->kind == HistogramInfo::Kind::rows
                                           ? static_cast<float>(result.size(info->slot))
                                           : result.measured({{info->slot}, {info->column}});
    if (value) ++bins[info->place.bin_of(*value)];
  }
}

void Accountant::decide(EventResult& result) const {
  Decision& decision = result.decision;
  for (size_t l = 0; l < sequence_.lines.size(); ++l) {
    const Line& line = sequence_.lines[l];
    decision.fired[l] = line.fires == Fires::with_candidates
                            ? result.size(line.candidates) > 0
                            : (line.fires == Fires::if_flagged) == static_cast<bool>(result.flag);
    decision.passed[l] = decision.fired[l] && passes_prescale(line, result.raw.conditions->prescales[l],
                                                              result.raw.run, result.number());
    if (decision.passed[l]) result.hash += XXH3_64bits(&l, sizeof l);
  }
  decision.is_kept = result.flag || decision.passed.any() || (sequence_.lines.empty() && !decision.is_busy);
}

void Accountant::add_first_pass(const EventResult& result, const BatchState& state, int row) {
  summary.digest += XXH3_64bits_withSeed(&result.hash, sizeof result.hash, result.position);
  if (!first_hashes_.empty()) first_hashes_[result.position] = result.hash;
  for (int slot = 0; !result.flag && slot < static_cast<int>(sequence_.slots.size()); ++slot) {
    const bool is_counter = sequence_.slots[slot].kind == Slot::Kind::counter;
    summary.totals[slot] += is_counter ? state.counter(row, slot) : result.size(slot);
  }
  if (result.raw.suspects > 0) {
    summary.suspect += result.raw.suspects;
    summary.suspect_runs.push_back({result.position - result.raw.suspects, result.position - 1});
  }
  summary.lines.add(result.decision, result.weight);
  summary.by_run.add(result.raw.run, static_cast<bool>(result.flag), result.decision, result.weight,
                     result.raw.conditions->prescales);
  for (Sink* sink : sinks_) sink->event(result);
}

void Accountant::pause() const {
  for (Sink* sink : sinks_) sink->pause();
}

void Accountant::add(const Batch& batch, double progress) {
  const BatchResults& results = batch.results;
  for (int index = results.begin; index < results.end; ++index) {
    EventResult result(plan_, batch, index);
    if (decides_) decide(result);
    if (Packet* packet = result.raw.packet; packet != nullptr && result.decision.is_kept) {
      assembled_.clear();
      packet->assemble(result.raw.place, packet->all, assembled_);
      result.raw.banks = assembled_;
    }
    enter_per_event(result, results.bins);
    ++summary.read;
    ++(result.flag ? summary.flagged : (result.decision.is_kept ? summary.accepted : summary.rejected));
    if (result.flag) ++summary.flagged_by_cause[static_cast<int>(result.flag.cause)];
    if (!batch.events[index].repetition) {
      add_first_pass(result, results.state, index - results.begin);
    } else if (result.hash != first_hashes_[result.position]) {
      throw std::runtime_error(fmt::format(
          "event {} gave another result when repeated: a kernel has a race or reads unwritten memory",
          result.position));
    }
  }
  std::ranges::transform(summary.step_seconds, results.seconds, summary.step_seconds.begin(), std::plus());
#pragma omp simd
  for (size_t bin = 0; bin < results.bins.size(); ++bin) summary.bins[bin] += results.bins[bin];
  summary.batches += results.end == batch.size() ? 1 : 0;
  summary.overflows += results.overflows;
  summary.peak_bytes_in_use = std::max(summary.peak_bytes_in_use, results.bytes_in_use);
  for (Sink* sink : sinks_) sink->batch(results, progress);
}

}  // namespace sluice
