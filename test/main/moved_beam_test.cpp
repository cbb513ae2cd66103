// Each event finds the beam for itself.
#include <fmt/format.h>

#include <fstream>

#include "test/support/program.h"
#include "test/support/reference.h"

namespace sluice::test::moved_beam_test {
namespace {

using Json = nlohmann::json;

class MovedBeamPhysics : public Program {
 protected:
  Json summary_of(const std::string& arguments) {
    EXPECT_EQ(sluice("run --backend cpu --json - " + arguments), 0) << err;
    return Json::parse(out);
  }
};

TEST_F(MovedBeamPhysics, AStaleLhcbBeamCostsNeitherVerticesNorRate) {
  if (reference_data().empty()) GTEST_SKIP() << "no SLUICE_REFERENCE_DATA";
  const auto geometry = reference_data() / "lhcb/geometry";
  ASSERT_EQ(shell(fmt::format("mkdir moved && cp --no-preserve=mode '{}'/*.bin moved", geometry.string())),
            0);
  ASSERT_EQ(sluice("simulate lhcb -n 300 --geometry moved -o in.mdf"), 0);
  const Json sound = summary_of("hlt1 in.mdf --geometry moved --validate");
  for (const float offset : {0.1F, 0.3F, 1.F}) {
    const float beam[]{0.8F * offset, -0.6F * offset};
    std::fstream(folder / "moved/beamline.bin").write(reinterpret_cast<const char*>(beam), sizeof beam);
    const Json stale = summary_of("hlt1 in.mdf --geometry moved --validate");
    const auto found = [](const Json& run) {
      return run["validation"]["vertices"]["efficiency"].get<double>();
    };
    EXPECT_GT(found(stale), 0.99 * found(sound)) << offset;
    EXPECT_NEAR(stale["events"]["accepted"].get<int>(), sound["events"]["accepted"].get<int>(), 2) << offset;
    for (const char* axis : {"beam_x", "beam_y"})
      EXPECT_NEAR(stale["measured"]["vertices"][axis].get<double>(),
                  sound["measured"]["vertices"][axis].get<double>(), 0.002);
  }
}

TEST_F(MovedBeamPhysics, TheItsFindsCollisionsOffItsAxis) {
  for (const std::string sample : {"its --validate --system pp -n 1000", "its --validate -n 1"}) {
    const auto found = [](const Json& run) {
      return run["validation"]["its_tracks"]["efficiency"]["all"].get<double>();
    };
    const double on_axis = found(summary_of(sample));
    for (const double offset : {0.3, 3.}) {
      const Json moved = summary_of(fmt::format("{} --beam {},{}", sample, 0.8 * offset, -0.6 * offset));
      EXPECT_GT(found(moved), on_axis - 0.01) << sample << offset;
      // One collision is up to 0.15 mm from the middle of the beam.
      EXPECT_NEAR(moved["measured"]["its_vertices"]["beam_x"].get<double>(), 0.8 * offset, 0.15);
      EXPECT_NEAR(moved["measured"]["its_vertices"]["beam_y"].get<double>(), -0.6 * offset, 0.15);
    }
  }
}

TEST_F(MovedBeamPhysics, EveryBackEndFindsTheSameItsBeam) {
  const std::string job = "run its --system pp -n 3 --beam 1,2 --json - --backend ";
  ASSERT_EQ(sluice(job + "simt"), 0) << err;
  const Json threaded = Json::parse(out);
  ASSERT_EQ(sluice(job + "cpu"), 0) << err;
  EXPECT_EQ(Json::parse(out).at("digest"), threaded.at("digest"));
  EXPECT_EQ(Json::parse(out).at("measured"), threaded.at("measured"));
}

}  // namespace
}  // namespace sluice::test::moved_beam_test
