#include <fmt/format.h>

#include <map>

#include "device/clue/readout.h"
#include "device/its/readout.h"
#include "device/ut/readout.h"
#include "device/velo/readout.h"
#include "host/commands/commands.h"
#include "host/io/calorimeter_truth.h"
#include "host/io/event_files.h"
#include "host/io/its_truth.h"
#include "host/io/lhcb_banks.h"
#include "host/io/odin.h"
#include "host/io/point_barrel_banks.h"
#include "host/io/straw_banks.h"
#include "host/report/stored_decisions.h"
#include "stream/error.h"

namespace sluice {
namespace {

const char* content_of(uint8_t type) {
  switch (type) {
    case 9:
      return "RICH";
    case 13:
      return "muon";
    case bank::odin:
      return "ODIN";
    case 21:
      return "ECAL";
    case 22:
      return "HCAL";
    case bank::truth_particles:
      return "true particles";
    case bank::truth_vertices:
      return "true vertices";
    case velo::pixel_bank:
      return "VELO super-pixels";
    case 64:
      return "SciFi";
    case ut::bank:
      return "UT";
    case velo::retina_bank:
      return "VELO retina clusters";
    case bank::signal:
      return "signal mark";
    case bank::simulation:
      return "Sluice simulation";
    case its::cluster_bank:
      return "ITS clusters";
    case its::pixel_bank:
      return "ITS pixels";
    case its::vertex_bank:
      return "ITS vertices";
    case its::label_bank:
      return "ITS cluster labels";
    case its::particle_bank:
      return "ITS true particles";
    case calorimeter::hit_bank:
      return "calorimeter hits";
    case calorimeter::layer_cluster_bank:
      return "layer clusters";
    case calorimeter::label_bank:
      return "calorimeter hit labels";
    case calorimeter::shower_bank:
      return "true showers";
    case hough::hit_bank:
      return "barrel hits";
    case hough::label_bank:
      return "barrel hit labels";
    case hough::particle_bank:
      return "barrel true particles";
    case hough::other_hit_bank:
      return "hits outside the barrel";
    case hough::event_number_bank:
      return "TrackML event number";
    case stt::time_bank:
      return "straw drift times";
    case stt::isochrone_bank:
      return "straw isochrones";
    case stt::label_bank:
      return "straw hit labels";
    case stt::particle_bank:
      return "straw true particles";
    case bank::decision:
      return "Sluice decision";
    case bank::place:
      return "Sluice's note of where the data are";
    default:
      return type >= 89 && type <= 94 ? "readout error" : "unknown";
  }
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
