#include "host/io/mdf/event_files.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <lzma.h>
#include <sys/stat.h>
#include <zstd.h>

#include <map>
#include <random>
#include <thread>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/checksum.h"
#include "host/io/mdf/mdf_writer.h"
#include "host/io/mdf/odin.h"
#include "host/io/scratch_folder.h"
#include "stream/error.h"
#include "test/support/file_bytes.h"
#include "test/support/reference.h"

namespace sluice::test::event_files_test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr uint32_t run = 77;

Buffer operator+(Buffer a, const Buffer& b) {
  std::ranges::copy(b, std::back_inserter(a));
  return a;
}

Buffer random_bytes(size_t size, size_t seed) {
  std::mt19937_64 random(seed);
  Buffer bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

Buffer make_event(size_t number, size_t payload = 21) {
  Buffer banks;
  append_odin(banks, run, number);
  append_bank(banks, {63, 2, 5, random_bytes(payload, number)});
  return banks;
}

// The encoders below share nothing with the code under test.
uint32_t plain_checksum(Bytes bytes) {
  uint32_t hash = 0;
  for (const std::byte byte : bytes) {
    hash += static_cast<uint32_t>(static_cast<int8_t>(byte));
    hash *= 1025;
    hash ^= hash >> 6;
  }
  hash *= 9;
  return (hash ^ hash >> 11) * 32769;
}

struct RecordOptions {
  uint8_t compression = 0, layout = 0x37, kind = 1;
  bool checksum = true;
};

Buffer record(const Buffer& body, RecordOptions options = {}) {
  const auto length = static_cast<uint32_t>(48 + body.size());
  Buffer bytes;
  append_values(bytes, length, length, length, 0U, options.compression, options.layout, options.kind,
                uint8_t{0}, std::array<uint32_t, 4>{}, run, 0U, 0U);
  bytes = bytes + body;
  if (options.checksum) overwrite(bytes, 12, plain_checksum(Bytes(bytes).subspan(16)));
  return bytes;
}

Buffer compressed_block(const std::string& codec, Bytes plain) {
  Buffer packed(plain.size() + 1024);
  size_t size = packed.size();
  const auto* in = reinterpret_cast<const uint8_t*>(plain.data());
  auto* out = reinterpret_cast<uint8_t*>(packed.data());
  if (codec == "ZS") {
    size = ZSTD_compress(out, size, in, plain.size(), 1);
  } else if (codec == "XZ") {
    size = 0;
    EXPECT_EQ(
        lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, in, plain.size(), out, &size, packed.size()),
        LZMA_OK);
  } else {
    EXPECT_EQ(compress(out, &size, in, plain.size()), Z_OK);
  }
  packed.resize(size);
  Buffer header;
  append_values(header, codec[0], codec[1], uint8_t{8}, uint64_t{size | plain.size() << 24});
  header.resize(9);
  return header + packed;
}

// A packet of events that all have the same boards.
Buffer packet(const std::vector<std::vector<RawBank>>& events) {
  Buffer sources, versions, offsets, blocks;
  const auto padded = [](Buffer bytes) {
    bytes.resize(round_up(bytes.size(), 4));
    return bytes;
  };
  for (size_t board = 0; board < events[0].size(); ++board) {
    append_values(sources, events[0][board].source);
    append_values(versions, uint16_t{events[0][board].version});
    append_values(offsets, static_cast<uint32_t>(blocks.size()));
    Buffer types, sizes, fragments;
    for (const auto& event : events) {
      const RawBank& raw = event[board];
      append_values(types, raw.type);
      append_values(sizes, static_cast<uint16_t>(raw.payload.size()));
      fragments = fragments + Buffer(raw.payload.begin(), raw.payload.end());
    }
    append_values(blocks, uint64_t{0}, static_cast<uint32_t>(events.size()),
                  static_cast<uint32_t>(fragments.size()));
    blocks = blocks + padded(types) + padded(sizes) + padded(fragments);
  }
  Buffer header;
  append_values(header, static_cast<uint16_t>(events[0].size()), static_cast<uint16_t>(events.size()), 0U,
                uint64_t{blocks.size()});
  return header + padded(sources) + padded(versions) + offsets + blocks;
}

std::vector<RawBank> banks_of(Bytes event) {
  std::vector<RawBank> banks;
  for_each_bank(event, [&](const RawBank& raw) { banks.push_back(raw); });
  return banks;
}

struct Reading {
  std::vector<Buffer> events, sound_events;
  std::vector<Damage> damage;
  std::vector<uint32_t> runs;
  std::vector<std::string> faults;
};

Reading read_files(std::vector<std::filesystem::path> paths) {
  Reading result;
  EventFiles files(std::move(paths), [&](const std::string& fault) { result.faults.push_back(fault); });
  while (const auto event = files.next()) {
    result.events.emplace_back(event->banks.begin(), event->banks.end());
    if (event->damage == Damage::none) result.sound_events.push_back(result.events.back());
    result.damage.push_back(event->damage);
    result.runs.push_back(event->run);
  }
  EXPECT_FALSE(files.next());
  return result;
}

class Files : public testing::Test {
 protected:
  Reading read(Bytes bytes) {
    write_file(path, bytes);
    return read_files({path});
  }

  Buffer gzip(Bytes bytes) {
    gzFile file = gzopen((folder / "scratch.gz").c_str(), "wb");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
    return read_file(folder / "scratch.gz");
  }

  // `middle`, between two sound records.
  Reading read_between(const Buffer& middle) { return read(record(events[0]) + middle + record(events[2])); }
  [[nodiscard]] auto one_fault_in_middle(const std::string& cause) const {
    return ElementsAre(
        AllOf(testing::StartsWith(fmt::format("{}: byte {}: ", path.string(), record(events[0]).size())),
              HasSubstr(cause)));
  }

  void expect_all_events(const Reading& reading) const {
    EXPECT_EQ(reading.sound_events, events);
    EXPECT_THAT(reading.runs, ElementsAre(run, run, run));
    EXPECT_THAT(reading.faults, IsEmpty());
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "events.mdf";
  std::vector<Buffer> events{make_event(0, 21), make_event(1, 0), make_event(2, 7)};
  std::vector<Buffer> outer_events{events[0], events[2]};
  Buffer plain = record(events[0]) + record(events[1]) + record(events[2]);
  Buffer packed = packet({banks_of(events[0]), banks_of(events[1]), banks_of(events[2])});
};

TEST(Checksum, SideBySideEqualsOneByOne) {
  const Buffer bytes = random_bytes(1000, 1);
  std::mt19937 random(2);
  for (size_t count = 0; count < 40; ++count) {
    std::vector<Bytes> inputs;
    std::vector<uint32_t> expected;
    for (size_t i = 0; i < count; ++i) {
      inputs.push_back(Bytes(bytes).subspan(random() % 500).first(random() % (i % 3 == 0 ? 6 : 500)));
      expected.push_back(plain_checksum(inputs.back()));
    }
    std::vector<uint32_t> sums(count);
    mdf_checksums(inputs, sums);
    EXPECT_EQ(sums, expected);
  }
}

TEST_F(Files, ReadsPlainGzippedAndPackedEvents) {
  expect_all_events(read(plain));
  expect_all_events(read(gzip(plain)));
  expect_all_events(read(gzip(Bytes(plain).first(100)) + gzip(Bytes(plain).subspan(100))));
  expect_all_events(read_between(record(events[1], {.layout = 0x17, .checksum = false})));
  expect_all_events(read(record(packed, {.kind = 2})));
  expect_all_events(read(record(compressed_block("ZL", packed), {.compression = 1, .kind = 2})));
}

TEST_F(Files, InflatesEveryCodecAndSeveralBlocks) {
  const Bytes event = events[1];
  for (const char* codec : {"ZL", "XZ", "ZS"}) {
    SCOPED_TRACE(codec);
    expect_all_events(read_between(record(compressed_block(codec, event), {.compression = 0x31})));
    expect_all_events(read_between(
        record(compressed_block(codec, event.first(11)) + compressed_block(codec, event.subspan(11)),
               {.compression = 1})));

    Buffer wrong_size = compressed_block(codec, event);
    flip_bit(wrong_size, 48);
    const Reading reading = read_between(record(wrong_size, {.compression = 1}));
    EXPECT_THAT(reading.damage, ElementsAre(Damage::none, Damage::compression, Damage::none));
    EXPECT_EQ(reading.events.at(1), wrong_size);
    EXPECT_THAT(reading.faults, one_fault_in_middle("corrupt"));
  }
}

TEST_F(Files, RefusesOtherCodecsByName) {
  for (const char* codec : {"L4", "CS"}) {
    const Reading reading = read_between(record(compressed_block(codec, events[1]), {.compression = 1}));
    EXPECT_THAT(reading.damage, ElementsAre(Damage::none, Damage::compression, Damage::none));
    EXPECT_THAT(reading.faults, one_fault_in_middle(codec));
  }
}

TEST_F(Files, APlainRecordIsNotTakenForGzip) {
  Buffer banks;
  append_bank(banks, {9, 1, 0, Buffer(0x8B1F - 48 - 8)});
  banks.pop_back();  // the padding
  EXPECT_THAT(read(record(banks)).damage, ElementsAre(Damage::none));
}

TEST_F(Files, ReturnsDamagedEventsWithTheirReason) {
  Buffer flipped = record(events[1]);
  flip_bit(flipped, 500);
  for (const auto& [middle, damage, cause] :
       {std::tuple(flipped, Damage::checksum, "checksum"),
        {record(events[1] + Buffer(8)), Damage::framing, "framing breaks at byte 56"},
        {record(events[1], {.layout = 0x27}), Damage::framing, "version 2"},
        {record(events[1], {.kind = 9}), Damage::framing, "kind"}}) {
    const Reading reading = read_between(middle);
    EXPECT_THAT(reading.damage, ElementsAre(Damage::none, damage, Damage::none));
    EXPECT_THAT(reading.faults, one_fault_in_middle(cause));
  }
}

TEST_F(Files, TwoLengthsOutvoteTheThird) {
  for (const size_t offset : {0, 4, 8}) {
    Buffer middle = record(events[1]);
    overwrite(middle, offset, 0xFFFFFFFF);
    const Reading reading = read_between(middle);
    EXPECT_EQ(reading.sound_events, events);
    EXPECT_THAT(reading.faults, one_fault_in_middle("lengths differ"));
  }
}

TEST_F(Files, FindsTheNextRecordAfterRubbish) {
  for (const size_t size : {1, 47, 1001, (4 << 20) - 150}) {  // the last puts a header across the read-ahead
    const Reading reading = read_between(random_bytes(size, size));
    EXPECT_EQ(reading.events, outer_events);
    EXPECT_THAT(reading.faults,
                one_fault_in_middle(fmt::format("skipped {} bytes to the next record", size)));
  }
}

TEST_F(Files, DoesNotJumpByAnImpossibleLength) {
  for (const auto& [length, kind, cause] : {std::tuple<size_t, uint8_t, const char*>(0, 1, "broken"),
                                            {47, 1, "broken"},
                                            {48 + max_event_bytes, 1, "cut short"},
                                            {49 + max_event_bytes, 1, "limit of 32 MiB"},
                                            {49 + max_event_bytes, 2, "cut short"},
                                            {49 + max_packet_bytes, 2, "limit of 1024 MiB"}}) {
    Buffer middle = record(events[1], {.kind = kind});
    for (const size_t offset : {0, 4, 8}) overwrite(middle, offset, static_cast<uint32_t>(length));
    const Reading reading = read_between(middle);
    EXPECT_EQ(reading.events, outer_events);
    EXPECT_THAT(reading.faults, one_fault_in_middle(cause));
  }
}

TEST_F(Files, RefusesToInflatePastTheLimit) {
  Buffer block = compressed_block("ZL", events[1]);
  block[8] = std::byte{0xFF};
  EXPECT_THAT(read_between(record(block + block + block, {.compression = 1})).faults,
              one_fault_in_middle("limit of 32 MiB"));
}

TEST_F(Files, ACutAtAnyByteKeepsTheWholeRecordsBeforeIt) {
  for (size_t size = 0; size <= plain.size(); ++size) {
    std::vector<Buffer> whole;
    size_t end = 0;
    for (const Buffer& event : events) {
      if (end + 48 + event.size() > size) break;
      end += 48 + event.size();
      whole.push_back(event);
    }
    const Reading reading = read(Bytes(plain).first(size));
    EXPECT_EQ(reading.events, whole) << size;
    EXPECT_EQ(reading.faults.size(), size == end ? 0 : 1) << size;
    EXPECT_THAT(reading.faults, Each(AllOf(HasSubstr(fmt::format("byte {}:", end)), HasSubstr("cut short"))));
  }
}

TEST_F(Files, ACutOrCorruptGzipStreamIsDamage) {
  const Buffer zipped = gzip(plain);
  for (size_t size = 2; size < zipped.size(); ++size) {
    const Reading reading = read(Bytes(zipped).first(size));
    EXPECT_EQ(reading.events, std::vector(events.begin(), events.begin() + std::ssize(reading.events)));
    EXPECT_THAT(reading.faults, Contains(HasSubstr("gzip stream is cut short"))) << size;
  }
  Buffer wrong_crc = zipped;
  flip_bit(wrong_crc, 8 * (zipped.size() - 6));
  for (const Buffer& bytes : {wrong_crc, zipped + plain}) {
    const Reading reading = read(bytes);
    EXPECT_EQ(reading.sound_events, events);
    EXPECT_THAT(reading.faults, ElementsAre(HasSubstr("gzip stream is corrupt")));
  }
}

TEST_F(Files, AFlippedBitIsReportedAndCostsOneEventAtMost) {
  for (size_t bit = 0; bit < 8 * plain.size(); bit += 7) {  // every byte, and every place in a byte
    Buffer bytes = plain;
    flip_bit(bytes, bit);
    const Reading reading = read(bytes);
    ASSERT_FALSE(reading.faults.empty()) << bit;
    ASSERT_EQ(reading.events.size(), 3) << bit;
    ASSERT_GE(reading.sound_events.size(), 2) << bit;
    for (size_t i = 0; i < 3; ++i)
      ASSERT_TRUE(reading.damage[i] != Damage::none || reading.events[i] == events[i]);
  }
}

// Without checksums, corrupt bytes get through to the decoders.
TEST_F(Files, RandomCorruptionNeverYieldsBrokenFramingUnannounced) {
  Buffer mixed = record(packed, {.kind = 2, .checksum = false});
  for (const char* codec : {"ZL", "XZ", "ZS"}) {
    mixed = mixed + record(compressed_block(codec, events[0]), {.compression = 1, .checksum = false});
  }
  std::mt19937 random(3);
  for (int trial = 0; trial < 400; ++trial) {
    Buffer bytes = mixed;
    for (int i = 0; i <= trial % 8; ++i) flip_bit(bytes, random() % (8 * bytes.size()));
    const Reading reading = read(bytes);
    ASSERT_TRUE(reading.sound_events.size() == 6 || !reading.faults.empty()) << trial;
    for (const Buffer& event : reading.sound_events)
      ASSERT_FALSE(for_each_bank(event, [](const RawBank&) {}));
  }
}

TEST_F(Files, ABrokenBlockFlagsEveryEventOfItsPacket) {
  overwrite(packed, 28, 0xFFFFFF00);  // the second block's offset
  const Reading reading = read(record(packed, {.kind = 2}));
  EXPECT_THAT(reading.damage, ElementsAre(Damage::framing, Damage::framing, Damage::framing));
  EXPECT_EQ(read_odin(reading.events.at(2)), (EventId{run, 2}));
  EXPECT_THAT(reading.faults, ElementsAre(HasSubstr("block 1 (source 5) lies outside the packet")));
}

TEST_F(Files, APacketThatCannotBeUnpackedSaysThatItsEventsAreLost) {
  Buffer miscounted = packed;
  overwrite(miscounted, 2, uint16_t{60000});
  for (const Buffer& middle : {record(miscounted, {.kind = 2}), record(Buffer(5), {.kind = 2}),
                               record(packed, {.compression = 1, .kind = 2})}) {
    const Reading reading = read_between(middle);
    EXPECT_EQ(reading.events, outer_events);
    EXPECT_THAT(reading.faults, Contains(HasSubstr("its events are lost")));
  }
}

TEST_F(Files, AFragmentTooLargeForABankFlagsOnlyItsEvent) {
  const Buffer large(max_bank_payload + 1);
  const Reading reading = read(
      record(packet({{{9, 1, 0, large}}, {{9, 1, 0, Bytes(large).first(max_bank_payload)}}}), {.kind = 2}));
  EXPECT_THAT(reading.damage, ElementsAre(Damage::framing, Damage::none));
  EXPECT_THAT(reading.faults, ElementsAre(HasSubstr("left out 1")));
}

TEST_F(Files, GoesOnThroughEmptyForeignAndVanishedFiles) {
  write_file(folder / "empty", {});
  write_file(folder / "foreign", Buffer(300, std::byte{'a'}));
  write_file(folder / "vanishes", plain);
  write_file(folder / "first", gzip(plain));
  write_file(folder / "second", record(packed, {.kind = 2}));
  std::vector<std::string> faults;
  EventFiles files(
      {folder / "first", folder / "empty", folder / "foreign", folder / "vanishes", folder / "second"},
      [&](const std::string& fault) { faults.push_back(fault); });
  std::filesystem::remove(folder / "vanishes");

  std::vector<std::string> names;
  std::vector<double> progress{files.progress()};
  while (files.next()) {
    names.push_back(files.current_file().filename());
    progress.push_back(files.progress());
  }
  EXPECT_THAT(names, ElementsAre("first", "first", "first", "second", "second", "second"));
  EXPECT_THAT(faults, ElementsAre(HasSubstr("foreign: byte 0: not an MDF or MEP file; skipped 300 bytes"),
                                  HasSubstr("vanishes: byte 0: the file cannot be opened")));
  EXPECT_EQ(progress.front(), 0);
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(files.progress(), 1);
}

TEST_F(Files, RefusesMissingFilesAndFoldersAtOnce) {
  for (const auto& input : {folder / "absent.mdf", folder.path()}) {
    EXPECT_THAT([&] { const EventFiles files({input}, {}); },
                ThrowsMessage<ConfigurationError>(HasSubstr(input.string())));
  }
}

TEST_F(Files, ReadsANamedPipe) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_LT(EventFiles({path}, {}).progress(), 0);  // would hang if it opened the pipe
  const std::jthread feeder([&] {
    std::ofstream(path, std::ios::binary)
        .write(reinterpret_cast<const char*>(plain.data()), std::ssize(plain));
  });
  expect_all_events(read_files({path}));
}

TEST_F(Files, WrittenEventsReadBackAcrossEveryBufferBoundary) {
  std::vector<Buffer> many{{}};
  for (size_t i = 0; i < 300; ++i) many.push_back(make_event(i, i * i % 1999));
  Buffer large;
  for (uint16_t source = 0; source < 80; ++source)
    append_bank(large, {9, 1, source, Buffer(max_bank_payload)});
  many.insert(many.begin() + 200, large);

  for (const std::string name : {"out.mdf", "out.mdf.gz"}) {
    MdfWriter writer(folder / name);
    for (const Buffer& event : many) writer.write({event, run});
    writer.close();
    const Reading reading = read_files({folder / name});
    EXPECT_TRUE(reading.sound_events == many);
    EXPECT_THAT(reading.runs, Each(run));
    EXPECT_THAT(reading.faults, IsEmpty());
    EXPECT_EQ(load_unaligned<uint16_t>(read_file(folder / name)), name.ends_with(".gz") ? 0x8B1F : 48);
  }
}

TEST_F(Files, WrittenDamageStaysDamage) {
  {
    MdfWriter writer(path);
    for (const Damage damage : {Damage::checksum, Damage::compression, Damage::framing, Damage::none}) {
      writer.write({events[0], run, damage});
    }
    writer.close();
  }
  const Reading reading = read_files({path});
  EXPECT_THAT(reading.events, Each(events[0]));
  EXPECT_THAT(reading.damage,
              ElementsAre(Damage::checksum, Damage::checksum, Damage::checksum, Damage::none));
}

TEST_F(Files, WritingFailsAloud) {
  EXPECT_THAT([&] { const MdfWriter writer(folder / "absent/out.mdf"); },
              ThrowsMessage<ConfigurationError>(HasSubstr("absent/out.mdf")));
  EXPECT_THAT([&] { MdfWriter(path).write({Buffer(max_event_bytes + 1)}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("limit of 32 MiB")));
  for (const int count : {1, 1000}) {
    const auto fill = [&] {
      MdfWriter writer("/dev/full");
      for (int i = 0; i < count; ++i) writer.write({events[0]});
      writer.close();
    };
    EXPECT_THAT(fill, ThrowsMessage<std::runtime_error>(HasSubstr("/dev/full: No space left")));
  }
}

TEST(LhcbSample, AllFourFilesHoldTheSameVeloAndUtData) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  std::vector<std::map<std::tuple<size_t, int, int>, std::vector<uint32_t>>> payloads;
  for (const char* name : {"minbias_retina_truth.mdf", "minbias_pixel_truth.mdf", "minbias_zlib_notruth.mdf",
                           "minbias_notruth.mep"}) {
    SCOPED_TRACE(name);
    const Reading reading = read_files({lhcb_data(name)});
    EXPECT_THAT(reading.faults, IsEmpty());
    EXPECT_THAT(reading.runs, Each(6718861));
    ASSERT_EQ(reading.sound_events.size(), 10);
    payloads.emplace_back();
    for (size_t i = 0; i < 10; ++i) {
      EXPECT_EQ(read_odin(reading.events[i]), (EventId{6718861, 6001 + i}));
      for (const RawBank& raw : banks_of(reading.events[i])) {
        if (raw.type != 63 && raw.type != 66) continue;
        // The packet's UT fragments were trimmed to whole words, and the files order their pixels
        // differently.
        auto& words = payloads.back()[{i, raw.type, raw.source}];
        for (ByteCursor cursor(raw.payload); cursor.left() >= 4;) words.push_back(cursor.read<uint32_t>());
        if (raw.type == 63) std::ranges::sort(words);
      }
    }
    EXPECT_EQ(payloads.back().size(), 10 * (208 + 180));
    EXPECT_TRUE(payloads.back() == payloads.front());
  }
}

}  // namespace
}  // namespace sluice::test::event_files_test
