// The primary vertices of LHCb's sample.
#include "test/device/lhcb_sample.h"

namespace sluice::test::vertex_test {
namespace {

class VertexSample : public LhcbSample {};

TEST_F(VertexSample, VerticesAreAsGoodAsRequired) {
  const auto vertices = figures("vertices");
  EXPECT_EQ(vertices["reconstructible"].get<int>(), 59);
  EXPECT_GE(vertices["matched"].get<int>(), 55);
  EXPECT_LE(vertices["fakes"].get<int>(), 0);
  EXPECT_GE(vertices["pull_width"]["z"].get<double>(), 1.0);
  EXPECT_LE(vertices["pull_width"]["z"].get<double>(), 1.2);
}

}  // namespace
}  // namespace sluice::test::vertex_test
