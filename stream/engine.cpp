#include "stream/engine.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>

#include "stream/error.h"

namespace sluice {
namespace {

EngineOptions defaults_for(const Backend& backend) {
  if (backend.name() == "cuda") return {.streams = 4, .batch_events = 1000};
  if (backend.name() == "simt") return {.streams = 1, .batch_events = 8};
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  return {.streams = std::max(1, CPU_COUNT(&allowed)), .batch_events = 16};
}

}  // namespace

Engine::Engine(const Backend& backend, const SequenceFile& file, EngineOptions options)
    : backend_(backend), sequence_(resolve(file, backend)) {
  const EngineOptions defaults = defaults_for(backend);
  streams_ = options.streams > 0 ? options.streams : defaults.streams;
  // The default suits events of some 30 kB. Of much larger ones, a batch takes fewer.
  const size_t default_bytes = defaults.batch_events * (size_t{32} << 10);
  plan_ = options.batch_events > 0
              ? plan_memory(sequence_, options.batch_events, options.arena_bytes)
              : plan_memory(sequence_, defaults.batch_events, options.arena_bytes, default_bytes);
}

Memory Engine::upload(const Conditions& conditions) const {
  Memory constants = backend_.device().allocate(sequence_.constants_bytes);
  const auto queue = backend_.device().make_queue(0);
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
  queue->wait();
  return constants;
}

RunSummary Engine::run(EventSource& source, const Conditions& conditions, const RunOptions& options,
                       const std::vector<Sink*>& sinks) const {
  Device& device = backend_.device();
  const Memory constants = upload(conditions);
  // Per stream, one batch runs and one waits; the reader and the writer each hold another.
  const int ring_size = 2 * streams_ + 2;
  std::deque<Batch> ring;
  for (int i = 0; i < ring_size; ++i) ring.emplace_back(device, sequence_, plan_, options.keep_collections);
  const FeederSetup setup{
      source, device, sequence_, plan_, options.max_events, options.keep_whole_events, options.stop};
  const auto feeder =
      options.repeat > 0 ? replay_events(setup, options.repeat) : stream_events(setup, ring_size);

  // Last, so that they end before the host memory that their queues may still be using.
  std::deque<Stream> streams;
  for (int s = 0; s < streams_; ++s) {
    const Stream& stream = streams.emplace_back(backend_, sequence_, plan_, constants.get());
    if (options.arena_fill) stream.fill_arena(*options.arena_fill);
  }
  Accountant accountant(sequence_, plan_, sinks, feeder->stored_events());
  accountant.summary.seconds = Pipeline(ring, *feeder, accountant, options.timed).run(streams);
  accountant.summary.interrupted = feeder->was_stopped();
  return accountant.summary;
}

}  // namespace sluice
