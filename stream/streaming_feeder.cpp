// Fills batches straight from a source. Readers prepare pieces of the input side by side, take turns only to
// give the events their places, and then copy them there side by side again. So no batch depends on their
// number.
#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "stream/feeder.h"
#include "stream/packet.h"
#include "stream/read_ahead.h"

namespace sluice {
namespace {

class StreamingFeeder final : public Feeder {
 public:
  StreamingFeeder(const FeederSetup& setup, int ring_size) : setup_(setup) {
    // A batch ends early once its whole events fill their share.
    constexpr size_t share_per_event = 256 << 10;
    whole_share_ = setup.keep_whole_events ? share_per_event * setup.plan.batch_events : 0;
    for (int i = 0; i < ring_size; ++i) {
      Place& place = places_.emplace_back(setup.allocate(i, setup.plan.raw_capacity));
      if (setup.keep_whole_events)
        place.whole = std::make_unique_for_overwrite<std::byte[]>(std::max(whole_share_, max_event_bytes));
    }
    // Ranks pass over most events, which the source does best by itself.
    const bool is_alone = setup.share.count == 1;
    for (int i = 0; i <= setup.readers; ++i) readers_.emplace_back(setup);
    ReadAheadOptions options{.readers = is_alone ? setup.readers : 0,
                             .holds_packets = setup.keep_whole_events};
    if (is_alone && !setup.needs_rejected_events)
      options.takes_packet = [this](int reader, Packet& packet) { return takes(readers_[reader], packet); };
    ahead_ = setup.source.read_ahead(options);
    for (int i = 0; ahead_ != nullptr && i < setup.readers; ++i) readers_[i].choices.reserve(size_t{1} << 20);
  }

  [[nodiscard]] int readers() const override { return ahead_ != nullptr ? setup_.readers : 1; }

  void feed(int number, Ring& ring) override {
    try {
      while (take_turn(number, ring)) copy_pending(readers_[number], ring);
      copy_pending(readers_[number], ring);
    } catch (...) {
      end_turn(false);
      throw;
    }
  }

 private:
  // One of the ring's batches.
  struct Place {
    explicit Place(Memory memory) : packed(std::move(memory)) {}
    Memory packed;
    std::unique_ptr<std::byte[]> whole;
    std::atomic<int> pending = 0;  // copies, and one more while events are added
    double progress = 0;
  };
  // An event whose banks were chosen ahead of its turn.
  struct Chosen {
    Bytes banks;
    std::span<const uint64_t> choice;
    size_t packed_bytes;
  };
  struct Copy {
    int place;
    std::byte* to;
    Chosen event;
    std::byte* whole;
    Packet* packet = nullptr;  // in place of the event, a slice of this
    int first = 0, events = 0;
  };
  struct Reader {
    explicit Reader(const FeederSetup& setup)
        : packer(setup.usual.sequence, setup.usual.detector.cabling, false, setup.surveys) {
      chosen.reserve(most_ahead);
      copies.reserve(most_ahead);
    }
    Packer packer;
    const Cabling* cabling = nullptr;  // that it chose with, ahead of knowing the events' own
    std::vector<Chosen> chosen;
    std::vector<uint64_t> choices;
    size_t next = 0;
    const Packet* packet = nullptr;  // of its piece
    std::vector<Copy> copies;
  };
  static constexpr size_t most_ahead = 4096;

  bool takes(Reader& reader, Packet& packet) const {
    if (&reader == &readers_.back()) reader.packer.use(*latest_cabling_);
    const bool fits = fits_whole(reader.packer, packet);
    reader.packet = fits ? &packet : nullptr;
    return fits;
  }

  bool fits_whole(Packer& packer, Packet& packet) const {
    return packer.choose(packet) &&
           std::ranges::max(packet.packed_bytes) + packet.slice_overhead() <= setup_.plan.raw_capacity;
  }

  // Chooses a packet's blocks again, for an event of other conditions. If that fails, the choice stays.
  Flag choose_again(Reader& reader, Ring& ring, Packet& packet) {
    close_slice(reader);
    copy_pending(reader, ring);
    const Cabling& before = *packet.cabling;
    Packer& packer = setup_.packer;
    if (fits_whole(packer, packet)) return {};
    if (packer.packet_fault()) return packer.packet_fault();
    packer.use(before);
    packer.choose(packet);
    return {0, Cause::too_many_bytes, 0, static_cast<uint32_t>(setup_.plan.raw_capacity)};
  }

  // An event with a flag is chosen again in its turn, when its faults count.
  static void choose_ahead(Reader& reader, const RawEvent& event) {
    if (reader.chosen.size() == most_ahead || reader.packer.choose(event)) return;
    const std::span<const uint64_t> choice = reader.packer.choice();
    if (reader.choices.size() + choice.size() > reader.choices.capacity()) return;
    reader.choices.insert(reader.choices.end(), choice.begin(), choice.end());
    reader.chosen.push_back(
        {event.banks, std::span(reader.choices).last(choice.size()), reader.packer.packed_bytes()});
  }

  // False once the input has ended.
  bool take_turn(int number, Ring& ring) {
    Reader& reader = readers_[number];
    reader.chosen.clear();
    reader.choices.clear();
    reader.next = 0;
    reader.packet = nullptr;
    std::unique_lock claiming(claim_mutex_);
    if (has_ended_) return false;
    const bool has_piece = ahead_ != nullptr && ahead_->claim(number);
    const uint64_t turn = claims_++;
    if (has_piece) {
      claiming.unlock();
      reader.packer.use(*(reader.cabling = latest_cabling_));
      ahead_->prepare(number, [&](const RawEvent& event) { choose_ahead(reader, event); });
    }
    {
      std::unique_lock lock(turn_mutex_);
      turn_passed_.wait(lock, [&] { return has_ended_ || turn_ == turn; });
      if (has_ended_) return false;
    }
    if (ahead_ != nullptr) ahead_->serve(has_piece ? number : -1);
    bool goes_on = true;
    try {
      while (goes_on && !(has_piece && ahead_->is_used_up())) {
        goes_on = take_event(reader, ring, has_piece);
        if (goes_on && !has_piece && ahead_ != nullptr && ahead_->catch_up()) break;
      }
      if (!goes_on) close_batch(reader, ring);
    } catch (...) {
      end_turn(false);  // while no other reader can claim
      throw;
    }
    end_turn(goes_on);
    return goes_on;
  }

  void end_turn(bool goes_on) {
    const std::scoped_lock lock(turn_mutex_);
    ++turn_;
    if (!goes_on) has_ended_ = true;
    turn_passed_.notify_all();
  }

  bool take_event(Reader& reader, Ring& ring, bool has_piece) {
    EventSource& source = setup_.source;
    if (position_ >= setup_.max_events || must_stop(setup_.stop)) return false;
    if (!is_wanted(setup_.share, position_)) return pass_over(setup_, position_++) && !must_stop(setup_.stop);
    if (batch_ != nullptr && !source.is_ready_by(batch_->results.opened + setup_.max_wait)) {
      close_batch(reader, ring);
      copy_pending(reader, ring);
    }
    const std::optional<RawEvent> event = next_event(setup_);
    // A source that is told to stop as well may have cut this event short.
    if (must_stop(setup_.stop) || !event) return false;
    if (batch_ != nullptr && !share_a_batch(batch_->events[0].raw, *event, setup_.surveys))
      close_batch(reader, ring);
    if (const Cabling* own = &event->conditions->detector.cabling; latest_cabling_ != own)
      latest_cabling_ = own;
    if (!(event->packet != nullptr ? add_from_packet(reader, ring, *event) : add(reader, ring, *event)))
      return false;
    if (batch_->size() == setup_.plan.batch_events) close_batch(reader, ring);
    // Without a piece, nothing outlives the source's next record.
    if (!has_piece) copy_pending(reader, ring);
    return true;
  }

  static const Chosen* chosen_ahead(Reader& reader, const RawEvent& event) {
    if (event.damage != Damage::none || flag_of_setup(event) ||
        reader.cabling != &event.conditions->detector.cabling)
      return nullptr;
    // Nearly always the next.
    for (size_t i = reader.next; i < reader.chosen.size(); ++i) {
      if (reader.chosen[i].banks.data() != event.banks.data()) continue;
      reader.next = i + 1;
      return &reader.chosen[i];
    }
    return nullptr;
  }

  // These two return false if the run has failed.
  bool add(Reader& reader, Ring& ring, RawEvent event) {
    const Chosen* ahead = chosen_ahead(reader, event);
    Packer& packer = setup_.packer;
    const Flag flag = ahead != nullptr ? Flag{} : packer.choose(event);
    const Chosen chosen =
        ahead != nullptr ? *ahead : Chosen{event.banks, packer.choice(), packer.packed_bytes()};
    const size_t whole = setup_.keep_whole_events ? event.banks.size() : 0;
    if (whole > max_event_bytes) {
      throw std::length_error(fmt::format("event {} is too large to write or validate: the limit is {} MiB",
                                          position_, max_event_bytes >> 20));
    }
    if (batch_ != nullptr &&
        (!batch_->slices.empty() || packed_end() + chosen.packed_bytes > setup_.plan.raw_budget ||
         whole_end_ + whole > whole_share_))
      close_batch(reader, ring);
    if (batch_ == nullptr && !open_batch(reader, ring)) return false;

    Place& place = places_[place_];
    const Copy copy{place_, place.packed.get() + packed_end(), chosen,
                    whole > 0 ? &place.whole[whole_end_] : nullptr};
    ahead != nullptr ? defer(reader, copy) : carry_out(copy);
    whole_end_ += whole;
    const Weight weight = packer.weigh(event);
    event.banks = {copy.whole, whole};
    append(event, flag, weight, chosen.packed_bytes);
    return true;
  }

  bool add_from_packet(Reader& reader, Ring& ring, RawEvent event) {
    Packet& packet = *event.packet;
    Flag flag = flag_of_setup(event);
    if (!flag && packet.cabling != &event.conditions->detector.cabling)
      flag = choose_again(reader, ring, packet);
    const size_t packed = packet.packed_bytes[event.place], overhead = packet.slice_overhead();
    if (batch_ != nullptr &&
        (batch_->slices.empty() || packed_end() + packed > setup_.plan.raw_budget ||
         packed_end() + packed + slice_overheads_ + (is_slicing_ ? 0 : overhead) > setup_.plan.raw_capacity))
      close_batch(reader, ring);
    if (batch_ == nullptr && !open_batch(reader, ring)) return false;
    if (!std::exchange(is_slicing_, true)) {
      slice_overheads_ += overhead;
      batch_->slices.push_back({.row = batch_->size(),
                                .blocks = static_cast<int>(packet.wanted.blocks.size()),
                                .offset = batch_->sliced_bytes,
                                .packet = setup_.keep_whole_events ? packet.shared_from_this() : nullptr});
      slice_ = {
          place_, places_[place_].packed.get() + batch_->sliced_bytes, {}, nullptr, &packet, event.place, 0};
    }
    ++slice_.events;
    event.banks = {};
    if (!setup_.keep_whole_events) event.packet = nullptr;
    append(event, flag, packet.weights[event.place], packed);
    if (event.place + 1 < packet.events) return true;
    close_slice(reader);
    // Only the packet of the reader's own piece is sure to outlast this turn.
    if (&packet != reader.packet) copy_pending(reader, ring);
    return true;
  }

  [[nodiscard]] size_t packed_end() const { return batch_->offsets[batch_->size()]; }

  void append(RawEvent event, Flag flag, Weight weight, size_t packed_bytes) {
    batch_->offsets[batch_->size() + 1] = packed_end() + packed_bytes;
    event.runs = {};
    batch_->events.push_back({position_++, false, flag, event, weight});
  }

  void close_slice(Reader& reader) {
    if (!std::exchange(is_slicing_, false)) return;
    PacketSlice& slice = batch_->slices.back();
    slice.events = slice_.events;
    // Each fragment has two bytes for its size, where a packed event has an entry.
    const size_t spared = (sizeof(BankEntry) - sizeof(uint16_t)) * slice.blocks * slice.events;
    batch_->sliced_bytes +=
        (packed_end() - batch_->offsets[slice.row] - spared + slice_.packet->slice_overhead()) / 4 * 4;
    defer(reader, slice_);
  }

  bool open_batch(Reader& reader, Ring& ring) {
    // The batches that it would wait for may be waiting for this reader.
    if (!ring.has_room()) copy_pending(reader, ring);
    batch_ = ring.open(place_);
    if (batch_ == nullptr) return false;
    places_[place_].pending = 1;
    batch_->packed = places_[place_].packed.get();
    whole_end_ = slice_overheads_ = 0;
    return true;
  }

  void close_batch(Reader& reader, Ring& ring) {
    if (batch_ == nullptr) return;
    close_slice(reader);
    const double by_count = static_cast<double>(position_) / static_cast<double>(setup_.max_events);
    places_[place_].progress =
        std::max(setup_.source.progress(), setup_.max_events == UINT64_MAX ? -1 : by_count);
    batch_ = nullptr;
    release(place_, ring);
  }

  void release(int place, Ring& ring) {
    if (--places_[place].pending == 0) ring.hand_on(place, places_[place].progress);
  }

  void defer(Reader& reader, const Copy& copy) {
    ++places_[copy.place].pending;
    reader.copies.push_back(copy);
  }

  static void carry_out(const Copy& copy) {
    if (copy.packet != nullptr) return copy.packet->write_slice(copy.first, copy.events, copy.to);
    Packer::write(copy.event.banks, copy.event.choice, {copy.to, copy.event.packed_bytes});
    if (copy.whole != nullptr) std::memcpy(copy.whole, copy.event.banks.data(), copy.event.banks.size());
  }

  void copy_pending(Reader& reader, Ring& ring) {
    for (const Copy& copy : reader.copies) {
      carry_out(copy);
      release(copy.place, ring);
    }
    reader.copies.clear();
  }

  FeederSetup setup_;
  size_t whole_share_;
  std::deque<Place> places_;
  std::deque<Reader> readers_;  // and one more, for the packets that next() opens itself
  ReadAhead* ahead_;
  std::atomic<const Cabling*> latest_cabling_ = &setup_.usual.detector.cabling;

  std::mutex claim_mutex_, turn_mutex_;
  std::condition_variable turn_passed_;
  uint64_t claims_ = 0, turn_ = 0;
  std::atomic<bool> has_ended_ = false;

  // For the reader whose turn it is.
  uint64_t position_ = 0;
  Batch* batch_ = nullptr;  // that takes events
  int place_ = 0;
  size_t whole_end_ = 0, slice_overheads_ = 0;
  bool is_slicing_ = false;
  Copy slice_{};
};

}  // namespace

std::unique_ptr<Feeder> stream_events(const FeederSetup& setup, int ring_size) {
  return std::make_unique<StreamingFeeder>(setup, ring_size);
}

}  // namespace sluice
