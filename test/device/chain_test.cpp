// The VELO, vertex and UT chain as a whole.
#include "test/device/lhcb_sample.h"

namespace sluice::test::chain_test {
namespace {

class Simulated : public testing::TestWithParam<VeloReadout> {};
INSTANTIATE_TEST_SUITE_P(, Simulated, testing::Values(VeloReadout::retina, VeloReadout::pixel),
                         [](const auto& test) {
                           return test.param == VeloReadout::pixel ? "pixel" : "retina";
                         });

// The floors lie a few statistical errors below what these events give.
TEST_P(Simulated, PhysicsStaysAboveItsFloors) {
  const Events events = simulated({.seed = 11, .events = 100, .velo = GetParam()});
  const auto figures = Trial().validate(events);
  const auto at = [&](const char* path) {
    return figures.at(nlohmann::json::json_pointer(path)).get<double>();
  };
  EXPECT_GE(at("/velo_tracks/efficiency/velo"), 0.97);
  EXPECT_GE(at("/velo_tracks/efficiency/long"), 0.984);
  EXPECT_LE(at("/velo_tracks/fake_rate"), 0.015);
  EXPECT_LE(at("/velo_tracks/clone_rate"), 0.03);
  EXPECT_GE(at("/vertices/efficiency"), 0.88);
  EXPECT_LE(at("/vertices/fake_rate"), 0.035);
  EXPECT_NEAR(at("/vertices/pull_width/z"), 1.15, 0.3);
  EXPECT_GE(at("/ut_tracks/efficiency/long_p5"), 0.85);
  EXPECT_GE(at("/ut_tracks/efficiency/long_p3_pt500"), 0.96);
  EXPECT_LE(at("/ut_tracks/fake_rate"), 0.055);
}

class Chain : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(Chain);

TEST_P(Chain, GivesTheSameBitsOnTheSample) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const LhcbGeometry geometry = read_lhcb_geometry(lhcb_data("geometry"));
  job.geometry = &geometry;
  for (const char* file : {"minbias_retina_truth.mdf", "minbias_pixel_truth.mdf"}) {
    Events events = read_events(lhcb_data(file));
    events.resize(few_on_simt(10, 3));
    EXPECT_EQ(job.run(events).events, Trial{.geometry = &geometry}.run(events).events) << file;
  }
}

class ChainSample : public LhcbSample {};

TEST_F(ChainSample, EveryFileWithPixelsGivesOneDigest) {
  const RunSummary expected = job.run(events("pixel_truth")).summary;
  ASSERT_EQ(expected.accepted, 10);
  EXPECT_EQ(job.run(events("zlib_notruth")).summary.digest, expected.digest);
  EXPECT_EQ(job.run(read_events(lhcb_data("minbias_notruth.mep"))).summary.digest, expected.digest);
  EXPECT_NE(job.run(events("retina_truth")).summary.digest, expected.digest);
  job.sequence.set("velo_decode.readout=pixel");
  EXPECT_EQ(job.run(events("retina_truth")).summary.digest, expected.digest);
}

}  // namespace
}  // namespace sluice::test::chain_test
