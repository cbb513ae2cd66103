// Runs once per job, so it is not optimised.
#include "host/job/shared_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/io/output_names.h"
#include "host/job/kept_files.h"
#include "stream/json_file.h"

namespace sluice {
namespace {

// Every count that adds up over ranks.
std::vector<uint64_t*> summed_counts(RunSummary& summary) {
  LineCounts& lines = summary.lines;
  std::vector<uint64_t*> counts{&summary.read,
                                &summary.accepted,
                                &summary.rejected,
                                &summary.flagged,
                                &summary.digest,
                                &summary.batches,
                                &summary.overflows,
                                &lines.events,
                                &lines.busy,
                                &lines.kept,
                                &lines.read_bytes,
                                &lines.background.kept_bytes,
                                &lines.background.events,
                                &lines.background.kept};
  for (uint64_t& count : summary.flagged_by_cause) counts.push_back(&count);
  counts.insert(counts.end(), {&summary.input_faults, &summary.skipped_bytes, &summary.suspect});
  for (auto* list :
       {&summary.readout.error_banks, &summary.totals, &summary.bins, &lines.fired, &lines.alone,
        &lines.background.bytes, &lines.background.fired, &lines.background.passed, &lines.together}) {
    for (uint64_t& count : *list) counts.push_back(&count);
  }
  return counts;
}

// Calls `add` on rank 0 with each other rank's values.
template <class T, class Add>
void with_other_ranks(const Ranks& ranks, std::vector<T> values, Add add) {
  const auto all = ranks.gather({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  for (size_t rank = 1; ranks.index() == 0 && rank < all.size(); ++rank) {
    if (all[rank].size() != all[0].size())
      throw ConfigurationError(fmt::format("rank {} ran another sequence than rank 0", rank));
    std::memcpy(values.data(), all[rank].data(), all[rank].size());
    add(values);
  }
}

// On rank 0, the rows of all other ranks, however many each has.
template <class T>
std::vector<T> rows_of_others(const Ranks& ranks, const std::vector<T>& own) {
  const auto all = ranks.gather({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(T)});
  std::vector<T> rows;
  for (size_t rank = 1; ranks.index() == 0 && rank < all.size(); ++rank) {
    for (size_t at = 0; at < all[rank].size(); at += sizeof(T))
      std::memcpy(&rows.emplace_back(), &all[rank][at], sizeof(T));
  }
  return rows;
}

void merge_runs(const Ranks& ranks, RunCounts& counts) {
  using Run = RunCounts::Run;
  using OfLine = RunCounts::OfLine;
  const std::vector<Run> runs = rows_of_others(ranks, counts.runs);
  const std::vector<OfLine> lines = rows_of_others(ranks, counts.lines);
  for (size_t r = 0; r < runs.size(); ++r) {
    const size_t row = counts.row_of(runs[r].number);
    if (row == RunCounts::most_runs) continue;
    for (const auto count :
         {&Run::read, &Run::accepted, &Run::flagged, &Run::background, &Run::background_kept})
      counts.runs[row].*count += runs[r].*count;
    for (size_t l = 0; l < counts.width; ++l) {
      OfLine& sum = counts.lines[row * counts.width + l];
      const OfLine& other = lines[r * counts.width + l];
      for (const auto count :
           {&OfLine::fired, &OfLine::passed, &OfLine::background_fired, &OfLine::background_passed})
        sum.*count += other.*count;
      sum.prescale = other.prescale;
    }
  }
}

std::filesystem::path name_for_rank(const std::filesystem::path& output, int rank) {
  return name_with(output, std::to_string(rank));
}

// Outputs have other names with one rank than with several, so the job would be done twice.
void refuse_other_ranks(const std::filesystem::path& output, int ranks) {
  std::filesystem::path own = output, other = name_for_rank(output, 0);
  if (ranks > 1) own.swap(other);
  if (exists(journal_name(other)) && !exists(journal_name(own))) {
    throw ConfigurationError(
        fmt::format("--resume: this job was begun with another number of ranks, as {}", other.string()));
  }
}

}  // namespace

JobOptions options_for_rank(JobOptions options, const Ranks& ranks) {
  for (const std::filesystem::path& output : event_files_of(options)) {
    if (options.resume) refuse_other_ranks(output, ranks.count());
  }
  if (ranks.count() == 1) return options;
  if (options.validate || !options.report.empty()) {
    throw ConfigurationError(fmt::format("{} cannot be merged over ranks; run it as a single process",
                                         options.validate ? "--validate" : "--report"));
  }
  std::error_code missing;
  if (is_other(status(options.conditions, missing)))
    throw ConfigurationError("--conditions: ranks can share a file, but no pipe");
  for (const std::filesystem::path& input :
       options.inputs.empty() ? options.simulation.files() : options.inputs) {
    if (input == "/dev/stdin" || is_other(status(input, missing)))
      throw ConfigurationError(
          fmt::format("{}: ranks can share files, but no pipe or device", input.string()));
  }
  for (std::string& text : options.streams) {
    const StreamChoice stream(text, options.output);
    text = name_for_rank(stream.file, ranks.index()).string() + "=" + stream.lines;
  }
  for (std::filesystem::path* output : {&options.output, &options.trace, &options.submission}) {
    if (output->empty() || *output == "/dev/null") continue;
    if (is_standard_output(*output) || is_other(status(*output, missing)) || is_directory(*output, missing)) {
      throw ConfigurationError(fmt::format(
          "{}: each rank writes a file of its own, so this must be a file's name", output->string()));
    }
    *output = name_for_rank(*output, ranks.index());
  }
  if (!options.dump.empty()) options.dump /= std::to_string(ranks.index());
  return options;
}

std::vector<Alarm> merge_alarms(const Ranks& ranks, std::vector<Alarm> own) {
  nlohmann::json sent = nlohmann::json::array();
  for (const Alarm& one : own)
    sent.push_back({one.kind, one.subject, one.text, one.event, one.times, one.is_active});
  const std::vector<std::string> all = ranks.gather(json_text(sent));
  for (size_t rank = 1; ranks.index() == 0 && rank < all.size(); ++rank) {
    for (const nlohmann::json& got : nlohmann::json::parse(all[rank])) {
      const Alarm other{got[0], got[1], got[2], got[3], got[4], got[5]};
      const auto is_same = [&](const Alarm& one) {
        return one.kind == other.kind && one.subject == other.subject;
      };
      if (std::ranges::none_of(own, is_same)) own.push_back(other);
    }
  }
  return own;
}

void merge_ranks(const Ranks& ranks, RunSummary& summary, FirstFlagged& flagged, uint64_t& resumed_from) {
  if (ranks.count() == 1) return;
  const std::vector<uint64_t*> counts = summed_counts(summary);
  std::vector<uint64_t> own(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) own[i] = *counts[i];
  with_other_ranks(ranks, own, [&](const auto& other) {
    for (size_t i = 0; i < counts.size(); ++i) *counts[i] += other[i];
  });
  with_other_ranks(ranks, summary.step_seconds, [&](const auto& other) {
    for (size_t i = 0; i < other.size(); ++i) summary.step_seconds[i] += other[i];
  });

  std::ranges::copy(rows_of_others(ranks, summary.suspect_runs), std::back_inserter(summary.suspect_runs));
  for (const auto& [type, source, events] : rows_of_others(ranks, summary.readout.missing))
    summary.readout.source(type, source).events += events;
  merge_runs(ranks, summary.by_run);

  struct Rest {
    double seconds;
    uint64_t peak_bytes, interrupted, resumed_from, flagged;
    std::array<std::array<uint64_t, 2>, FirstFlagged::most> first;  // position and flag
  } rest{summary.seconds, summary.peak_bytes_in_use, summary.interrupted,
         resumed_from,    flagged.events.size(),     {}};
  for (size_t i = 0; i < rest.flagged; ++i)
    rest.first[i] = {flagged.events[i].first, flagged.events[i].second.word()};
  with_other_ranks(ranks, std::vector{rest}, [&](const auto& one) {
    const Rest& other = one[0];
    summary.seconds = std::max(summary.seconds, other.seconds);
    summary.peak_bytes_in_use = std::max<size_t>(summary.peak_bytes_in_use, other.peak_bytes);
    resumed_from = std::max(resumed_from, other.resumed_from);
    summary.interrupted = summary.interrupted || other.interrupted != 0;
    for (size_t i = 0; i < other.flagged; ++i)
      flagged.events.emplace_back(other.first[i][0], Flag::from(other.first[i][1]));
  });
  std::ranges::sort(flagged.events, {}, &std::pair<uint64_t, Flag>::first);
  flagged.events.resize(std::min(flagged.events.size(), FirstFlagged::most));
}

}  // namespace sluice
