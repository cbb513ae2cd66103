// Past each reader's limits, the refusal names the file, the place and the cause, even with little memory.
#include "host/io/mdf/mdf_header.h"
#include "test/support/program.h"

namespace sluice::test::limits_test {
namespace {

using namespace std::string_literals;

std::string record(uint8_t kind, const std::string& blocks, uint32_t claimed_length = 0) {
  MdfHeader header{};
  header.length.fill(claimed_length > 0 ? claimed_length : sizeof header + blocks.size());
  header.compression = 1;
  header.layout = MdfHeader::layout_v3;
  header.kind = kind;
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + blocks;
}

std::string times(int n, const std::string& text) {
  std::string all;
  while (n-- > 0) all += text;
  return all;
}

// It claims to inflate to 16 MiB less a byte.
std::string block(const std::string& codec, const std::string& stored = {}) {
  return codec + '\1' + static_cast<char>(stored.size()) + "\0\0\xFF\xFF\xFF"s + stored;
}

class Limits : public Program {
 protected:
  void SetUp() override {
#ifdef SLUICE_SANITIZED
    GTEST_SKIP() << "a sanitizer needs more address space than the limit leaves";
#endif
    save("stt.csv",
         "tube_id,layer_id,sector_id,x,y,z,inner_radius,tube_length,angle\n1,0,0,0,20,0,0.5,150,0\n");
  }

  void save(const std::string& file, const std::string& content) const {
    write_file(folder / file, std::as_bytes(std::span(content)));
  }

  // The output of `feed` is the standard input. The limit on CPU time ends a run that never would.
  void expect(const std::string& arguments, int status, const std::string& message,
              const std::string& feed = "true", int megabytes = 1000) {
    const char* small = arguments.starts_with("run") ? "--backend cpu --streams 1" : "";
    EXPECT_EQ(shell(fmt::format("{{ {}; }} | (ulimit -v {}000; ulimit -t 60; '{}' {} {})", feed, megabytes,
                                executable, arguments, small)),
              status)
        << arguments;
    EXPECT_CONTAINS(err, message) << arguments;
  }
};

TEST_F(Limits, OfRecords) {
  const auto expect_of = [&](const std::string& content, const std::string& cause) {
    save("a.mdf", content);
    expect("run velo_ut a.mdf", 1, "a.mdf: byte 0: " + cause);
  };
  for (const char* codec : {"ZL", "XZ", "ZS"})
    expect_of(record(MdfHeader::kind_event, times(3, block(codec))),
              "the record inflates to 50331645 bytes, past");
  expect_of(record(MdfHeader::kind_packet, times(65, block("ZS"))),
            "the record inflates to 1090518975 bytes, past");
  expect_of(record(MdfHeader::kind_packet, times(64, block("ZS"))), "out of memory");
  expect_of(record(MdfHeader::kind_event, "", UINT32_MAX), "a record of 4294967295 bytes is past");
  const auto large_dictionary =
      "\xFD\x37zXZ\0\0\x04\xE6\xD6\xB4\x46\x02\0\x21\x01\x20\0\0\0\x09\x88\xA5\x76"s;
  expect_of(record(MdfHeader::kind_event, block("XZ", large_dictionary)),
            "a compressed block (XZ) asks for 256 MiB");
  save("a.mdf", record(MdfHeader::kind_packet, "", max_packet_bytes));
  expect("run velo_ut /dev/stdin", 1, "/dev/stdin: byte 0: out of memory", "cat a.mdf /dev/zero");
}

TEST_F(Limits, OfText) {
  for (const std::string sequence : {"its_classic", "clue", "stt --geometry ."})
    expect("run " + sequence + " /dev/stdin", 1, "line 1 has no end within 32 MiB", R"(tr '\0' 1 </dev/zero)",
           1600);
  expect("run hough /dev/stdin", 1, "/dev/stdin: line 2: the line is longer than 4096 bytes",
         R"(echo hit_id,x,y,z,volume_id,layer_id; tr '\0' 1 </dev/zero)");
  expect("run stt --geometry . /dev/stdin", 1, "out of memory; a file of straw hits is held whole",
         "echo event,tube_id,isochrone; seq 1000000000 | sed 's/$/,1,0/'", 300);
  save("event1-truth.csv", "hit_id,particle_id,weight\n1,1,1\n");
  expect("score /dev/stdin event1-truth.csv", 1, "line 1000002: event 1 has more than 1000000 hits",
         "echo event_id,hit_id,track_id; yes 1,1,1");
}

TEST_F(Limits, OfJson) {
  std::string keys = "{";
  for (int key = 0; key < 5000; ++key) keys += fmt::format("\"{}\": 0,\n", key);
  save("keys.json", keys);
  save("deep.json", times(100'000, "["));
  save("long.json", "[" + times(300'000, "{},") + "{}]");
  for (const std::string reader : {"run ", "run hough --geometry ", "bench "}) {
    expect(reader + "deep.json", 2, "deep.json: nested more than 32 deep, at line 1, column 33");
    expect(reader + "keys.json", 2, "keys.json: an object has more than 4096 keys, at line 4097");
  }
  expect("compare deep.json deep.json", 2, "deep.json: line 1: nested more than 32 deep");
  expect("run long.json", 2, "long.json: ");
  expect("run /dev/zero", 2, "/dev/zero: larger than 1 MB");
  expect("trends /dev/zero -o trends.html", 2, "/dev/zero: line 1: over 16 MiB");
}

}  // namespace
}  // namespace sluice::test::limits_test
