// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include "host/commands/commands.h"
#include "host/io/shipped_files.h"

namespace sluice {
namespace {

void print_data_flow(const Sequence& sequence) {
  fmt::print("data flow\n");
  for (const Stage& stage : sequence.stages) {
    std::vector<std::string> from;
    std::vector<std::string> to;
    from.reserve(stage.banks.size() + stage.inputs.size());
    for (const Stage::BankPort& port : stage.banks) from.push_back(port.detector + " banks");
    for (const Stage::InputPort& port : stage.inputs) from.push_back(sequence.label(port.slot));
    for (const int slot : stage.slots) {
      if (sequence.slots[slot].kind == Slot::Kind::collection) to.push_back(sequence.slots[slot].name);
    }
    fmt::print("  {:<14} {} -> {}\n", stage.name, fmt::join(from, ", "), fmt::join(to, ", "));
  }
}

void print_memory(const Sequence& sequence, const MemoryPlan& plan) {
  const auto row = [&](const std::string& name, size_t offset, size_t bytes, int64_t limit, const char* unit,
                       Range life) {
    std::string alive(sequence.stages.size(), '.');
    alive.replace(life.begin, life.size(), life.size(), '#');
    fmt::print("  {:<24}{:>11.2f}{:>9.2f}{:>12} {:<7}{}\n", name, megabytes(offset), megabytes(bytes), limit,
               unit, alive);
  };
  fmt::print("\n  {:<24}{:>11}{:>9}{:>18}  {}\n", "buffer", "offset/MB", "size/MB", "limit per event",
             "alive in algorithm");
  row("state and raw banks", 0, plan.raw_at + plan.raw_capacity, sequence.raw_bytes().limit, "bytes",
      {0, static_cast<int>(sequence.stages.size())});
  size_t unshared = plan.raw_at + plan.raw_capacity;
  for (const Buffer& buffer : plan.buffers) {
    const Slot& slot = sequence.slots[buffer.slot];
    if (slot.kind == Slot::Kind::counter) continue;
    row(sequence.label(buffer.slot), buffer.offset, plan.bytes(sequence, buffer.slot), slot.size.limit,
        slot.kind == Slot::Kind::scratch ? "bytes" : "rows", {slot.producer, slot.last_reader + 1});
    unshared += plan.bytes(sequence, buffer.slot);
  }
  fmt::print("\narena: {:.1f} MB per stream for batches of {} events ({:.1f} MB if no space were shared)\n",
             megabytes(plan.arena_bytes), plan.batch_events, megabytes(unshared));
  size_t always = plan.raw_at + plan.raw_capacity, on_request = 0;
  for (const Buffer& buffer : plan.buffers) {
    if (sequence.slots[buffer.slot].physics)
      (sequence.is_of_a_line(buffer.slot) ? always : on_request) += plan.bytes(sequence, buffer.slot);
  }
  fmt::print(
      "host:  {:.1f} MB per batch, or {:.1f} MB with --dump, --validate or --report; two batches per stream, "
      "and two more\n",
      megabytes(always), megabytes(always + on_request));
}

}  // namespace

int plan(const Setup& setup) {
  const SequenceFile file = load_sequence(setup.sequence, setup.assignments);
  const Backend backend(setup.backend);
  const Engine engine(backend, file, setup.engine);
  load_detectors(setup.backend);
  detector_type(file.detector, file.origin + ": /detector");  // refuses an unknown one, as `run` would
  print_data_flow(engine.sequence());
  print_memory(engine.sequence(), engine.plan());
  return 0;
}

}  // namespace sluice
