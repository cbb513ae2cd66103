// Runs once per job, so it is not optimised.
#include "host/report/summary.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "host/monitoring/histograms.h"
#include "host/report/line_rates.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

constexpr int summary_format_version = 1;

size_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<size_t>(usage.ru_maxrss) * 1024;
}

bool is_reported(const Slot& slot) {
  return slot.physics || (slot.kind == Slot::Kind::counter && !slot.name.empty());
}

// Calls visit(stage, port, value) for each mean that any event has measured.
template <class Visit>
void for_means(const Sequence& sequence, const RunSummary& summary, Visit visit) {
  for (const Stage& stage : sequence.stages) {
    for (const Stage::MeanPort& mean : stage.means) {
      const auto sum = static_cast<double>(static_cast<int64_t>(summary.totals[mean.slots.sum.slot]));
      if (const uint64_t events = summary.totals[mean.slots.events.slot]; events > 0)
        visit(stage, mean, sum / Mean::one / static_cast<double>(events));
    }
  }
}

std::string measured_line(const Sequence& sequence, const RunSummary& summary) {
  std::vector<std::string> values;
  for_means(sequence, summary, [&](const Stage& stage, const Stage::MeanPort& mean, double value) {
    values.push_back(fmt::format("{}{} {:.3f} {}", &mean == stage.means.data() ? stage.name + ": " : "",
                                 mean.name, value, mean.unit));
  });
  return values.empty() ? "" : fmt::format("measured    {}\n", fmt::join(values, ", "));
}

constexpr std::array part_names{"input", "device", "output"};

const char* busiest_part(const RunSummary& summary) {
  return part_names[std::ranges::max_element(summary.busy) - summary.busy.begin()];
}

std::string time_table(const Sequence& sequence, const RunSummary& summary) {
  const std::vector<double>& seconds = summary.step_seconds;
  const double total = std::accumulate(seconds.begin(), seconds.end(), 0.);
  // A long sequence gets two columns and no counts, so that the summary fits a screen.
  const bool is_long = sequence.stages.size() - sequence.lines.size() > 16;
  const std::string header = fmt::format("{:<20}{:>10}{:>8}", "algorithm", "us/event", "share");
  std::vector<std::string> rows;
  const auto row = [&](const std::string& name, double taken, const std::vector<std::string>& made) {
    rows.push_back(fmt::format("{:<20}{:>10.2f}{:>7.1f}%", name,
                               1e6 * taken / static_cast<double>(summary.read), 100 * taken / total));
    if (!is_long && !made.empty()) rows.back() += fmt::format("   {}", fmt::join(made, ", "));
  };
  row("copy in", seconds.front(), {});
  const size_t algorithms = sequence.stages.size() - sequence.lines.size();
  for (size_t stage = 0; stage < algorithms; ++stage) {
    std::vector<std::string> made;
    for (const int s : sequence.stages[stage].slots) {
      if (is_reported(sequence.slots[s]))
        made.push_back(fmt::format("{} {}", summary.totals[s], sequence.slots[s].name));
    }
    row(sequence.stages[stage].name, seconds[stage + 1], made);
  }
  if (!sequence.lines.empty())
    row("lines", std::accumulate(seconds.end() - 1 - std::ssize(sequence.lines), seconds.end() - 1, 0.), {});
  row("copy out", seconds.back(), {});
  if (!is_long) return fmt::format("{}   made\n{}\n", header, fmt::join(rows, "\n"));
  std::string text = fmt::format("{0}      {0}\n", header);
  for (size_t left = 0, right = (rows.size() + 1) / 2; 2 * left < rows.size(); ++left, ++right)
    text += rows[left] + (right < rows.size() ? "      " + rows[right] : "") + "\n";
  return text;
}

}  // namespace

std::string RunReport::text() const {
  const Sequence& sequence = engine.sequence();
  const LineRates rates{sequence, summary.lines, input_khz, summary.by_run};
  std::string text =
      fmt::format("back end    {}: {}, {} stream{}, batches of {}\n", backend.name(), backend.device().name(),
                  engine.streams(), engine.streams() == 1 ? "" : "s", engine.plan().batch_events);
  if (ranks > 1) text += fmt::format("ranks       {}\n", ranks);
  if (backend.devices().size() > 1) text += fmt::format("devices     {}\n", backend.devices().size());
  text += fmt::format("events      {} read{}: {} accepted, {} rejected, {} flagged\n", summary.read,
                      passes > 1 ? fmt::format(" in {} passes", passes) : "", summary.accepted,
                      summary.rejected, summary.flagged);
  if (resumed_from > 0)
    text +=
        fmt::format("resumed     from event {}; this summary leaves out the earlier ones\n", resumed_from);
  if (summary.interrupted) text += "interrupted before the end of the input\n";
  if (summary.input_faults > 0)
    text += fmt::format("damaged     {} in the input, {} bytes skipped\n",
                        how_many(summary.input_faults, "fault"), summary.skipped_bytes);
  if (summary.lines.busy > 0)
    text += fmt::format("busy        {} not reconstructed\n",
                        how_many(summary.lines.busy, "event") + (summary.lines.busy == 1 ? " was" : " were"));
  if (summary.suspect > 0)
    text += fmt::format("suspect     {} events that were read before their gzip member proved corrupt\n",
                        summary.suspect);
  text += measured_line(sequence, summary);
  text += fmt::format(
      "throughput  {:.0f} events/s, held back by the {} (busy: input {:.0f}%, device {:.0f}%, output "
      "{:.0f}%)\n",
      summary.events_per_second(), busiest_part(summary), 100 * summary.busy[0], 100 * summary.busy[1],
      100 * summary.busy[2]);
  if (engine.feeds_only()) {
    return text + fmt::format("fed only    {:.0f} MB/s of banks, by {} reader{}; nothing was reconstructed\n",
                              megabytes(summary.lines.read_bytes) / summary.seconds, summary.readers,
                              summary.readers == 1 ? "" : "s");
  }
  text +=
      fmt::format("memory      {:.1f} MB used of {:.1f} MB per stream, {} overflows; {:.0f} MB resident\n",
                  megabytes(summary.peak_bytes_in_use), megabytes(engine.plan().arena_bytes),
                  summary.overflows, megabytes(peak_resident_bytes()));
  text += fmt::format("digest      {:016x}\n", summary.digest);
  constexpr size_t most_shown = 10;
  for (size_t i = 0; i < std::min(most_shown, flagged.events.size()); ++i) {
    text += fmt::format("flagged     event {}: {}\n", flagged.events[i].first,
                        sequence.explain(flagged.events[i].second));
  }
  if (flagged.events.size() > most_shown) text += "flagged     and more; --dump lists them all\n";
  for (size_t i = 0; i < std::min(most_shown, alarms.size()); ++i)
    text += fmt::format("alarm       first by event {}, now {}: {}\n", alarms[i].event,
                        alarms[i].is_active ? "up" : "over", alarms[i].text);
  if (alarms.size() > most_shown) text += "alarm       and more; --json lists them all\n";
  if (summary.read > 0) text += "\n" + time_table(sequence, summary);
  if (!sequence.lines.empty() && summary.read > 0) text += "\n" + rates.table();
  if (summary.by_run.runs.size() > (has_conditions ? 0 : 1)) text += "\n" + rates.table_by_run();
  return validation != nullptr ? text + validation->tables() : text;
}

std::string RunReport::json() const {
  using Json = nlohmann::ordered_json;
  const Sequence& sequence = engine.sequence();
  const LineRates rates{sequence, summary.lines, input_khz, summary.by_run};
  Json json{{"version", summary_format_version},
            {"backend", backend.name()},
            {"device", backend.device().name()},
            {"on_gpu", backend.device().kind() == Device::Kind::gpu},
            {"ranks", ranks},
            {"devices", backend.devices().size()},
            {"streams", engine.streams()},
            {"readers", summary.readers},
            {"batch", engine.plan().batch_events},
            {"repeat", passes},
            {"digest", fmt::format("{:016x}", summary.digest)},
            {"events",
             {{"read", summary.read},
              {"accepted", summary.accepted},
              {"rejected", summary.rejected},
              {"flagged", summary.flagged}}},
            {"interrupted", summary.interrupted},
            {"input", {{"faults", summary.input_faults}, {"skipped_bytes", summary.skipped_bytes}}},
            {"events_per_second", summary.events_per_second()},
            {"seconds", summary.seconds},
            {"limited_by", busiest_part(summary)},
            {"busy",
             {{part_names[0], summary.busy[0]},
              {part_names[1], summary.busy[1]},
              {part_names[2], summary.busy[2]}}},
            {"batches", summary.batches},
            {"overflows", summary.overflows},
            {"memory",
             {{"arena_bytes", engine.plan().arena_bytes},
              {"peak_arena_bytes", summary.peak_bytes_in_use},
              {"peak_resident_bytes", peak_resident_bytes()}}},
            {"copy_seconds", {{"in", summary.step_seconds.front()}, {"out", summary.step_seconds.back()}}}};
  for (size_t i = 0; i < sequence.stages.size(); ++i) {
    Json counts = Json::object();
    for (const int s : sequence.stages[i].slots) {
      if (is_reported(sequence.slots[s])) counts[sequence.slots[s].name] = summary.totals[s];
    }
    json["algorithms"].push_back(
        {{"name", sequence.stages[i].name}, {"seconds", summary.step_seconds[i + 1]}, {"counts", counts}});
  }
  for_means(sequence, summary, [&](const Stage& stage, const Stage::MeanPort& mean, double value) {
    json["measured"][stage.name][mean.name] = value;
  });
  if (summary.suspect > 0) json["events"]["suspect"] = summary.suspect;
  for (const auto& [first, last] : summary.suspect_runs)
    json["input"]["suspect_events"].push_back({{"first", first}, {"last", last}});
  if (engine.feeds_only()) json["feed_only"] = true;
  if (resumed_from > 0) json["resumed_from"] = resumed_from;
  json["flagged_by_cause"] = Json::object();
  for (int cause = 0; cause < cause_count; ++cause) {
    if (summary.flagged_by_cause[cause] > 0)
      json["flagged_by_cause"][name_of(static_cast<Cause>(cause))] = summary.flagged_by_cause[cause];
  }
  if (geometry != 0) json["geometry"] = fmt::format("{:016x}", geometry);
  json["missing_banks"] = json["error_banks"] = Json::array();
  for (const auto& [type, source, events] : summary.readout.missing) {
    if (events > 0)
      json["missing_banks"].push_back({{"bank_type", type}, {"source", source}, {"events", events}});
  }
  for (size_t source = 0; source < summary.readout.error_banks.size(); ++source) {
    if (const uint64_t banks = summary.readout.error_banks[source]; banks > 0)
      json["error_banks"].push_back({{"source", source}, {"banks", banks}});
  }
  json["first_flagged"] = Json::array();
  for (const auto& [position, flag] : flagged.events) {
    json["first_flagged"].push_back(
        {{"event", position}, {"cause", name_of(flag.cause)}, {"reason", sequence.explain(flag)}});
  }
  if (!sequence.lines.empty() && !engine.feeds_only()) json["trigger"] = rates.json();
  if (!engine.feeds_only()) {
    json["runs"] = rates.json_by_run();
    json["alarms"] = alarms_json(alarms);
    json["histograms"] = histograms_json(sequence, adjustable, summary.bins);
  }
  if (validation != nullptr) json["validation"] = validation->summary();
  return json.dump(2) + "\n";
}

}  // namespace sluice
