#include "stream/memory_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "stream/error.h"
#include "stream/raw_event.h"

namespace sluice {
namespace {

// Rows and raw offsets are 32-bit. A batch that needs more is split, or ends early.
constexpr int64_t max_rows = int64_t{1} << 30;

size_t capacity_for(Size size, double events) {
  const auto typical = static_cast<int64_t>(static_cast<double>(size.typical) * events);
  return round_up(std::max(size.limit, typical), 64);
}

// Largest first, each at the lowest offset that is free for all of its life.
void place(const Sequence& sequence, MemoryPlan& plan) {
  std::vector<int> order(sequence.slots.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int slot) { return plan.bytes(sequence, slot); });
  const size_t start = plan.arena_bytes;
  std::vector<int> placed;  // by offset
  const auto offset_of = [&](int slot) { return plan.buffers[slot].offset; };
  for (const int slot : order) {
    const Slot& mine = sequence.slots[slot];
    size_t offset = start;
    for (const int other : placed) {
      const Slot& theirs = sequence.slots[other];
      if (theirs.last_reader < mine.producer || mine.last_reader < theirs.producer) continue;
      if (offset + plan.bytes(sequence, slot) <= offset_of(other)) break;
      offset = std::max(offset, offset_of(other) + plan.bytes(sequence, other));
    }
    plan.buffers[slot].offset = offset;
    plan.arena_bytes = std::max(plan.arena_bytes, offset + plan.bytes(sequence, slot));
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), slot);
  }
}

// With room for `typical_events`, or for `small_events` where every event takes the same.
MemoryPlan lay_out(const Sequence& sequence, int batch_events, double typical_events, double small_events) {
  const auto slots = static_cast<int>(sequence.slots.size());
  MemoryPlan plan;
  plan.batch_events = batch_events;
  plan.offsets_at = round_up(sequence.state_bytes(batch_events), memory_alignment);
  plan.raw_at = plan.offsets_at + round_up((batch_events + 1) * sizeof(uint32_t), memory_alignment);
  plan.raw_capacity = std::min<size_t>(capacity_for(sequence.raw_bytes(), typical_events), max_rows);
  plan.arena_bytes = plan.raw_at + round_up(plan.raw_capacity, memory_alignment);
  for (int s = 0; s < slots; ++s) {
    const Slot& slot = sequence.slots[s];
    size_t capacity =
        capacity_for(slot.size, slot.size.typical == slot.size.limit ? small_events : typical_events);
    // An odd number of cache lines per column, or all columns would compete for the same cache sets.
    if (slot.kind == Slot::Kind::collection) capacity = std::min<size_t>(capacity, max_rows) + 16;
    plan.buffers.push_back({slot.size, 0, capacity, s});
  }
  plan.slices_at = plan.arena_bytes;
  plan.starts_at = plan.slices_at + round_up(plan.raw_capacity, memory_alignment);
  place(sequence, plan);
  // A fragment has four bytes there, and at least eight in its packed event. So has a block.
  plan.arena_bytes =
      std::max(plan.arena_bytes, plan.starts_at + round_up(plan.raw_capacity / 2, memory_alignment));
  return plan;
}

}  // namespace

size_t MemoryPlan::bytes(const Sequence& sequence, int slot) const {
  return round_up(buffers[slot].capacity * sequence.slots[slot].unit_bytes(), memory_alignment);
}

size_t MemoryPlan::bytes_in_use(const Sequence& sequence, const BatchState& state, size_t raw_bytes) const {
  size_t peak = 0;
  for (int stage = 0; stage < static_cast<int>(sequence.stages.size()); ++stage) {
    size_t alive = 0;
    for (const Buffer& buffer : buffers) {
      const Slot& slot = sequence.slots[buffer.slot];
      if (slot.producer <= stage && stage <= slot.last_reader)
        alive += state.used(buffer.slot) * slot.unit_bytes();
    }
    peak = std::max(peak, alive);
  }
  return raw_at + raw_bytes + peak;
}

size_t least_arena_bytes(const Sequence& sequence, int batch_events) {
  return lay_out(sequence, batch_events, 0, 0).arena_bytes;
}

MemoryPlan plan_memory(Sequence& sequence, int batch_events, size_t max_arena_bytes, size_t batch_bytes) {
  const auto event_bytes = static_cast<size_t>(sequence.raw_bytes().typical);
  const size_t typical_events = std::clamp<size_t>(batch_bytes / event_bytes, 1, batch_events);
  // A batch that ends by its bytes takes more events if they are small, and then perhaps more of one
  // detector.
  auto events =
      static_cast<double>(std::min<size_t>(typical_events > 1 ? 3 * typical_events : 1, batch_events));
  MemoryPlan plan = lay_out(sequence, batch_events, events, batch_events);
  while (max_arena_bytes != 0 && plan.arena_bytes > max_arena_bytes) {
    if (events == 0) {
      throw ConfigurationError(fmt::format(
          "an arena of {:.0f} MB cannot hold one event at the sequence's limits, which needs {} MB; "
          "raise --memory or lower the limits",
          megabytes(max_arena_bytes), (plan.arena_bytes + 999'999) / 1'000'000));
    }
    events = events > 1 ? 0.95 * events : 0;
    plan = lay_out(sequence, batch_events, events, events);
  }
  // The floor is for sequences that read few banks or none.
  plan.raw_budget = std::min(plan.raw_capacity, std::max<size_t>(typical_events * event_bytes, 64 << 10));
  for (const Buffer& buffer : plan.buffers) {
    for (Buffer* port : sequence.slots[buffer.slot].ports) *port = buffer;
  }
  return plan;
}

}  // namespace sluice
