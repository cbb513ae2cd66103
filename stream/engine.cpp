#include "stream/engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "stream/huge_pages.h"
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
  size_t free_bytes = SIZE_MAX, largest = SIZE_MAX;
  for (const Device* device : backend.devices()) {
    free_bytes = std::min(device->free_bytes().value_or(SIZE_MAX), free_bytes);
    largest = std::min(device->largest_allocation(), largest);
  }
  if (backend.device().kind() == Device::Kind::gpu)
    return size_for_gpu(sequence, options, free_bytes, largest);
  return backend.device().kind() == Device::Kind::emulation
             ? size_for_host(sequence, options, 1, 8, largest)
             : size_for_host(sequence, options, granted_cpus(), 16);
}

void make_resident(std::span<std::byte> memory) {
  constexpr size_t page = 4096;
  prefer_huge_pages(memory);
  for (size_t at = 0; at < memory.size(); at += page) memory[at] = {};
}

bool has_same_plan(const Sequence& a, const Sequence& b) {
  const auto of_slot = [](const Slot& slot) {
    return std::tuple(slot.kind, slot.producer, slot.last_reader, slot.size.typical, slot.size.limit,
                      slot.unit_bytes(), std::string_view(slot.layout != nullptr ? slot.layout->name : ""));
  };
  const auto of_banks = [](const Stage::BankPort& port) {
    return std::tuple(port.banks.type, port.banks.second_type, port.banks.size.typical,
                      port.banks.size.limit);
  };
  const auto of_histogram = [](const HistogramInfo& one) {
    return std::tuple(one.name, one.bins, one.place.first);
  };
  const auto same_banks = [&](const Stage& one, const Stage& other) {
    return std::ranges::equal(one.banks, other.banks, {}, of_banks, of_banks);
  };
  return std::ranges::equal(a.slots, b.slots, {}, of_slot, of_slot) &&
         std::ranges::equal(a.stages, b.stages, same_banks) &&
         std::ranges::equal(a.histograms, b.histograms, {}, of_histogram, of_histogram) &&
         a.constants_bytes <= b.constants_bytes + spare_constants_bytes;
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

std::shared_ptr<const Sequence> Engine::vary(const SequenceFile& file) const {
  auto varied = std::make_shared<Sequence>(resolve(file, backend_));
  if (!has_same_plan(*varied, sequence_)) return nullptr;
  for (const Buffer& buffer : plan_.buffers) {
    for (Buffer* port : varied->slots[buffer.slot].ports) *port = buffer;
  }
  return varied;
}

RunSummary Engine::run(EventSource& source, const Conditions& conditions, const RunOptions& options,
                       const std::vector<Sink*>& sinks) const {
  const std::vector<Device*> devices = backend_.devices();
  const RunConditions usual(sequence_, conditions);
  const std::vector<const RunConditions*> expected =
      options.expected.empty() ? std::vector{&usual} : options.expected;
  const int takers = streams() / streams_;  // the devices that batches are dealt to
  const Placement placement(devices, options_.binds_threads ? streams_ : 0,
                            backend_.device().kind() != Device::Kind::emulation && !options_.feeds_only);

  // Per stream, one batch runs and one waits; the reader and the writer each hold another.
  // A job of a few events cannot fill them all. Each further reader may be filling one.
  const int ring_size =
      takers * (static_cast<int>(std::clamp<uint64_t>(options_.job.events, 1, 2 * streams_ + 1)) +
                std::min(readers(), 8));
  const bool takes_huge_pages = options_.job.fills_memory && !backend_.device().free_bytes();
  std::deque<Batch> ring;
  for (int i = 0; i < ring_size; ++i)
    placement.near(i % takers, i / takers, [&] {
      ring.emplace_back(*devices[i % takers], sequence_, plan_, options.keep_collections, options.kept_slots);
    });
  for (Batch& batch : ring) {
    for (int slot = 0; takes_huge_pages && slot < std::ssize(sequence_.slots); ++slot) {
      if (std::byte* rows = batch.results.collections[slot])
        prefer_huge_pages({rows, plan_.bytes(sequence_, slot)});
    }
  }
  const auto allocate = [&](int i, size_t bytes) {
    Memory memory(nullptr, nullptr);
    placement.near(i % takers, i / takers, [&] { memory = devices[i % takers]->allocate_pinned(bytes); });
    if (takes_huge_pages) prefer_huge_pages({memory.get(), bytes});
    // A card's pinned memory is resident from the start.
    if (options_.feeds_only) make_resident({memory.get(), std::min(bytes, plan_.raw_budget)});
    return memory;
  };
  Packer packer(sequence_, usual.detector.cabling, true, options_.surveys);
  const FeederSetup setup{source,
                          *devices.front(),
                          packer,
                          usual,
                          options_.surveys,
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
    Stream& stream =
        all.emplace_back(backend_, sequence_, plan_, devices[s / streams_], !options_.feeds_only);
    if (options_.feeds_only) continue;
    for (size_t d = takers; d < devices.size(); ++d) stream.add_partner(backend_, *devices[d]);
    stream.prepare(expected, options_.replays_graphs && !options_.splits_events);
    if (takes_huge_pages) prefer_huge_pages(stream.arena());
    if (options.arena_fill) stream.fill_arena(*options.arena_fill);
  }
  Accountant accountant(sequence_, plan_, sinks, feeder->stored_events(), !options_.feeds_only);
  Pipeline(ring, *feeder, accountant, options.timed).run(all, takers, placement);
  accountant.summary.interrupted = feeder->was_stopped();
  accountant.summary.readout = packer.faults();
  return accountant.summary;
}

}  // namespace sluice
