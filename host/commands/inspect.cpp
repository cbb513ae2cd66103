// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "host/commands/commands.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/odin.h"
#include "host/io/output_names.h"
#include "host/report/stored_decisions.h"
#include "stream/error.h"
#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

std::string content_of(uint8_t stored_type, uint8_t version) {
  const uint8_t type = unwrapped_type(stored_type, version);
  std::map<int, std::string> contents{{bank::odin, "ODIN"},
                                      {bank::decision_reports, "decision reports"},
                                      {bank::routing_bits, "routing bits"},
                                      {bank::configuration, "Sluice configuration"},
                                      {bank::end_of_run, "Sluice's end of the run"},
                                      {bank::conditions, "Sluice conditions"},
                                      {bank::signal, "signal mark"},
                                      {bank::simulation, "Sluice simulation"},
                                      {bank::decision, "Sluice decision"},
                                      {bank::place, "Sluice's note of where the data are"}};
  for (DetectorType& detector : detector_types()) contents.merge(detector.banks);
  return contents.contains(type) ? contents[type] : "unknown";
}

std::string identity(const RawEvent& event) {
  const std::optional<EventId> id = read_odin(event.banks);
  return id ? fmt::format("run {}, number {}", id->run, id->number) : "no ODIN bank";
}

// Does the work, and tells of a malformed decision or configuration as of other damage.
template <class Work>
void tolerating(const Complaints& complaints, const InspectCommand& command, Work work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    complaints.damage(fmt::format("{}: {}", command.file.string(), error.what()));
  }
}

void print_configuration(EventFiles& file, const InspectCommand& command, const Complaints& complaints) {
  for (uint64_t seen = 0; seen <= command.event.value_or(0) && file.next();) ++seen;
  if (file.runs().begun == 0) {
    throw ConfigurationError(fmt::format("{}: it has no configuration; only a sequence with lines writes one",
                                         command.file.string()));
  }
  tolerating(complaints, command,
             [&] { fmt::print("{}", StoredConfiguration(file.runs().configuration).sequence); });
}

void print_json(const nlohmann::ordered_json& json) { fmt::print("{}\n", json_text(json, 2)); }

nlohmann::ordered_json as_object(const RecordedConditions& recorded) {
  try {
    return parse_ordered_json(recorded.text, "");
  } catch (const ConfigurationError&) {
    throw std::runtime_error("its conditions are malformed");
  }
}

std::string conditions_line(uint32_t run, const RecordedConditions& recorded) {
  constexpr size_t most_shown = 400;
  const std::string text = as_object(recorded).dump(-1, ' ', true);
  return fmt::format("conditions of run {}: {}{}\n", run, text.substr(0, most_shown),
                     text.size() > most_shown ? "... (--json has them whole)" : "");
}

void print_event_as_json(const RawEvent& event, const EventFiles& file, const InspectCommand& command,
                         const Complaints& complaints) {
  nlohmann::ordered_json json{{"event", *command.event},
                              {"run", event.run},
                              {"number", nullptr},
                              {"bytes", event.banks.size()},
                              {"damaged", event.damage != Damage::none},
                              {"decision", nullptr}};
  if (const std::optional<EventId> id = read_odin(event.banks))
    json["run"] = id->run, json["number"] = id->number;
  tolerating(complaints, command, [&] { json["decision"] = StoredDecisions(file).explain_as_json(event); });
  if (event.recorded != nullptr)
    tolerating(complaints, command, [&] { json["conditions"] = as_object(*event.recorded); });
  for_each_bank(event.banks, [&](const RawBank& bank) {
    if (command.banks)
      json["banks"].push_back({{"type", bank.type},
                               {"version", bank.version},
                               {"source", bank.source},
                               {"bytes", bank.payload.size()}});
  });
  print_json(json);
}

void print_event(EventFiles& file, const InspectCommand& command, const Complaints& complaints) {
  const uint64_t position = *command.event;
  for (uint64_t seen = 0; const std::optional<RawEvent> event = file.next(); ++seen) {
    if (seen < position) continue;
    if (command.json) return print_event_as_json(*event, file, command, complaints);
    fmt::print("event {}: {}, {} bytes{}\n", position, identity(*event), event->banks.size(),
               event->damage == Damage::none ? "" : ", damaged");
    if (event->recorded != nullptr)
      tolerating(complaints, command,
                 [&] { fmt::print("{}", conditions_line(event->run, *event->recorded)); });
    tolerating(complaints, command, [&] { fmt::print("{}", StoredDecisions(file).explain(*event)); });
    if (!command.banks) return;
    fmt::print("\n{:>4} {:>7} {:>6} {:>6}  content\n", "type", "version", "source", "bytes");
    for_each_bank(event->banks, [](const RawBank& bank) {
      fmt::print("{:>4} {:>7} {:>6} {:>6}  {}\n", bank.type, bank.version, bank.source, bank.payload.size(),
                 content_of(bank.type, bank.version));
    });
    return;
  }
  throw ConfigurationError(
      fmt::format("{}: it has no event {}; they count from 0", command.file.string(), position));
}

void print_totals(EventFiles& file, const InspectCommand& command, const Complaints& complaints) {
  struct Total {
    double banks = 0, bytes = 0;
  };
  std::map<std::pair<uint8_t, uint8_t>, Total> totals;
  uint64_t events = 0;
  uint64_t damaged = 0;
  std::string first;
  std::string last;
  StoredDecisions decisions(file);
  while (const std::optional<RawEvent> event = file.next()) {
    last = identity(*event);
    if (events++ == 0) first = last;
    if (event->damage != Damage::none) ++damaged;
    tolerating(complaints, command, [&] { decisions.count(*event); });
    for_each_bank(event->banks, [&](const RawBank& bank) {
      Total& total = totals[{bank.type, bank.version}];
      total.banks += 1;
      total.bytes += static_cast<double>(bank.payload.size());
    });
  }
  if (command.json) {
    nlohmann::ordered_json json{{"events", events}, {"damaged", damaged}};
    tolerating(complaints, command, [&] { json.update(decisions.totals_as_json()); });
    tolerating(complaints, command, [&] {
      for (const auto& [run, recorded] : file.runs().conditions)
        json["conditions"][std::to_string(run)] = as_object(*recorded);
    });
    for (const auto& [kind, total] : totals)
      json["banks"].push_back({{"type", kind.first},
                               {"version", kind.second},
                               {"banks", std::llround(total.banks)},
                               {"bytes", std::llround(total.bytes)}});
    return print_json(json);
  }
  fmt::print("{}: {}, {} damaged\n", command.file.string(), how_many(events, "event"), damaged);
  if (events > 0) fmt::print("first: {}; last: {}\n", first, last);
  tolerating(complaints, command, [&] {
    for (const auto& [run, recorded] : file.runs().conditions)
      fmt::print("{}", conditions_line(run, *recorded));
  });
  tolerating(complaints, command, [&] { fmt::print("{}", decisions.totals()); });
  if (events == 0) return;
  fmt::print("\n{:>4} {:>7} {:>12} {:>12}  content\n", "type", "version", "banks/event", "bytes/event");
  for (const auto& [kind, total] : totals) {
    fmt::print("{:>4} {:>7} {:>12.1f} {:>12.0f}  {}\n", kind.first, kind.second,
               total.banks / static_cast<double>(events), total.bytes / static_cast<double>(events),
               content_of(kind.first, kind.second));
  }
}

}  // namespace

int inspect(const InspectCommand& command) {
  bool damaged = false;
  const auto tell = [&](const std::string& message) {
    damaged = true;
    fmt::print(stderr, "sluice: {}\n", message);
  };
  const Complaints complaints{tell, tell};
  std::vector files{command.file};
  std::error_code missing;
  if (exists(run_file(command.file), missing) && is_regular_file(command.file, missing) &&
      !EventFiles(files, ignore_damage).next())
    files.push_back(run_file(command.file));
  EventFiles file(files, tell);
  if (command.configuration) {
    print_configuration(file, command, complaints);
  } else if (command.event) {
    print_event(file, command, complaints);
  } else {
    print_totals(file, command, complaints);
  }
  return damaged ? 1 : 0;
}

}  // namespace sluice
