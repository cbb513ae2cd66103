#include "stream/stream.h"

#include <algorithm>

namespace sluice {

Stream::Stream(const Backend& backend, const Sequence& sequence, const MemoryPlan& plan,
               const std::byte* constants, Device* device)
    : core_(backend.core()),
      device_(device != nullptr ? *device : backend.device()),
      sequence_(sequence),
      plan_(plan),
      constants_(constants),
      arena_(device_.allocate(plan.arena_bytes)),
      queue_(device_.make_queue(static_cast<int>(sequence.stages.size()) + 3)) {}

void Stream::add_partner(const Backend& backend, Device& device, const std::byte* constants) {
  Memory state =
      device.allocate_pinned(BatchState::bytes(static_cast<int>(sequence_.slots.size()), plan_.batch_events));
  Memory rows = device.allocate_pinned(plan_.bytes(sequence_, sequence_.shared_slot));
  partners_.push_back({std::move(state), std::move(rows),
                       std::make_unique<Stream>(backend, sequence_, plan_, constants, &device)});
}

void Stream::fill_arena(uint8_t value) const {
  device_.fill(arena_.get(), plan_.arena_bytes, value);
  for (const Partner& partner : partners_)
    partner.stream->device_.fill(partner.stream->arena_.get(), plan_.arena_bytes, value);
}

Launch Stream::copy_in(const Batch& batch, int begin, int end) {
  const auto slots = static_cast<int>(sequence_.slots.size());
  std::byte* arena = arena_.get();
  Launch launch;
  launch.arena = arena;
  launch.constants = constants_;
  launch.raw = arena + plan_.raw_at;
  launch.raw_offsets = reinterpret_cast<const uint32_t*>(arena + plan_.offsets_at);
  launch.state = BatchState(arena, slots);
  launch.events = end - begin;
  queue_->zero(arena, BatchState::bytes(slots, end - begin));
  queue_->copy_in(arena + plan_.offsets_at, reinterpret_cast<const std::byte*>(batch.offsets + begin),
                  (end - begin + 1) * sizeof(uint32_t));
  queue_->copy_in(arena + plan_.raw_at, batch.packed + batch.offsets[begin],
                  batch.offsets[end] - batch.offsets[begin]);
  return launch;
}

void Stream::enqueue(int stage, Launch& launch, const Division& division) const {
  launch.number = stage * launches_per_stage;
  launch.scratch = {};
  for (const int slot : sequence_.stages[stage].slots) {
    if (sequence_.slots[slot].kind == Slot::Kind::scratch) launch.scratch = plan_.buffers[slot];
  }
  if (division.shares > 1) {
    sequence_.stages[stage].algorithm->enqueue_share(*queue_, launch, division);
  } else {
    sequence_.stages[stage].algorithm->enqueue(*queue_, launch);
  }
  launch.scratch = {};
}

void Stream::publish(int slot, Launch& launch, std::byte* host) const {
  const Layout& layout = *sequence_.slots[slot].layout;
  Publication publication{plan_.buffers[slot], layout.column_count, {}, host};
  for (int c = 0; c < layout.column_count; ++c) publication.columns[c] = layout.columns[c].type;
  core_.publish(*queue_, launch, publication);
}

Division Stream::start_partners(const Batch& batch, int begin, int end) {
  const auto slots = static_cast<int>(sequence_.slots.size());
  const int divided = sequence_.slots[sequence_.shared_slot].producer;
  Division own{.shares = static_cast<int>(partners_.size()) + 1};
  for (int p = 0; p + 1 < own.shares; ++p) {
    const auto& [state, rows, stream] = partners_[p];
    Launch launch = stream->copy_in(batch, begin, end);
    for (int stage = 0; stage <= divided; ++stage)
      stream->enqueue(stage, launch, {p + 1, stage == divided ? own.shares : 1});
    stream->publish(sequence_.shared_slot, launch, rows.get());
    stream->queue_->copy_out(state.get(), launch.arena, BatchState::bytes(slots, end - begin));
    own.others[p] = {BatchState(state.get(), slots), rows.get()};
  }
  return own;
}

bool Stream::attempt(Batch& batch, int begin, int end) {
  int mark = 0;
  queue_->mark(mark++);
  Division division = partners_.empty() ? Division{} : start_partners(batch, begin, end);
  Launch launch = copy_in(batch, begin, end);
  queue_->mark(mark++);
  for (int stage = 0; stage < static_cast<int>(sequence_.stages.size()); ++stage) {
    if (partners_.empty() || stage != sequence_.slots[sequence_.shared_slot].producer) {
      enqueue(stage, launch, {});
    } else {
      enqueue(stage, launch, division);
      for (const Partner& partner : partners_) partner.stream->queue_->wait();
      division.is_merging = true;
      enqueue(stage, launch, division);
    }
    // Publishing at once lets a buffer be reused after its last reader.
    for (const int slot : sequence_.stages[stage].slots) {
      if (sequence_.slots[slot].physics)
        publish(slot, launch, batch.events[begin].repetition ? nullptr : batch.results.collections[slot]);
    }
    queue_->mark(mark++);
  }
  queue_->copy_out(batch.state_memory, launch.arena,
                   BatchState::bytes(static_cast<int>(sequence_.slots.size()), end - begin));
  queue_->mark(mark);
  queue_->wait();

  BatchResults& results = batch.results;
  if (results.state.overflow() != 0) return false;
  results.begin = begin;
  results.end = end;
  results.finished = Clock::now();
  results.bytes_in_use =
      plan_.bytes_in_use(sequence_, results.state, batch.offsets[end] - batch.offsets[begin]);
  for (int step = 0; step < mark; ++step) results.seconds[step] = queue_->seconds_between(step, step + 1);
  return true;
}

}  // namespace sluice
