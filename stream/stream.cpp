#include "stream/stream.h"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

class ProfilerRange {
 public:
  ProfilerRange(Queue& queue, const char* name) : queue_(queue) { queue.begin_range(name); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() { queue_.end_range(); }

 private:
  Queue& queue_;
};

}  // namespace

Stream::Stream(const Backend& backend, const Sequence& sequence, const MemoryPlan& plan,
               const std::byte* constants, Device* device, bool launches)
    : core_(backend.core()),
      device_(device != nullptr ? *device : backend.device()),
      sequence_(sequence),
      plan_(plan),
      constants_(constants),
      arena_(launches ? device_.allocate(plan.arena_bytes) : Memory(nullptr, nullptr)),
      wanted_destinations_(device_.allocate_pinned(sequence.slots.size() * sizeof(std::byte*))),
      destinations_(device_.allocate(sequence.slots.size() * sizeof(std::byte*))),
      all_slots_(sequence.slots.size()),
      queue_(device_.make_queue(static_cast<int>(sequence.stages.size()) + 3)) {
  std::iota(all_slots_.begin(), all_slots_.end(), 0);
}

void Stream::add_partner(const Backend& backend, Device& device, const std::byte* constants) {
  Memory state = device.allocate_pinned(state_bytes(plan_.batch_events));
  Memory rows = device.allocate_pinned(plan_.bytes(sequence_, sequence_.shared_slot));
  partners_.push_back({std::move(state), std::move(rows),
                       std::make_unique<Stream>(backend, sequence_, plan_, constants, &device)});
}

void Stream::record() {
  is_recorded_ = queue_->begin_recording();
  if (!is_recorded_) return;
  enqueue_stages(plan_.batch_events, {});
  queue_->end_recording();
}

void Stream::fill_arena(uint8_t value) const {
  device_.fill(arena_.get(), plan_.arena_bytes, value);
  for (const Partner& partner : partners_)
    partner.stream->device_.fill(partner.stream->arena_.get(), plan_.arena_bytes, value);
}

size_t Stream::state_bytes(int events) const {
  return BatchState::bytes(static_cast<int>(sequence_.slots.size()), events);
}

Launch Stream::launch_of(int events) const {
  Launch launch;
  launch.arena = arena_.get();
  launch.constants = constants_;
  launch.raw = launch.arena + plan_.raw_at;
  launch.raw_offsets = reinterpret_cast<const uint32_t*>(launch.arena + plan_.offsets_at);
  launch.state = BatchState(launch.arena, static_cast<int>(sequence_.slots.size()));
  launch.events = events;
  return launch;
}

void Stream::copy_in(const Batch& batch, int begin, int end, std::byte* shared_rows) const {
  const ProfilerRange range(*queue_, "copy in");
  std::byte* arena = arena_.get();
  queue_->zero(arena, state_bytes(end - begin));
  queue_->copy_in(arena + plan_.offsets_at, reinterpret_cast<const std::byte*>(batch.offsets + begin),
                  (end - begin + 1) * sizeof(uint32_t));
  if (batch.slices.empty()) {
    queue_->copy_in(arena + plan_.raw_at, batch.packed + batch.offsets[begin],
                    batch.offsets[end] - batch.offsets[begin]);
  } else {
    queue_->copy_in(arena + plan_.slices_at, batch.packed, batch.sliced_bytes);
  }
  for (const PacketSlice& slice : batch.slices) {
    const int first = std::max(slice.row, begin), last = std::min(slice.row + slice.events, end);
    if (first >= last) continue;
    core_.unpack(*queue_, launch_of(end - begin),
                 {arena + plan_.slices_at + slice.offset, reinterpret_cast<int*>(arena + plan_.starts_at),
                  arena + plan_.raw_at, slice.blocks, first - slice.row, last - first, first - begin});
  }
  auto* wanted = reinterpret_cast<std::byte**>(wanted_destinations_.get());
  for (size_t slot = 0; slot < sequence_.slots.size(); ++slot)
    wanted[slot] = batch.events[begin].repetition ? nullptr : batch.results.collections[slot];
  if (shared_rows != nullptr) wanted[sequence_.shared_slot] = shared_rows;
  queue_->copy_in(destinations_.get(), wanted_destinations_.get(),
                  sequence_.slots.size() * sizeof(std::byte*));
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

void Stream::publish(Launch& launch, std::span<const int> slots, bool even_if_auxiliary) const {
  const ProfilerRange range(*queue_, "hash");
  Publication publication{reinterpret_cast<std::byte* const*>(destinations_.get())};
  for (const int slot : slots) {
    if (!sequence_.slots[slot].physics && !even_if_auxiliary) continue;
    const auto rank =
        static_cast<int>(std::ranges::count_if(std::span(sequence_.slots).first(slot), &Slot::physics));
    if (publication.size == Publication::most) {
      core_.publish(*queue_, launch, publication);
      publication = {publication.destinations};
    }
    const Buffer& buffer = plan_.buffers[slot];
    const Layout& layout = *sequence_.slots[slot].layout;
    publication.collections[publication.size++] = {buffer.offset,
                                                   buffer.capacity,
                                                   slot,
                                                   sequence_.slots[slot].producer,
                                                   rank,
                                                   layout.column_count,
                                                   layout.columns_of(ColumnType::real),
                                                   layout.columns_of(ColumnType::range)};
    publication.typical_bytes += buffer.size.typical * static_cast<int64_t>(layout.row_bytes());
  }
  if (publication.size > 0) core_.publish(*queue_, launch, publication);
}

Division Stream::start_partners(const Batch& batch, int begin, int end) {
  const int divided = sequence_.slots[sequence_.shared_slot].producer;
  Division own{.shares = static_cast<int>(partners_.size()) + 1};
  for (int p = 0; p + 1 < own.shares; ++p) {
    const auto& [state, rows, stream] = partners_[p];
    stream->copy_in(batch, begin, end, rows.get());
    Launch launch = stream->launch_of(end - begin);
    for (int stage = 0; stage <= divided; ++stage)
      stream->enqueue(stage, launch, {p + 1, stage == divided ? own.shares : 1});
    stream->publish(launch, std::array{sequence_.shared_slot}, true);
    stream->queue_->copy_out(state.get(), launch.arena, state_bytes(end - begin));
    own.others[p] = {BatchState(state.get(), static_cast<int>(sequence_.slots.size())), rows.get()};
  }
  return own;
}

void Stream::enqueue_stages(int events, Division division) const {
  Launch launch = launch_of(events);
  for (int stage = 0; stage < static_cast<int>(sequence_.stages.size()); ++stage) {
    const ProfilerRange range(*queue_, sequence_.stages[stage].name.c_str());
    if (partners_.empty() || stage != sequence_.slots[sequence_.shared_slot].producer) {
      enqueue(stage, launch, {});
    } else {
      enqueue(stage, launch, division);
      for (const Partner& partner : partners_) partner.stream->queue_->wait();
      division.is_merging = true;
      enqueue(stage, launch, division);
    }
    if (!sequence_.hashes_at_end) publish(launch, sequence_.stages[stage].slots);
    queue_->mark(stage + 2);
  }
  if (sequence_.hashes_at_end) publish(launch, all_slots_);
}

void Stream::pass(Batch& batch) const {
  std::memset(batch.state_memory, 0, state_bytes(batch.size()));
  batch.results.begin = 0;
  batch.results.end = batch.size();
  batch.results.finished = Clock::now();
}

bool Stream::attempt(Batch& batch, int begin, int end) {
  if (!arena_) {
    pass(batch);
    return true;
  }
  const ProfilerRange range(*queue_, "batch");
  const int last_mark = static_cast<int>(sequence_.stages.size()) + 2;
  queue_->mark(0);
  const Division division = partners_.empty() ? Division{} : start_partners(batch, begin, end);
  copy_in(batch, begin, end);
  queue_->mark(1);
  if (is_recorded_ && end - begin == plan_.batch_events) {
    queue_->replay();
  } else {
    enqueue_stages(end - begin, division);
  }
  queue_->copy_out(batch.state_memory, arena_.get(), state_bytes(end - begin));
  queue_->mark(last_mark);
  queue_->wait();

  BatchResults& results = batch.results;
  if (results.state.overflow() != 0) return false;
  results.begin = begin;
  results.end = end;
  results.finished = Clock::now();
  results.bytes_in_use =
      plan_.bytes_in_use(sequence_, results.state, batch.offsets[end] - batch.offsets[begin]);
  for (int step = 0; step < last_mark; ++step)
    results.seconds[step] = queue_->seconds_between(step, step + 1);
  return true;
}

}  // namespace sluice
