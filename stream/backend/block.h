// What a kernel works with: its event's data, scratch memory, and a way to give up on the event.
#pragma once

#include "stream/backend/loops.h"
#include "stream/declaration.h"
#include "stream/packed_event.h"

namespace sluice {

template <class T>
using ListOrArray = std::conditional_t<std::is_base_of_v<Scratch, T>, T, T*>;

class Block : public Loops {
 public:
  SLUICE_DEVICE Block(const Team& team, const Launch& launch, int event, int part)
      : Loops(team), launch_(launch), event_(event), part_(part) {}

  // Which of its event's blocks this is.
  [[nodiscard]] SLUICE_DEVICE int part() const { return part_; }
  [[nodiscard]] SLUICE_DEVICE int parts() const { return launch_.parts; }
  // This block's share of n items, where a launch has several blocks per event.
  [[nodiscard]] SLUICE_DEVICE Range share(int n) const {
    const int each = (n + launch_.parts - 1) / launch_.parts;
    return {min(part_ * each, n), min((part_ + 1) * each, n)};
  }

  // The same for work that goes better in bulk: `least` items or more, and all for a block of one thread.
  [[nodiscard]] SLUICE_DEVICE Range bulk_share(int n, int least) const {
    const int each = is_serial ? n : max((n + launch_.parts - 1) / launch_.parts, least);
    const int begin = min((is_serial ? min(part_, 1) : part_) * each, n);
    return {begin, min(begin + each, n)};
  }

  // Loops over a block's share, so that the blocks of an event together give each of its n items a thread.
  template <class Body>
  SLUICE_DEVICE void for_share(int n, Body body) const {
    const Range mine = share(n);
    SLUICE_SHORT_LOOP
    for (int i = mine.begin + thread(); i < mine.end; i += threads()) body(i);
    sync();
  }

  // The same for a body(Lanes).
  template <class Body>
  SLUICE_DEVICE void for_share_of_lanes(int n, Body body) const {
    const Range mine = share(n);
    for_lanes(mine.size(), [&](Lanes at) { body(at.moved_by(mine.begin)); });
  }

  template <class Collection>
  [[nodiscard]] SLUICE_DEVICE typename Collection::View read(const Input<Collection>& input) const {
    return view<typename Collection::View>(input, rows(input));
  }

  template <class Collection>
  [[nodiscard]] SLUICE_DEVICE typename Collection::View read(const OptionalInput<Collection>& input) const {
    return view<typename Collection::View>(input, input.is_connected ? rows(input) : Range{0, 0});
  }

  template <class Data>
  [[nodiscard]] SLUICE_DEVICE const Data& read(const Constants<Data>& constants) const {
    return *reinterpret_cast<const Data*>(launch_.constants + constants.offset);
  }

  [[nodiscard]] SLUICE_DEVICE BankList read(const Banks& banks) const {
    const BankList found = find_banks(packed(), banks.type);
    return found.size > 0 || banks.second_type == 0 ? found : find_banks(packed(), banks.second_type);
  }

  // Gives the event n rows, all of which the kernel must write. Ask failed() before using them.
  // All threads call it, once per output, in a launch with one block per event.
  template <class Collection>
  SLUICE_DEVICE typename Collection::MutableView reserve(const Output<Collection>& output, int n) {
    Range taken{0, 0};
    if (n > output.size.limit) {
      raise(Cause::too_many_rows, 0, output.slot);
    } else if (uint64_t first = 0; take(output, n, first)) {
      taken = {static_cast<int32_t>(first), static_cast<int32_t>(first) + n};
      if (thread() == 0) launch_.state.set_rows(event_, output.slot, taken);
    }
    return view<typename Collection::MutableView>(output, taken);
  }

  // Takes back all but the first n of the rows that this launch reserved. All threads call it.
  template <class Collection>
  SLUICE_DEVICE typename Collection::MutableView trim(const Output<Collection>& output, int n) const {
    sync();
    const int first = rows(output).begin;
    sync();
    if (thread() == 0) launch_.state.set_rows(event_, output.slot, {first, first + n});
    return view<typename Collection::MutableView>(output, {first, first + n});
  }

  // The rows that an earlier launch of this algorithm reserved.
  template <class Collection>
  [[nodiscard]] SLUICE_DEVICE typename Collection::MutableView reopen(
      const Output<Collection>& output) const {
    return view<typename Collection::MutableView>(output, rows(output));
  }

  // The rows of a shared output that another device made for this event. If that device flagged the event or
  // ran out of room, so does this one. All threads call it.
  template <class Collection>
  [[nodiscard]] SLUICE_DEVICE typename Collection::View read(const Output<Collection>& shared,
                                                             const Division::Other& other) {
    const uint64_t flag = other.state.flag(event_);
    if (flag != 0) atomic_max(launch_.state.flag(event_), flag);
    if (other.state.overflow() != 0) atomic_store(launch_.state.overflow(), uint64_t{launch_.number});
    const bool is_sound = flag == 0 && other.state.overflow() == 0;
    failed_ = failed_ || !is_sound;
    const Range range = is_sound ? other.state.rows(event_, shared.slot) : Range{0, 0};
    return {{other.rows, shared.capacity, static_cast<size_t>(range.begin)}, range.size()};
  }

  // An array, or a list of them, that lives as long as the block. All threads call it. Ask failed() before
  // using it. On a GPU the first arrays go to shared memory, so ask for the busiest ones first.
  template <class T, class... Counts>
  SLUICE_DEVICE ListOrArray<T> scratch(Counts... counts) {
    return lay_out<T>(fast_bytes_ - fast_used_, counts...);
  }

  // The same without using a GPU's shared memory.
  template <class T, class... Counts>
  SLUICE_DEVICE ListOrArray<T> global_scratch(Counts... counts) {
    return lay_out<T>(0, counts...);
  }

  // with_shared<List>(counts...)(body) calls body(list), with arrays that live as long as that call. They are
  // all in a GPU's shared memory if they fit, and the body is compiled once more for that case, so that its
  // accesses are known to be shared. The body is skipped where failed() holds. All threads call it, and ask
  // failed() afterwards.
  template <class List, class... Counts>
  [[nodiscard]] SLUICE_DEVICE auto with_shared(Counts... counts) {
    return [this, counts...](auto body) {
      const size_t used = fast_used_;
      if constexpr (!is_serial) {
        const ScratchCursor needs = List{{}, counts...}.cursor;
        if (used + needs.slow_used <= fast_bytes_) {
          count_scratch(needs.counted);
          if (failed()) return;
          fast_used_ += needs.slow_used;
          body(List{{{.is_measuring = false, .slow = fast_memory_ + used}}, counts...});
          fast_used_ = used;
          return sync();
        }
      }
      const List list = global_scratch<List>(counts...);
      if (!failed()) body(list);
      fast_used_ = used;
      sync();
    };
  }

  // Lets this block take more than an equal part of its event's scratch. All together must stay within it.
  SLUICE_DEVICE void share_scratch_unevenly() { is_uneven_ = true; }

  // Any thread may flag the event. Later launches skip it, and it is kept whole.
  SLUICE_DEVICE void flag(Cause cause) { raise(cause, 0, 0); }
  SLUICE_DEVICE void flag(Cause cause, const Bank& bank) {
    raise(cause, bank.type, bank.version << Flag::version_shift | Flag::has_version | bank.source);
  }

  // Rejects the event as too busy, but for lines that always fire. Later launches skip it.
  SLUICE_DEVICE void reject() { raise(Cause::none, 0, 0); }

  // The size of all the event's banks that the sequence reads.
  [[nodiscard]] SLUICE_DEVICE int raw_bytes() const {
    // The number of banks counts, but not the rest of the directory.
    return static_cast<int>(launch_.raw_offsets[event_ + 1] - launch_.raw_offsets[event_] + sizeof(int32_t)) -
           directory_bytes(reinterpret_cast<const PackedHeader*>(packed())->types);
  }

  // Whether the event is flagged or a buffer is full. All threads call it, and then all return.
  [[nodiscard]] SLUICE_DEVICE bool failed() const { return vote(failed_); }

  // Adds up what each thread has counted. All threads call it.
  SLUICE_DEVICE void tally(const Counter& counter, int mine) const {
    add_up(launch_.state.counter(event_, counter.slot), mine);
  }

  // Adds this event's value to a mean. All threads call it, in a launch with one block per event.
  SLUICE_DEVICE void measure(const Mean& mean, float value) const {
    if (thread() != 0) return;
    const int64_t fixed = to_int(value * Mean::one, -Mean::largest * Mean::one, Mean::largest * Mean::one);
    atomic_add(launch_.state.counter(event_, mean.sum.slot), static_cast<uint64_t>(fixed));
    atomic_add(launch_.state.counter(event_, mean.events.slot), uint64_t{1});
  }

  // Any thread may enter a value, or add hits to a source. Hits may be taken back, and a source of -1 is
  // none.
  SLUICE_DEVICE void enter(const Histogram& histogram, float value) const {
    atomic_add(launch_.bins[histogram.bin_of(value)], 1);
  }
  SLUICE_DEVICE void enter_hits(const Histogram& histogram, int source, int hits) const {
    atomic_add(launch_.bins[histogram.first + 1 + source], hits);
  }

  // For the engine's own kernels.
  [[nodiscard]] SLUICE_DEVICE Range rows(const Buffer& buffer) const {
    return launch_.state.rows(event_, buffer.slot);
  }
  [[nodiscard]] SLUICE_DEVICE std::byte* memory(const Buffer& buffer) const {
    return launch_.arena + buffer.offset;
  }
  // The stages before this one have run whole for the event.
  [[nodiscard]] SLUICE_DEVICE int finished_stages() const {
    if (launch_.state.overflow() != 0) return 0;
    const int flagged = Flag::from(launch_.state.flag(event_)).launch;
    return flagged == 0 ? INT32_MAX : flagged / launches_per_stage;
  }
  SLUICE_DEVICE void add_to_hash(uint64_t mine) const { add_up(launch_.state.hash(event_), mine); }

  // Faults of this very launch do not count: not all threads and blocks would see them.
  [[nodiscard]] SLUICE_DEVICE bool cancelled() const {
    const uint64_t overflow = atomic_load(launch_.state.overflow());
    const uint16_t flagged = Flag::from(atomic_load(launch_.state.flag(event_))).launch;
    return (overflow != 0 && overflow < launch_.number) || (flagged != 0 && flagged < launch_.number);
  }

 private:
  [[nodiscard]] SLUICE_DEVICE const std::byte* packed() const {
    return launch_.raw + (launch_.raw_offsets[event_] - launch_.raw_offsets[0]);
  }

  template <class View>
  [[nodiscard]] SLUICE_DEVICE View view(const Buffer& buffer, Range range) const {
    return View({memory(buffer), buffer.capacity, static_cast<size_t>(range.begin)}, range.size());
  }

  SLUICE_DEVICE bool count_scratch(size_t bytes) {
    scratch_bytes_ += bytes;
    if (scratch_bytes_ * (is_uneven_ ? 1 : launch_.parts) <= static_cast<size_t>(launch_.scratch.size.limit))
      return true;
    raise(Cause::too_much_scratch, 0, 0);
    return false;
  }

  template <class List, class... Counts>
  SLUICE_DEVICE ListOrArray<List> lay_out(size_t fast_room, Counts... counts) {
    if constexpr (std::is_base_of_v<Scratch, List>) {
      // A CPU's blocks each have the whole pool, so there all is one piece.
      const ScratchCursor needs = List{{{.fast_room = is_serial ? 0 : fast_room}}, counts...}.cursor;
      ScratchCursor cursor{false, launch_.arena + launch_.scratch.offset, fast_memory_ + fast_used_,
                           needs.fast_room};
      if (count_scratch(needs.counted)) {
        uint64_t first = is_serial ? fast_used_ : 0;
        fast_used_ += is_serial ? needs.slow_used : needs.fast_used;
        if constexpr (is_serial) {
          atomic_max(launch_.state.used(launch_.scratch.slot), uint64_t{fast_used_});
        } else if (needs.slow_used > 0) {
          take(launch_.scratch, needs.slow_used, first);
        }
        cursor.slow += first;
      }
      return List{{cursor}, counts...};
    } else {
      return lay_out<ScratchArray<List>>(fast_room, static_cast<int>(counts)...).items;
    }
  }

  // Which event gets which part of a buffer is left to chance, and reaches no result.
  SLUICE_DEVICE bool take(const Buffer& buffer, uint64_t amount, uint64_t& first) {
    first = broadcast(thread() == 0 ? atomic_add(launch_.state.used(buffer.slot), amount) : 0);
    if (first + amount <= buffer.capacity) return true;
    atomic_store(launch_.state.overflow(), uint64_t{launch_.number});
    failed_ = true;
    return false;
  }

  SLUICE_DEVICE void raise(Cause cause, int bank_type, int detail) {
    const Flag flag{launch_.number, cause, static_cast<uint8_t>(bank_type), static_cast<uint32_t>(detail)};
    atomic_max(launch_.state.flag(event_), flag.word());
    failed_ = true;
  }

  SLUICE_DEVICE void add_up(uint64_t& target, uint64_t mine) const {
    const uint64_t total = sum(mine);
    if (thread() == 0) atomic_add(target, total);
  }

  const Launch& launch_;
  int event_;
  int part_;
  size_t scratch_bytes_ = 0;
  size_t fast_used_ = 0;
  bool failed_ = false;
  bool is_uneven_ = false;
};

}  // namespace sluice
