#include "stream/stream.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "stream/packed_event.h"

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

Stream::Stream(const Backend& backend, const Sequence& sequence, const MemoryPlan& plan, Device* device,
               bool launches)
    : core_(backend.core()),
      device_(device != nullptr ? *device : backend.device()),
      sequence_(sequence),
      plan_(plan),
      constants_(launches ? device_.allocate(sequence.constants_bytes + spare_constants_bytes)
                          : Memory(nullptr, nullptr)),
      arena_(launches ? device_.allocate(plan.arena_bytes) : Memory(nullptr, nullptr)),
      wanted_destinations_(device_.allocate_pinned(sequence.slots.size() * sizeof(std::byte*))),
      destinations_(device_.allocate(sequence.slots.size() * sizeof(std::byte*))),
      all_slots_(sequence.slots.size()),
      queue_(device_.make_queue(static_cast<int>(sequence.stages.size()) + 3)) {
  std::iota(all_slots_.begin(), all_slots_.end(), 0);
}

void Stream::add_partner(const Backend& backend, Device& device) {
  Memory state = device.allocate_pinned(sequence_.state_bytes(plan_.batch_events));
  Memory rows = device.allocate_pinned(plan_.bytes(sequence_, sequence_.shared_slot));
  partners_.push_back(
      {std::move(state), std::move(rows), std::make_unique<Stream>(backend, sequence_, plan_, &device)});
}

void Stream::prepare(std::span<const RunConditions* const> expected, bool graphs) {
  for (const Partner& partner : partners_) partner.stream->prepare(expected, false);
  loaded_ = nullptr;
  load(*expected.front());
  queue_->wait();
  has_graphs_ = graphs;
  for (size_t i = 0; i < expected.size() && graphs_made_ < Queue::recordings; ++i) graph_for(*expected[i]);
}

int Stream::graph_for(const RunConditions& conditions) {
  if (!has_graphs_) return -1;
  const auto known = std::span(recorded_).first(std::min(graphs_made_, Queue::recordings));
  if (const auto found = std::ranges::find(known, conditions.kernels); found != known.end())
    return static_cast<int>(found - known.begin());
  const int number = graphs_made_++ % Queue::recordings;
  has_graphs_ = queue_->begin_recording(number);
  if (!has_graphs_) return -1;
  enqueue_stages(conditions.sequence, plan_.batch_events, {});
  queue_->end_recording();
  recorded_[number] = conditions.kernels;
  return number;
}

void Stream::load(const RunConditions& conditions) {
  const RunConditions* before = std::exchange(loaded_, &conditions);
  if (before == &conditions) return;
  using Piece = RunConditions::Piece;
  const auto& tables = conditions.sequence.tables;
  const bool has_same_places =
      before != nullptr &&
      std::ranges::equal(before->constants, conditions.constants, {}, &Piece::offset, &Piece::offset) &&
      std::ranges::equal(before->sequence.tables, tables, {}, &DerivedTable::offset, &DerivedTable::offset);
  for (size_t i = 0; i < conditions.constants.size(); ++i) {
    const auto [offset, bytes] = conditions.constants[i];
    if (has_same_places && before->constants[i].bytes.data() == bytes.data()) continue;
    queue_->copy_in(constants_.get() + offset, bytes.data(), bytes.size());
    for (const DerivedTable& table : tables) {
      if (table.source_offset == offset)
        table.build(*queue_, constants_.get() + table.offset, constants_.get() + offset);
    }
  }
}

void Stream::fill_arena(uint8_t value) const {
  device_.fill(arena_.get(), plan_.arena_bytes, value);
  for (const Partner& partner : partners_)
    partner.stream->device_.fill(partner.stream->arena_.get(), plan_.arena_bytes, value);
}

Launch Stream::launch_of(int events) const {
  Launch launch;
  launch.arena = arena_.get();
  launch.constants = constants_.get();
  launch.raw = launch.arena + plan_.raw_at;
  launch.raw_offsets = reinterpret_cast<const uint32_t*>(launch.arena + plan_.offsets_at);
  launch.state = BatchState(launch.arena, static_cast<int>(sequence_.slots.size()));
  launch.bins = reinterpret_cast<int*>(launch.arena + sequence_.state_bytes(events)) - sequence_.bin_count;
  launch.events = events;
  return launch;
}

void Stream::copy_in(const Batch& batch, int begin, int end, std::byte* shared_rows) const {
  const ProfilerRange range(*queue_, "copy in");
  std::byte* arena = arena_.get();
  queue_->zero(arena, sequence_.state_bytes(end - begin));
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
    // As any other flagged event, it has no banks, and so enters no histogram.
    for (int row = first; row < last; ++row) {
      if (batch.events[row].flag)
        queue_->zero(arena + plan_.raw_at + (batch.offsets[row] - batch.offsets[begin]),
                     sizeof(PackedHeader));
    }
  }
  auto* wanted = reinterpret_cast<std::byte**>(wanted_destinations_.get());
  for (size_t slot = 0; slot < sequence_.slots.size(); ++slot)
    wanted[slot] = batch.events[begin].repetition ? nullptr : batch.results.collections[slot];
  if (shared_rows != nullptr) wanted[sequence_.shared_slot] = shared_rows;
  queue_->copy_in(destinations_.get(), wanted_destinations_.get(),
                  sequence_.slots.size() * sizeof(std::byte*));
}

void Stream::enqueue(const Sequence& kernels, int stage, Launch& launch, const Division& division) const {
  launch.number = stage * launches_per_stage;
  launch.scratch = {};
  for (const int slot : sequence_.stages[stage].slots) {
    if (sequence_.slots[slot].kind == Slot::Kind::scratch) launch.scratch = plan_.buffers[slot];
  }
  if (division.shares > 1) {
    kernels.stages[stage].algorithm->enqueue_share(*queue_, launch, division);
  } else {
    kernels.stages[stage].algorithm->enqueue(*queue_, launch);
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

void Stream::enter_columns(Launch& launch, Range stages) const {
  const auto is_wanted = [&](const HistogramInfo& info) {
    return info.kind == HistogramInfo::Kind::column && info.stage >= stages.begin && info.stage < stages.end;
  };
  if (std::ranges::none_of(sequence_.histograms, is_wanted)) return;
  const ProfilerRange range(*queue_, "histograms");
  ColumnHistograms what;
  for (const HistogramInfo& info : sequence_.histograms) {
    if (!is_wanted(info)) continue;
    if (what.size == ColumnHistograms::most)
      core_.enter_columns(*queue_, launch, std::exchange(what, ColumnHistograms()));
    const Buffer& buffer = plan_.buffers[info.slot];
    const ColumnInfo* columns = sequence_.slots[info.slot].layout->columns;
    size_t offset = buffer.offset;
    for (int c = 0; c < info.column; ++c) offset += buffer.capacity * width(columns[c].type);
    what.columns[what.size++] = {offset, info.slot, info.stage, columns[info.column].type, info.place};
    what.typical_rows = std::max(what.typical_rows, buffer.size.typical);
  }
  core_.enter_columns(*queue_, launch, what);
}

Division Stream::start_partners(const Batch& batch, int begin, int end) {
  const int divided = sequence_.slots[sequence_.shared_slot].producer;
  Division own{.shares = static_cast<int>(partners_.size()) + 1};
  for (int p = 0; p + 1 < own.shares; ++p) {
    const auto& [state, rows, stream] = partners_[p];
    stream->load(*loaded_);
    stream->copy_in(batch, begin, end, rows.get());
    Launch launch = stream->launch_of(end - begin);
    for (int stage = 0; stage <= divided; ++stage)
      stream->enqueue(loaded_->sequence, stage, launch, {p + 1, stage == divided ? own.shares : 1});
    stream->publish(launch, std::array{sequence_.shared_slot}, true);
    stream->queue_->copy_out(state.get(), launch.arena, sequence_.state_bytes(end - begin));
    own.others[p] = {BatchState(state.get(), static_cast<int>(sequence_.slots.size())), rows.get()};
  }
  return own;
}

void Stream::enqueue_stages(const Sequence& kernels, int events, Division division) const {
  Launch launch = launch_of(events);
  for (int stage = 0; stage < static_cast<int>(sequence_.stages.size()); ++stage) {
    const ProfilerRange range(*queue_, sequence_.stages[stage].name.c_str());
    if (partners_.empty() || stage != sequence_.slots[sequence_.shared_slot].producer) {
      enqueue(kernels, stage, launch, {});
    } else {
      enqueue(kernels, stage, launch, division);
      for (const Partner& partner : partners_) partner.stream->queue_->wait();
      division.is_merging = true;
      enqueue(kernels, stage, launch, division);
    }
    if (!sequence_.hashes_at_end) {
      publish(launch, sequence_.stages[stage].slots);
      enter_columns(launch, {stage, stage + 1});
    }
    queue_->mark(stage + 2);
  }
  if (!sequence_.hashes_at_end) return;
  publish(launch, all_slots_);
  enter_columns(launch, {0, static_cast<int>(sequence_.stages.size())});
}

void Stream::pass(Batch& batch) const {
  std::memset(batch.state_memory, 0, sequence_.state_bytes(batch.size()));
  batch.results.begin = 0;
  batch.results.end = batch.size();
  batch.results.finished = Clock::now();
}

bool Stream::attempt(Batch& batch, int begin, int end) {
  const RunConditions& conditions = *batch.events[begin].raw.conditions;
  batch.results.conditions = &conditions;
  batch.results.bins = {
      reinterpret_cast<int*>(batch.state_memory + sequence_.state_bytes(end - begin)) - sequence_.bin_count,
      static_cast<size_t>(sequence_.bin_count)};
  if (!arena_) {
    pass(batch);
    return true;
  }
  const ProfilerRange range(*queue_, "batch");
  const int last_mark = static_cast<int>(sequence_.stages.size()) + 2;
  const int graph = end - begin == plan_.batch_events ? graph_for(conditions) : -1;
  queue_->mark(0);
  load(conditions);
  const Division division = partners_.empty() ? Division{} : start_partners(batch, begin, end);
  copy_in(batch, begin, end);
  queue_->mark(1);
  if (graph >= 0) {
    queue_->replay(graph);
  } else {
    enqueue_stages(conditions.sequence, end - begin, division);
  }
  queue_->copy_out(batch.state_memory, arena_.get(), sequence_.state_bytes(end - begin));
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
