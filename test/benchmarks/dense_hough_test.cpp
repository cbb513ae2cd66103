#include "benchmarks/dense_hough.h"

#include <gmock/gmock.h>

#include <cmath>

namespace sluice::baseline::dense_hough_test {

constexpr DenseHoughSettings small{.sectors = 1, .slices = 3, .bins = 128, .reach = 1280};

// On the circle through the origin about (a, b), at radii of 50 mm, 100 mm and so on.
std::vector<hough::Hit> hits_on_circle(float a, float b, int count, float z_over_r = 0) {
  std::vector<hough::Hit> hits;
  for (int layer = 0; layer < count; ++layer) {
    const float r = 50 * static_cast<float>(layer + 1);
    const float phi = std::atan2(b, a) + std::acos(r / (2 * std::hypot(a, b)));
    hits.push_back({layer, layer, r * std::cos(phi), r * std::sin(phi), z_over_r * r});
  }
  return hits;
}

TEST(DenseHough, TheHighestMaximumIsTheCentreInEveryDirection) {
  DenseHough transform(small);
  // These are the middles of bins. The lines run along A, along B and across both.
  for (const auto& [a, b] : {std::pair{510.F, 10.F}, {10, 510}, {-510, 10}, {10, -510}, {350, -370}}) {
    const std::vector<Circle> circles = transform.find(hits_on_circle(a, b, 12));
    ASSERT_FALSE(circles.empty());
    const Circle best = std::ranges::max(circles, {}, &Circle::votes);
    EXPECT_EQ(best.votes, 12);
    EXPECT_LT(std::hypot(best.a - a, best.b - b), 30) << a << " " << b;
  }
}

TEST(DenseHough, VotesCountWithinOneSliceAndOneEvent) {
  DenseHough transform(small);
  std::vector<hough::Hit> hits = hits_on_circle(510, 10, small.min_votes - 1);
  for (const hough::Hit& hit : hits_on_circle(510, 10, small.min_votes - 1, 2)) hits.push_back(hit);
  for (int event = 0; event < 2; ++event) EXPECT_THAT(transform.find(hits), testing::IsEmpty());
  EXPECT_THAT(transform.find(hits_on_circle(510, 10, small.min_votes)), testing::Not(testing::IsEmpty()));
  EXPECT_THAT(transform.find({}), testing::IsEmpty());
}

TEST(DenseHough, TakesHitsOnTheAxesAndBeyondItsReach) {
  const std::vector<hough::Hit> hits{
      {1, 0, 0, 0, -1}, {2, 0, -40, 0, 0}, {3, 0, 0, 40, 0}, {4, 0, 1e30F, 1, 0}};
  EXPECT_THAT(DenseHough(small).find(hits), testing::IsEmpty());
}

}  // namespace sluice::baseline::dense_hough_test
