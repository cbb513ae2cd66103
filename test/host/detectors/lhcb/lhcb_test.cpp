#include <gmock/gmock.h>

#include <limits>
#include <map>
#include <random>

#include "host/detectors/lhcb/geometry.h"
#include "host/detectors/lhcb/truth.h"
#include "host/io/byte_cursor.h"
#include "host/io/mdf/bank_types.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/odin.h"
#include "host/io/scratch_folder.h"
#include "stream/error.h"
#include "test/support/file_bytes.h"
#include "test/support/reference.h"

namespace sluice::test::lhcb_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

Buffer frame(const std::vector<RawBank>& banks) {
  Buffer event;
  for (const RawBank& raw : banks) append_bank(event, raw);
  return event;
}

std::vector<RawBank> unframe(Bytes event) {
  std::vector<RawBank> banks;
  for_each_bank(event, [&](const RawBank& raw) { banks.push_back(raw); });
  return banks;
}

TEST(Odin, ReadsBothVersionsAndNothingElse) {
  const std::array<uint32_t, 10> words{5, 0, 0, 1, 2, 0, 0, 0, 3, 4};
  const Bytes payload = std::as_bytes(std::span(words));
  EXPECT_EQ(read_odin(frame({{bank::odin, 6, 0, payload}})), (EventId{5, 0x1'0000'0002}));
  EXPECT_EQ(read_odin(frame({{bank::odin, 7, 0, payload}})), (EventId{5, 0x4'0000'0003}));
  EXPECT_FALSE(read_odin(frame({{bank::odin, 8, 0, payload}})));
  EXPECT_FALSE(read_odin(frame({{bank::odin, 7, 0, payload.first(39)}})));
  EXPECT_FALSE(read_odin({}));

  Buffer event;
  append_odin(event, 9, 0xAB'0000'00CD);
  EXPECT_EQ(read_odin(event), (EventId{9, 0xAB'0000'00CD}));
}

LhcbTruth make_truth(uint32_t particles) {
  LhcbTruth truth{{}, {{12, 0.1, -0.2, 33.3}, {1, 0, 0, -5}}};
  for (uint32_t i = 0; i < particles; ++i) {
    TruthParticle& particle = truth.particles.emplace_back();
    particle.key = i;
    particle.pdg = -211;
    particle.p = 1000.F + static_cast<float>(i);
    particle.from_strange = true;
    particle.from_signal = i % 2 == 1;
    particle.mother_key = 7;
    particle.charge = -1;
    particle.velo_hits.assign(i % 5, 0x20000000 + i);
    particle.ut_hits.assign(i % 3, 0x30000000 + i);
    particle.scifi_hits.assign(i % 2, 0x50000000 + i);
  }
  return truth;
}

Buffer truth_banks(uint32_t particles) {
  Buffer event;
  append_truth(event, make_truth(particles));
  return event;
}

TEST(Truth, ReadsBackWhateverTheNumberAndOrderOfBanks) {
  for (const uint32_t particles : {0, 1, 2000}) {
    const Buffer event = truth_banks(particles);
    auto banks = unframe(event);
    EXPECT_EQ(banks.size(), particles == 2000 ? 5 : 2);
    std::ranges::reverse(banks);
    EXPECT_TRUE(read_truth(frame(banks)) == make_truth(particles));
  }
  EXPECT_FALSE(read_truth(frame({{bank::odin, 6, 0, {}}})));
}

TEST(Truth, Version1HasNoSignalFlag) {
  const Buffer event = truth_banks(1);
  const auto banks = unframe(event);
  Buffer payload(banks[0].payload.begin(), banks[0].payload.end());
  payload.erase(payload.begin() + 4 + 44);
  EXPECT_TRUE(read_truth(frame({{bank::truth_particles, 1, 0, payload}, banks[1]})) == make_truth(1));
}

TEST(Truth, MalformedBanksAreRefusedWithTheCause) {
  const Buffer event = truth_banks(4);
  const auto banks = unframe(event);
  const Bytes payload = banks[0].payload;
  const auto expect_refusal = [](const Buffer& broken, const char* cause) {
    EXPECT_THAT([&] { read_truth(broken); }, ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
  };
  for (size_t size = 0; size < payload.size(); ++size) {
    expect_refusal(frame({{bank::truth_particles, 2, 0, payload.first(size)}, banks[1]}),
                   "true particles: byte");
  }
  expect_refusal(frame({banks[0]}), "true vertices: the bank is missing");
  expect_refusal(frame({banks[0], banks[0], banks[1]}), "source 0 stands where 1 should");
  expect_refusal(frame({{bank::truth_particles, 3, 0, payload}, banks[1]}), "unknown version 3");
  expect_refusal(frame({banks[0], {bank::truth_particles, 2, 1, payload.first(3)}, banks[1]}),
                 "3 bytes are left over");

  Buffer broken = event;
  overwrite(broken, sizeof(BankHeader), 0xFFFFFFFF);
  expect_refusal(broken, "a count of 4294967295");
  broken = event;
  overwrite(broken, event.size() - 8, std::numeric_limits<double>::infinity());
  expect_refusal(broken, "not finite");
  broken.pop_back();
  expect_refusal(broken, "framing");
}

TEST(Truth, ReadsTheLhcbSample) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  EventFiles files({lhcb_data("minbias_retina_truth.mdf")},
                   [](const std::string& fault) { ADD_FAILURE() << fault; });
  size_t particles = 0;
  ptrdiff_t vertices = 0;
  while (const auto event = files.next()) {
    const LhcbTruth truth = read_truth(event->banks).value_or(LhcbTruth{});
    particles += truth.particles.size();
    vertices += std::ranges::count_if(truth.vertices, is_reconstructible);
  }
  EXPECT_EQ(particles, 10437);
  EXPECT_EQ(vertices, 59);
}

TEST(GeometryFolder, AMissingShortOrBlankFileIsNamed) {
  const ScratchFolder folder;
  const auto read = [&] { read_lhcb_geometry(folder.path()); };
  EXPECT_THAT(read, ThrowsMessage<ConfigurationError>(HasSubstr("velo_geometry.bin: No such file")));
  write_file(folder / "velo_geometry.bin", Buffer(100));
  EXPECT_THAT(read,
              ThrowsMessage<ConfigurationError>(HasSubstr("byte 100: the file has 100 bytes, not 16376")));
  write_file(folder / "velo_geometry.bin", Buffer(16376));
  EXPECT_THAT(read,
              ThrowsMessage<ConfigurationError>(HasSubstr("byte 0: the number of modules is 0, not 52")));
}

class LhcbSampleGeometry : public testing::Test {
 protected:
  void SetUp() override {
    SLUICE_REQUIRE_REFERENCE_DATA();
    for (const auto& file : std::filesystem::directory_iterator(lhcb_data("geometry"))) {
      write_file(folder / file.path().filename(), read_file(file));
    }
    geometry = read_lhcb_geometry(folder.path());
  }

  template <class T>
  LhcbGeometry read_with(const std::string& name, size_t offset, T value) {
    Buffer bytes = read_file(lhcb_data("geometry") / name);
    overwrite(bytes, offset, value);
    write_file(folder / name, bytes);
    return read_lhcb_geometry(folder.path());
  }

  template <class T>
  void expect_refusal(const std::string& name, size_t offset, T value, const char* cause) {
    EXPECT_THAT([&] { read_with(name, offset, value); },
                ThrowsMessage<ConfigurationError>(AllOf(HasSubstr(name + ": byte "), HasSubstr(cause))));
    write_file(folder / name, read_file(lhcb_data("geometry") / name));
  }

  // Where the arrays of the two UT files start.
  static size_t slot_array(size_t index) { return 968 + index * 4 * 1440; }
  static size_t sector_array(size_t index) { return 4 + index * 4 * 1048; }

  ScratchFolder folder;
  LhcbGeometry geometry{};
};

TEST_F(LhcbSampleGeometry, PlacesAllensUtHits) {
  std::map<uint32_t, UtSector> sectors;
  for (const UtSector& sector : geometry.ut_sectors) sectors[ut::lhcb_id_prefix + sector.channel0] = sector;
  const Csv hits(lhcb_data("reference/ut_hits.csv.gz"));
  ASSERT_EQ(hits.size(), 12868);
  for (size_t i = 0; i < hits.size(); ++i) {
    const auto id = static_cast<uint32_t>(hits.integer(i, "lhcb_id"));
    const uint32_t strip = id % ut::strips;
    const UtSector& sector = sectors.at(id - strip);
    ASSERT_EQ(sector.layer, hits.integer(i, "layer"));
    ASSERT_NEAR(sector.z0, hits.number(i, "zAtYEq0"), 1e-3);
    // A hit lies up to three quarters of a strip past the one that names it.
    const double steps = (hits.number(i, "xAtYEq0") - sector.x0) / sector.sx;
    ASSERT_NEAR(steps - strip, 0.375, 0.38);
    ASSERT_NEAR(sector.y0 + steps * sector.sy + sector.dy, hits.number(i, "yEnd"), 1e-3);
  }
  EXPECT_EQ(geometry.ut_sectors[364].board * ut::slots_per_board + geometry.ut_sectors[364].slot, 500);
  EXPECT_EQ(geometry.polarity, -1);
}

TEST_F(LhcbSampleGeometry, PlacesTheVeloPixels) {
  const Csv clusters(lhcb_data("reference/velo_clusters_retina.csv.gz"));
  int compared = 0;
  for (size_t i = 0; i < clusters.size(); ++i) {
    const int64_t id = clusters.integer(i, "lhcb_id");
    if ((id >> 26 & 3) != 0) continue;  // not at the centre of a pixel
    const VeloSensor& sensor = geometry.velo_sensors.at(id >> 18 & 0xFF);
    const float u = geometry.column_x.at(id >> 8 & 0x3FF);
    const float v = (static_cast<float>(id & 0xFF) + 0.5F) * velo::pixel_size;
    for (size_t axis = 0; axis < 3; ++axis) {
      ASSERT_NEAR(
          sensor.rotation[3 * axis] * u + sensor.rotation[3 * axis + 1] * v + sensor.translation[axis],
          clusters.number(i, std::string(1, "xyz"[axis])), 1e-3);
    }
    ++compared;
  }
  EXPECT_GT(compared, 1000);
}

TEST_F(LhcbSampleGeometry, FoldsInTheFirstStripAndFingerprintsTheChange) {
  EXPECT_EQ(fingerprint(read_lhcb_geometry(lhcb_data("geometry"))), fingerprint(geometry));
  const LhcbGeometry shifted = read_with("ut_geometry.bin", sector_array(0), 0U);
  EXPECT_FLOAT_EQ(shifted.ut_sectors[0].x0, geometry.ut_sectors[0].x0 + geometry.ut_sectors[0].sx);
  EXPECT_NE(fingerprint(shifted), fingerprint(geometry));
}

TEST_F(LhcbSampleGeometry, RefusesWhatAKernelCouldNotUse) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  expect_refusal("velo_geometry.bin", 12, nan, "byte 12: a module's z is nan");
  expect_refusal("velo_geometry.bin", 12, -287.5F, "does not rise");
  expect_refusal("velo_geometry.bin", 216, uint64_t{769}, "is 769, not 768");
  expect_refusal("velo_geometry.bin", 6392, 0.F, "sensor 0 is no rotation");
  expect_refusal("velo_geometry.bin", 6436, 0.F, "a sensor's z");
  expect_refusal("ut_boards.bin", 8, 0U, "board 0 has 0 strips");
  expect_refusal("ut_boards.bin", slot_array(4), 4U, "layer is 4");
  expect_refusal("ut_boards.bin", slot_array(4), 1U, "contradicts");
  expect_refusal("ut_boards.bin", slot_array(7), 0U, "1047 of the 1048");
  expect_refusal("ut_geometry.bin", sector_array(1), 0.F, "pitch");
  expect_refusal("ut_geometry.bin", sector_array(3), 0.F, "coincide");
  expect_refusal("ut_geometry.bin", sector_array(8), 2500.F, "sector 248 of layer 1");
  expect_refusal("ut_tables.bin", 20, 0.F, "deflection");
  expect_refusal("ut_tables.bin", 544, 0.F, "byte 544: a field integral is zero");
  expect_refusal("beamline.bin", 4, nan, "beam");
  expect_refusal("polarity.bin", 0, 0.F, "polarity");
}

TEST_F(LhcbSampleGeometry, RefusesTwoSlotsOnOneSector) {
  Buffer boards = read_file(folder / "ut_boards.bin");
  for (size_t array = 0; array < 8; ++array) {
    overwrite(boards, slot_array(array) + 4, load_unaligned<uint32_t>(boards, slot_array(array)));
  }
  write_file(folder / "ut_boards.bin", boards);
  EXPECT_THAT([&] { read_lhcb_geometry(folder.path()); },
              ThrowsMessage<ConfigurationError>(HasSubstr("slot 1 of board 0 reads sector 0")));
}

TEST_F(LhcbSampleGeometry, NoRandomWordChangesTheCablingUnnoticed) {
  std::mt19937 random(4);
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const size_t offset = 4 * (random() % (47048 / 4));
    const auto value = static_cast<uint32_t>(random() >> trial % 32);
    try {
      EXPECT_EQ(fingerprint(read_with("ut_boards.bin", offset, value)), fingerprint(geometry)) << offset;
    } catch (const ConfigurationError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 200);
}

}  // namespace
}  // namespace sluice::test::lhcb_test
