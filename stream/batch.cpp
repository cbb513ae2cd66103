#include "stream/batch.h"

#include <algorithm>

namespace sluice {

Batch::Batch(Device& device, const Sequence& sequence, const MemoryPlan& plan, bool with_collections,
             std::span<const int> only) {
  const auto pinned = [&](size_t bytes) { return memory_.emplace_back(device.allocate_pinned(bytes)).get(); };
  const auto slots = static_cast<int>(sequence.slots.size());
  events.reserve(plan.batch_events);
  slices.reserve(plan.batch_events);
  offsets = reinterpret_cast<uint32_t*>(pinned((plan.batch_events + 1) * sizeof(uint32_t)));
  state_memory = pinned(sequence.state_bytes(plan.batch_events));
  results.state = BatchState(state_memory, slots);
  results.seconds.resize(sequence.stages.size() + 2);
  for (int slot = 0; slot < slots; ++slot) {
    const bool is_asked = with_collections && (only.empty() || std::ranges::count(only, slot) > 0);
    const bool wanted = (is_asked || sequence.is_of_a_line(slot)) && sequence.slots[slot].physics;
    results.collections.push_back(wanted ? pinned(plan.bytes(sequence, slot)) : nullptr);
  }
}

}  // namespace sluice
