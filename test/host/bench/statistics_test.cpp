#include "host/bench/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::statistics_test {
namespace {

using Times = std::vector<double>;

// Microseconds per event of two executables that took turns on a busy virtual machine. In the new one,
// ut_tracks idles for a tenth of its time, and the other algorithms are the same.
Times recorded(const std::string& column) {
  static const auto all =
      nlohmann::json::parse(read_text(source_folder / "test/host/bench/recorded_turns.json"));
  return all.at(column);
}

// As `compare` does it: more turns until the time is decided.
bool raises_alarm(const Times& before, const Times& after) {
  for (ptrdiff_t turns = 15; turns <= std::ssize(before); turns += 4) {
    const Slowdown so_far = paired_slowdown({before.begin(), before.begin() + turns}, after);
    if (so_far.is_slower() || so_far.is_cleared()) return so_far.is_slower();
  }
  return false;
}

// Of 200 comparisons whose turns are drawn from the recorded pairs.
int alarms(const std::string& algorithm) {
  const Times old = recorded("old " + algorithm), now = recorded("new " + algorithm);
  std::mt19937 random(1);
  int count = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Times before(200), after(200);
    for (size_t turn = 0; turn < before.size(); ++turn) {
      const size_t pair = random() % old.size();
      before[turn] = old[pair];
      after[turn] = now[pair];
    }
    count += raises_alarm(before, after) ? 1 : 0;
  }
  return count;
}

TEST(Statistics, QuantilesAreInterpolated) {
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 0.5), 2.5);
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 0.25), 1.75);
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 1), 4);
  EXPECT_DOUBLE_EQ(quantile({7}, 0.75), 7);
}

// Of 20 fair coins, at most 1 is heads with a chance of 2.0e-5 and at most 2 with 2.0e-4; at most 5 with
// 0.021 and at most 6 with 0.058.
TEST(Statistics, BoundsAreThoseOfTheBinomialDistribution) {
  Times ratios(20);
  std::iota(ratios.rbegin(), ratios.rend(), 1);
  const Slowdown slowdown = paired_slowdown(Times(20, 1), ratios);
  EXPECT_DOUBLE_EQ(slowdown.estimate, 10.5);
  EXPECT_DOUBLE_EQ(slowdown.at_least, 2);
  EXPECT_DOUBLE_EQ(slowdown.at_most, 15);
}

TEST(Statistics, TooFewTurnsProveNothing) {
  EXPECT_FALSE(paired_slowdown(Times(13, 1), Times(13, 2)).is_slower());
  EXPECT_TRUE(paired_slowdown(Times(14, 1), Times(14, 2)).is_slower());
  EXPECT_FALSE(paired_slowdown(Times(5, 1), Times(5, 1)).is_cleared());
  EXPECT_FALSE(unpaired_slowdown({1}, {2}).is_slower());
  EXPECT_TRUE(paired_slowdown(Times(15, 0), Times(15, 0)).is_cleared());
}

TEST(Statistics, ARecordedSlowdownIsCaught) {
  EXPECT_NEAR(paired_slowdown(recorded("old ut_tracks"), recorded("new ut_tracks")).estimate, 1.1, 0.02);
  EXPECT_GE(alarms("ut_tracks"), 190);
  EXPECT_TRUE(unpaired_slowdown(recorded("old ut_tracks"), recorded("new ut_tracks")).is_slower());
}

TEST(Statistics, RecordedNoiseRaisesNoAlarm) {
  for (const std::string algorithm : {"velo_tracks", "vertices"}) {
    EXPECT_EQ(alarms(algorithm), 0) << algorithm;
    EXPECT_TRUE(paired_slowdown(recorded("old " + algorithm), recorded("new " + algorithm)).is_cleared());
    EXPECT_FALSE(unpaired_slowdown(recorded("old " + algorithm), recorded("new " + algorithm)).is_slower());
  }
}

TEST(Statistics, PairsCancelWhatSlowsBoth) {
  Times before = recorded("old ut_tracks"), after = recorded("new ut_tracks");
  const Slowdown quiet = paired_slowdown(before, after);
  for (size_t turn = 0; turn < before.size(); ++turn) {
    before[turn] = std::ldexp(before[turn], static_cast<int>(turn % 5));
    after[turn] = std::ldexp(after[turn], static_cast<int>(turn % 5));
  }
  EXPECT_EQ(paired_slowdown(before, after).at_least, quiet.at_least);
}

}  // namespace
}  // namespace sluice::test::statistics_test
