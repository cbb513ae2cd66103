#include "stream/engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "stream/pipeline.h"
#include "stream/sizing.h"

namespace sluice {
namespace {

Sizing size_for(const Backend& backend, Sequence& sequence, const EngineOptions& options) {
  if (backend.name() == "simt") return size_for_host(sequence, options, 1, 8);
  if (!backend.device().free_bytes()) return size_for_host(sequence, options, granted_cpus(), 16);
  size_t free_bytes = SIZE_MAX;
  for (const Device* device : backend.devices()) free_bytes = std::min(*device->free_bytes(), free_bytes);
  return size_for_gpu(sequence, options, free_bytes);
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
  for (Device* device : devices) constants.push_back(upload(*device, conditions));
  const int takers = streams() / streams_;  // the devices that batches are dealt to
  const Placement placement(devices, options_.binds_threads ? streams_ : 0, backend_.name() != "simt");

  // Per stream, one batch runs and one waits; the reader and the writer each hold another.
  // A job of a few events cannot fill them all.
  const int ring_size =
      takers * (static_cast<int>(std::clamp<uint64_t>(options_.job.events, 1, 2 * streams_ + 1)) + 1);
  std::deque<Batch> ring;
  for (int i = 0; i < ring_size; ++i)
    placement.near(i % takers, i / takers, [&] {
      ring.emplace_back(*devices[i % takers], sequence_, plan_, options.keep_collections);
    });
  const auto allocate = [&](int i, size_t bytes) {
    Memory memory(nullptr, nullptr);
    placement.near(i % takers, i / takers, [&] { memory = devices[i % takers]->allocate_pinned(bytes); });
    return memory;
  };
  Packer packer(sequence_, conditions.cabling);
  const FeederSetup setup{source,       *devices.front(),   packer,
                          plan_,        options.max_events, options.keep_whole_events,
                          options.stop, options.share,      options.max_wait,
                          allocate};
  const auto feeder =
      options.repeat > 0 ? replay_events(setup, options.repeat) : stream_events(setup, ring_size);

  // Last, so that they end before the host memory that their queues may still be using.
  std::deque<Stream> all;
  for (int s = 0; s < streams(); ++s) {
    Stream& stream =
        all.emplace_back(backend_, sequence_, plan_, constants[s / streams_].get(), devices[s / streams_]);
    for (size_t d = takers; d < devices.size(); ++d)
      stream.add_partner(backend_, *devices[d], constants[d].get());
    if (options_.replays_graphs && !options_.splits_events) stream.record();
    if (options.arena_fill) stream.fill_arena(*options.arena_fill);
  }
  Accountant accountant(sequence_, plan_, sinks, feeder->stored_events());
  accountant.summary.seconds = Pipeline(ring, *feeder, accountant, options.timed).run(all, takers, placement);
  accountant.summary.interrupted = feeder->was_stopped();
  accountant.summary.readout = packer.faults();
  return accountant.summary;
}

}  // namespace sluice
