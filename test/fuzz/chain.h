// Runs a sequence on one event after another, without the threads and allocations of Engine::run.
#pragma once

#include <nlohmann/json.hpp>
#include <utility>

#include "host/detectors/detector.h"
#include "host/io/shipped_files.h"
#include "stream/packer.h"
#include "stream/packet.h"
#include "stream/stream.h"
#include "test/fuzz/inputs.h"

namespace sluice::test::fuzz {

inline const Backend& cpu_backend() {
  static const Backend backend({.name = "cpu"});
  return backend;
}

inline const Complaints unheard{[](const std::string&) {}, [](const std::string&) {}};

class Chain {
 public:
  // `limits` are assignments that keep the arena small.
  Chain(const std::string& name, const std::vector<std::string>& limits)
      : file_(load_sequence(name, limits)),
        sequence_(resolve(file_, cpu_backend())),
        plan_(small_plan(sequence_)),
        packed_(cpu_backend().device().allocate_pinned(2 * plan_.raw_capacity)),
        packer_(sequence_, cabling_),
        batch_(cpu_backend().device(), sequence_, plan_, true),
        stream_(cpu_backend(), sequence_, plan_) {}

  // With the built-in geometry.
  void run(Bytes banks) {
    if (!built_in_) built_in_ = make_detector(file_.detector, {}, "fuzz");
    if (!std::exchange(holds_built_in_, true)) upload(built_in_->conditions());
    check(banks, *built_in_);
  }

  void run(Bytes banks, const Detector& detector) {
    holds_built_in_ = false;
    if (upload(detector.conditions())) check(banks, detector);
  }

  // The device must find the same events in a packet's slices as the host does.
  void run(Packet& packet) {
    if (!holds_built_in_) run(Bytes());
    if (!packer_.choose(packet)) return;
    for (int event = 0; event < std::min(packet.events, 4); ++event) {
      const size_t bytes = packet.packed_bytes[event];
      if (bytes + packet.slice_overhead() > plan_.raw_capacity) return;
      std::vector<std::byte> banks;
      packet.assemble(event, packet.all, banks);
      const uint64_t hash = check(banks, *built_in_);
      require(!batch_.events[0].flag && batch_.offsets[1] == bytes,
              "a packet's banks are chosen as its events' are");
      // Of just that size, so that AddressSanitizer sees its end.
      std::vector<std::byte> slice(bytes + packet.slice_overhead());
      packet.write_slice(event, 1, slice.data());
      batch_.packed = slice.data();
      batch_.slices = {{0, 1, static_cast<int>(packet.wanted.blocks.size()), 0, nullptr}};
      batch_.sliced_bytes = slice.size();
      stream_.fill_arena(0xFF);
      require(stream_.attempt(batch_, 0, 1) && EventResult(plan_, batch_, 0).hash == hash,
              "an event's result is the same from a packet");
      batch_.slices.clear();
    }
  }

 private:
  static MemoryPlan small_plan(Sequence& sequence) {
    for (Slot& slot : sequence.slots) slot.size.typical = std::min(slot.size.typical, slot.size.limit / 2);
    return plan_memory(sequence, 2, 0);
  }

  // False if some are missing.
  bool upload(const Conditions& conditions) {
    try {
      conditions_.emplace(sequence_, conditions);
    } catch (const ConfigurationError&) {
      return false;
    }
    stream_.prepare(std::array{&std::as_const(*conditions_)}, false);
    return true;
  }

  // AddressSanitizer sees the arena as one allocation. So a kernel that strays within it has to show by its
  // result, which must depend neither on what the arena held nor on the event beside it.
  uint64_t check(Bytes banks, const Detector& detector) {
    const Flag flag = packer_.choose({banks});
    const RawEvent event{.banks = banks, .conditions = conditions_ ? &*conditions_ : nullptr};
    batch_.packed = packed_.get();
    batch_.events.assign(2, {0, false, flag, event, {}});
    for (int i = 0; i <= 2; ++i) batch_.offsets[i] = i * packer_.packed_bytes();
    for (int i = 0; i < 2; ++i)
      Packer::write(banks, packer_.choice(), {packed_.get() + batch_.offsets[i], packer_.packed_bytes()});

    stream_.fill_arena(0xFF);
    require(stream_.attempt(batch_, 0, 1), "the arena holds any one event");
    const EventResult alone(plan_, batch_, 0);
    if (alone.flag) require(!sequence_.explain(alone.flag).empty(), "a flag has a reason");
    may_refuse([&] { validate(alone, detector); });

    stream_.fill_arena(0x00);
    if (batch_.offsets[2] > plan_.raw_capacity || !stream_.attempt(batch_, 0, 2)) return alone.hash;
    for (int i = 0; i < 2; ++i)
      require(EventResult(plan_, batch_, i).hash == alone.hash,
              "an event's result depends only on its banks");
    return alone.hash;
  }

  void validate(const EventResult& result, const Detector& detector) const {
    if (result.flag) return;
    const auto validation = detector.validation(sequence_, unheard);
    validation->event(result);
    require(validation->summary().is_object(), "a validation has a summary");
  }

  SequenceFile file_;
  Sequence sequence_;
  MemoryPlan plan_;
  std::optional<RunConditions> conditions_;
  Cabling cabling_;
  Memory packed_;
  Packer packer_;
  Batch batch_;
  Stream stream_;
  std::unique_ptr<Detector> built_in_;
  bool holds_built_in_ = false;
};

}  // namespace sluice::test::fuzz
