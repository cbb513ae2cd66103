#include "stream/engine.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>

#include "stream/pipeline.h"
#include "stream/sizing.h"

namespace sluice {
namespace {

Sizing size_for(const Backend& backend, Sequence& sequence, const EngineOptions& options) {
  if (options.feeds_only) {
    EngineOptions one = options;
    one.streams = std::max(options.streams, 1);
    return size_for_gpu(sequence, one, SIZE_MAX);
  }
  if (backend.name() == "simt") return size_for_host(sequence, options, 1, 8);
  if (!backend.device().free_bytes()) return size_for_host(sequence, options, granted_cpus(), 16);
  size_t free_bytes = SIZE_MAX;
  for (const Device* device : backend.devices()) free_bytes = std::min(*device->free_bytes(), free_bytes);
  return size_for_gpu(sequence, options, free_bytes);
}

void make_resident(std::span<std::byte> memory) {
  constexpr size_t page = 4096;
  const size_t before = -reinterpret_cast<uintptr_t>(memory.data()) % page;
  if (memory.size() > before) madvise(&memory[before], memory.size() - before, MADV_HUGEPAGE);
  for (size_t at = 0; at < memory.size(); at += page) memory[at] = {};
}

}  // namespace

Engine::Engine(const Backend& backend, const SequenceFile& file, EngineOptions options)
    : backend_(backend), sequence_(resolve(file, backend)), options_(options) {
  if (options.splits_events && sequence_.shared_slot < 0)
    throw ConfigurationError(
        "only an algorithm with a shared output, such as hough_tracks, can split events over devices");
  if (options.splits_events && (backend.devices().size() < 2 || backend.devices().size() > Division::most))
    throw ConfigurationError(fmt::format("splitting events takes 2 to {} devices", Division::most));
  Sizing sizing = size_for(backend, sequence_, options);
  streams_ = sizing.streams;
  plan_ = std::move(sizing.plan);
}

// A card takes whatever the host can read. On a CPU, one reader keeps up with about eight streams.
int Engine::readers() const {
  if (options_.readers > 0) return options_.readers;
  const bool is_for_card = options_.feeds_only || backend_.device().free_bytes();
  constexpr int per_card = 32, streams_each = 8;
  const int needed =
      is_for_card ? per_card * static_cast<int>(backend_.devices().size()) : streams() / streams_each;
  // A small job is over before more of them could help.
  const uint64_t useful = std::min(options_.job.events / 32, options_.job.bytes >> 22);
  return static_cast<int>(std::clamp<uint64_t>(std::min<uint64_t>(needed, useful), 1, granted_cpus()));
}

Memory Engine::upload(Device& device, const Conditions& conditions) const {
  Memory constants = device.allocate(sequence_.constants_bytes);
  const auto queue = device.make_queue(0);
  for (const Stage& stage : sequence_.stages) {
    for (const Stage::ConstantsPort& port : stage.constants) {
      const Bytes data = conditions.find(port.name);
      if (data.size() != port.bytes) {
        const std::string why = conditions.why_missing(port.name);
        throw ConfigurationError(fmt::format("{} needs the constants '{}', which this detector lacks{}{}",
                                             stage.name, port.name, why.empty() ? "" : ": ", why));
      }
      queue->copy_in(constants.get() + port.offset, data.data(), data.size());
    }
  }
  sequence_.build_tables(*queue, constants.get());
  queue->wait();
  return constants;
}

RunSummary Engine::run(EventSource& source, const Conditions& conditions, const RunOptions& options,
                       const std::vector<Sink*>& sinks) const {
  const std::vector<Device*> devices = backend_.devices();
  std::vector<Memory> constants;
  constants.reserve(devices.size());
  for (Device* device : devices)
    constants.push_back(options_.feeds_only ? Memory(nullptr, nullptr) : upload(*device, conditions));
  const int takers = streams() / streams_;  // the devices that batches are dealt to
  const Placement placement(devices, options_.binds_threads ? streams_ : 0,
                            backend_.name() != "simt" && !options_.feeds_only);

  // Per stream, one batch runs and one waits; the reader and the writer each hold another.
  // A job of a few events cannot fill them all. Each further reader may be filling one.
  const int ring_size =
      takers * (static_cast<int>(std::clamp<uint64_t>(options_.job.events, 1, 2 * streams_ + 1)) +
                std::min(readers(), 8));
  std::deque<Batch> ring;
  for (int i = 0; i < ring_size; ++i)
    placement.near(i % takers, i / takers, [&] {
      ring.emplace_back(*devices[i % takers], sequence_, plan_, options.keep_collections);
    });
  const auto allocate = [&](int i, size_t bytes) {
    Memory memory(nullptr, nullptr);
    placement.near(i % takers, i / takers, [&] { memory = devices[i % takers]->allocate_pinned(bytes); });
    // A card's pinned memory is resident from the start.
    if (options_.feeds_only) make_resident({memory.get(), std::min(bytes, plan_.raw_budget)});
    return memory;
  };
  Packer packer(sequence_, conditions.cabling);
  const FeederSetup setup{source,
                          *devices.front(),
                          packer,
                          plan_,
                          options.max_events,
                          options.keep_whole_events,
                          options.keep_whole_events && options.needs_rejected_events,
                          readers(),
                          options.stop,
                          options.share,
                          options.max_wait,
                          allocate};
  const auto feeder =
      options.repeat > 0 ? replay_events(setup, options.repeat) : stream_events(setup, ring_size);

  // Last, so that they end before the host memory that their queues may still be using.
  std::deque<Stream> all;
  for (int s = 0; s < streams(); ++s) {
    Stream& stream = all.emplace_back(backend_, sequence_, plan_, constants[s / streams_].get(),
                                      devices[s / streams_], !options_.feeds_only);
    if (options_.feeds_only) continue;
    for (size_t d = takers; d < devices.size(); ++d)
      stream.add_partner(backend_, *devices[d], constants[d].get());
    if (options_.replays_graphs && !options_.splits_events) stream.record();
    if (options.arena_fill) stream.fill_arena(*options.arena_fill);
  }
  Accountant accountant(sequence_, plan_, sinks, feeder->stored_events(), !options_.feeds_only);
  Pipeline(ring, *feeder, accountant, options.timed).run(all, takers, placement);
  accountant.summary.interrupted = feeder->was_stopped();
  accountant.summary.readout = packer.faults();
  return accountant.summary;
}

}  // namespace sluice
