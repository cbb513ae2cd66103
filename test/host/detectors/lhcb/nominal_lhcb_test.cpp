#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "host/detectors/lhcb/nominal_geometry.h"
#include "host/detectors/lhcb/simulation/transport.h"
#include "test/support/reference.h"

namespace sluice::test::nominal_lhcb_test {
namespace {

Flight flight_along(int code, double p, double ty) { return {{code, {}, p * unit({0, ty, 1})}, 0}; }

TEST(NominalLhcb, EveryUtSectorHasItsOwnNameAndInput) {
  std::set<uint32_t> names;
  std::set<int> inputs;
  for (const UtSector& sector : nominal_lhcb().ut_sectors) {
    names.insert(sector.channel0);
    inputs.insert(sector.board * ut::slots_per_board + sector.slot);
    EXPECT_LT(sector.board, ut::boards);
    EXPECT_EQ(static_cast<int>(sector.channel0 >> 18 & 3), sector.layer);
  }
  EXPECT_EQ(std::ssize(names), ut::sectors);
  EXPECT_EQ(std::ssize(inputs), ut::sectors);
}

TEST(NominalLhcb, ResemblesTheDetector) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const LhcbGeometry nominal = nominal_lhcb();
  const LhcbGeometry real = read_lhcb_geometry(test::lhcb_data("geometry"));
  const auto expect_near = [](const auto& a, const auto& b, double tolerance) {
    for (size_t i = 0; i < a.size(); ++i) ASSERT_NEAR(a[i], b[i], tolerance) << "element " << i;
  };
  expect_near(nominal.module_z, real.module_z, 1e-3);
  expect_near(nominal.column_x, real.column_x, 1e-3);
  for (int sensor = 0; sensor < velo::sensors; ++sensor) {
    expect_near(nominal.velo_sensors[sensor].rotation, real.velo_sensors[sensor].rotation, 1e-4);
    expect_near(nominal.velo_sensors[sensor].translation, real.velo_sensors[sensor].translation, 0.01);
  }
  for (const UtSector& a : real.ut_sectors) {
    EXPECT_TRUE(std::ranges::any_of(nominal.ut_sectors, [&](const UtSector& b) {
      return std::hypot(a.x0 - b.x0, a.y0 - b.y0, a.z0 - b.z0) < 1.5 && std::abs(a.dy - b.dy) < 0.01 &&
             std::abs(a.sx - b.sx) < 1e-5 && std::abs(a.sy - b.sy) < 1e-5;
    })) << a.channel0;
  }
  expect_near(nominal.deflection, real.deflection, 0.05);
  expect_near(nominal.field_integral, real.field_integral, 0.01);
}

// Before z = 0 the field is uniform.
TEST(FringeField, AUniformFieldBendsAParticleInACircle) {
  constexpr double p = 50, length = 300, tesla = 0.0059;
  Flight flight({pdg::pion, {0, 0, -length}, {0, 0, p}}, 0);
  propagate(flight, length, -1);
  const double radius = p / (0.299792458 * tesla);
  EXPECT_NEAR(flight.position.x, radius - std::sqrt(radius * radius - length * length), 1e-3);
  EXPECT_NEAR(flight.direction.x, length / radius, 1e-5);
  EXPECT_NEAR(flight.position.z, 0, 1e-9);
}

TEST(FringeField, TheFieldIntegralGivesBackChargeAndMomentum) {
  const LhcbGeometry geometry = nominal_lhcb();
  for (const int code : {pdg::pion, -pdg::pion}) {
    for (const int slope : {6, 15, 20}) {
      constexpr int origin = 5, state = 9;  // z = 0 and 720
      constexpr double p = 5000;
      Flight flight = flight_along(code, p, -0.3 + 0.02 * slope);
      const auto s = [&] { return flight.direction.x / (flight.direction.z * flight.direction.z); };
      propagate(flight, 720, geometry.polarity);
      const double s_in = s();
      propagate(flight, ut::middle_z - 720, geometry.polarity);
      const double q_over_p =
          -3.3356e-3 * (s_in - s()) / geometry.field_integral[slope + 31 * origin + 341 * state];
      // The formula counts the path's slope in y twice.
      EXPECT_NEAR(q_over_p * p * flight.direction.z * flight.direction.z, charge_of(code), 0.003);
    }
  }
}

TEST(FringeField, TheDeflectionTableGivesTheDisplacementAtEachLayer) {
  const LhcbGeometry geometry = nominal_lhcb();
  const auto displacement = [&](double ty, double z) {
    Flight flight = flight_along(pdg::pion, 10000, ty);
    propagate(flight, z, geometry.polarity);
    return flight.position.x;
  };
  EXPECT_NEAR(displacement(0, ut::middle_z) * ut::kick_scale * 10000, 1, 0.03);
  for (const size_t row : {0, 20}) {
    const double ty = 0.01 * static_cast<double>(row);
    const double middle = displacement(ty, ut::middle_z);
    EXPECT_NEAR(middle / displacement(ty, 2327.5), geometry.deflection[4 * row], 0.003);
    EXPECT_NEAR(middle / displacement(ty, 2642.5), geometry.deflection[4 * row + 3], 0.003);
  }
}

}  // namespace
}  // namespace sluice::test::nominal_lhcb_test
