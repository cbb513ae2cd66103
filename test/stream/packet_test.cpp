// A packet's fragments, unpacked on the device, are the banks that the host would have packed.
#include "host/detectors/lhcb/lhcb.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/mdf_writer.h"
#include "host/io/mdf/packet_builder.h"
#include "host/io/scratch_folder.h"
#include "test/support/trial.h"

namespace sluice::test::packet_test {
namespace {

class Packets : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(Packets);

TEST_P(Packets, AreUnpackedToTheSameResults) {
  const Events events = simulated({.seed = 8, .events = 7, .pile_up = 2});
  const ScratchFolder folder;
  MdfWriter file(folder / "a.mep");
  PacketBuilder packet;
  for (size_t e = 0; e < events.size(); ++e) {
    ASSERT_TRUE(packet.add(events[e]));
    if (e == 2 || e == 6) file.write_packet(packet.take(), 1, false);
  }
  file.close();

  struct Watcher final : Sink {
    void event(const EventResult& result) override {
      EXPECT_NE(result.raw.packet, nullptr);
      hashes.push_back(result.hash);
      whole.emplace_back(result.raw.banks.begin(), result.raw.banks.end());
    }
    std::vector<uint64_t> hashes;
    Events whole;
  } watcher;
  const Backend backend = open_backend(job.backend);
  EventFiles source({folder / "a.mep"}, [](const std::string& fault) { ADD_FAILURE() << fault; });
  // The first batch has slices of both packets.
  Engine(backend, job.sequence, {.streams = 2, .batch_events = 5, .readers = 2})
      .run(source, lhcb_constants(nominal_geometry()),
           {.keep_whole_events = true, .arena_fill = 0xFF, .needs_rejected_events = false}, {&watcher});
  const Result expected = Trial().run(events);
  ASSERT_EQ(watcher.hashes.size(), events.size());
  for (size_t e = 0; e < events.size(); ++e) EXPECT_EQ(watcher.hashes[e], expected.events[e].hash) << e;
  EXPECT_TRUE(watcher.whole == events);
}

}  // namespace
}  // namespace sluice::test::packet_test
