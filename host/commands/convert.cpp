// `sluice convert`: from records of single events to packets, and back.
#include <fmt/format.h>

#include "host/commands/commands.h"
#include "host/commands/interruption.h"
#include "host/commands/progress.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/mdf_writer.h"
#include "host/io/mdf/packet_builder.h"
#include "host/io/output_lock.h"
#include "host/job/overwriting.h"
#include "stream/spelling.h"

namespace sluice {

int convert(const ConvertCommand& command) {
  const std::string ending = format_ending(command.output);
  const bool writes_packets = ending == ".mep" || command.events_per_packet;
  if (ending != ".mep") refuse_other_format(command.output);
  if (writes_packets && command.compress != "none")
    throw ConfigurationError("--compress: packets are not compressed, since only parts of them are read");
  refuse_overwriting(command.input, command.output);

  ProgressBar progress;
  RunSummary counts;
  EventFiles input({command.input}, [&](const std::string& fault) {
    progress.erase();
    if (++counts.input_faults <= 100) fmt::print(stderr, "sluice: {}\n", fault);
  });
  input.hand_out_run_records();
  ignore_write_signals();
  const OutputLock lock(command.output);
  MdfWriter file(command.output, codec_named(command.compress));
  PacketBuilder packet;
  uint32_t run = 0;
  const auto end_packet = [&] {
    if (packet.events() > 0) file.write_packet(packet.take(), run, command.with_checksums);
  };
  while (const std::optional<RawEvent> event = input.next()) {
    const bool is_of_run = is_run_record(*event);
    counts.read += is_of_run ? 0 : 1;
    counts.accepted += is_of_run || event->damage != Damage::none ? 0 : 1;
    progress.advance(1, input.progress());
    // In a packet, one event's damage would be that of all. So such a record stays one of its own.
    const bool may_join = writes_packets && event->damage == Damage::none && !is_of_run && !event->frames_run;
    if (!may_join || event->run != run || !packet.add(event->banks)) {
      end_packet();
      run = event->run;
      if (!may_join || !packet.add(event->banks)) file.write(*event);
    }
    if (packet.events() == command.events_per_packet.value_or(1000)) end_packet();
  }
  end_packet();
  file.close(ending_of(counts));
  progress.erase();
  const bool is_aside = !is_written_directly(command.output) && exists(partial_name(command.output));
  fmt::print(stderr, "sluice: wrote {} to {}\n", how_many(counts.read, "event"),
             (is_aside ? partial_name(command.output) : command.output).string());
  return counts.input_faults > 0 ? 1 : 0;
}

}  // namespace sluice
