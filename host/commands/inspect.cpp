// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <map>

#include "host/commands/commands.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/odin.h"
#include "host/report/stored_decisions.h"
#include "stream/error.h"

namespace sluice {
namespace {

std::string content_of(uint8_t type) {
  std::map<int, std::string> contents{{bank::odin, "ODIN"},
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

void print_event(EventFiles& file, const InspectCommand& command, const Complaints& complaints) {
  const uint64_t position = *command.event;
  for (uint64_t seen = 0; const std::optional<RawEvent> event = file.next(); ++seen) {
    if (seen < position) continue;
    fmt::print("event {}: {}, {} bytes{}\n", position, identity(*event), event->banks.size(),
               event->damage == Damage::none ? "" : ", damaged");
    tolerating(complaints, command, [&] { fmt::print("{}", StoredDecisions(file).explain(*event)); });
    fmt::print("\n{:>4} {:>7} {:>6} {:>6}  content\n", "type", "version", "source", "bytes");
    for_each_bank(event->banks, [](const RawBank& bank) {
      fmt::print("{:>4} {:>7} {:>6} {:>6}  {}\n", bank.type, bank.version, bank.source, bank.payload.size(),
                 content_of(bank.type));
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
  fmt::print("{}: {} events, {} damaged\n", command.file.string(), events, damaged);
  if (events > 0) fmt::print("first: {}; last: {}\n", first, last);
  tolerating(complaints, command, [&] { fmt::print("{}", decisions.totals()); });
  if (events == 0) return;
  fmt::print("\n{:>4} {:>7} {:>12} {:>12}  content\n", "type", "version", "banks/event", "bytes/event");
  for (const auto& [kind, total] : totals) {
    fmt::print("{:>4} {:>7} {:>12.1f} {:>12.0f}  {}\n", kind.first, kind.second,
               total.banks / static_cast<double>(events), total.bytes / static_cast<double>(events),
               content_of(kind.first));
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
  EventFiles file({command.file}, tell);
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
