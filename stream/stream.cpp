#include "stream/stream.h"

namespace sluice {

Stream::Stream(const Backend& backend, const Sequence& sequence, const MemoryPlan& plan,
               const std::byte* constants)
    : core_(backend.core()),
      device_(backend.device()),
      sequence_(sequence),
      plan_(plan),
      constants_(constants),
      arena_(device_.allocate(plan.arena_bytes)),
      queue_(device_.make_queue(static_cast<int>(sequence.stages.size()) + 3)) {}

void Stream::fill_arena(uint8_t value) const { device_.fill(arena_.get(), plan_.arena_bytes, value); }

void Stream::enqueue(int stage, Launch& launch, const Batch& batch, bool with_collections) {
  const std::vector<int>& slots = sequence_.stages[stage].slots;
  launch.number = stage * launches_per_stage;
  launch.scratch = {};
  for (const int slot : slots) {
    if (sequence_.slots[slot].kind == Slot::Kind::scratch) launch.scratch = plan_.buffers[slot];
  }
  sequence_.stages[stage].algorithm->enqueue(*queue_, launch);

  // Publishing at once lets a buffer be reused after its last reader.
  launch.scratch = {};
  for (const int slot : slots) {
    if (!sequence_.slots[slot].physics) continue;
    const Layout& layout = *sequence_.slots[slot].layout;
    Publication publication{plan_.buffers[slot],
                            layout.column_count,
                            {},
                            with_collections ? batch.results.collections[slot] : nullptr};
    for (int c = 0; c < layout.column_count; ++c) publication.columns[c] = layout.columns[c].type;
    core_.publish(*queue_, launch, publication);
  }
}

bool Stream::attempt(Batch& batch, int begin, int end) {
  const auto slots = static_cast<int>(sequence_.slots.size());
  const size_t state_bytes = BatchState::bytes(slots, end - begin);
  const size_t raw_bytes = batch.offsets[end] - batch.offsets[begin];
  std::byte* arena = arena_.get();
  Launch launch;
  launch.arena = arena;
  launch.constants = constants_;
  launch.raw = arena + plan_.raw_at;
  launch.raw_offsets = reinterpret_cast<const uint32_t*>(arena + plan_.offsets_at);
  launch.state = BatchState(arena, slots);
  launch.events = end - begin;

  int mark = 0;
  queue_->mark(mark++);
  queue_->zero(arena, state_bytes);
  queue_->copy_in(arena + plan_.offsets_at, reinterpret_cast<const std::byte*>(batch.offsets + begin),
                  (end - begin + 1) * sizeof(uint32_t));
  queue_->copy_in(arena + plan_.raw_at, batch.packed + batch.offsets[begin], raw_bytes);
  queue_->mark(mark++);
  for (int stage = 0; stage < static_cast<int>(sequence_.stages.size()); ++stage) {
    enqueue(stage, launch, batch, !batch.events[begin].repetition);
    queue_->mark(mark++);
  }
  queue_->copy_out(batch.state_memory, arena, state_bytes);
  queue_->mark(mark);
  queue_->wait();

  BatchResults& results = batch.results;
  if (results.state.overflow() != 0) return false;
  results.begin = begin;
  results.end = end;
  results.finished = Clock::now();
  results.bytes_in_use = plan_.bytes_in_use(sequence_, results.state, raw_bytes);
  for (int step = 0; step < mark; ++step) results.seconds[step] = queue_->seconds_between(step, step + 1);
  return true;
}

}  // namespace sluice
