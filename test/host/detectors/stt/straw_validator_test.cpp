#include "host/detectors/stt/validation/straw_validator.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <numeric>

namespace sluice::test::straw_validator_test {

// Tubes 1 to 50 are axial, and lie on a circle of 1 m. The next 10 are tilted.
StrawValidator make_validator() {
  auto straws = std::make_shared<Straws>();
  straws->id_count = 61;
  for (int tube = 1; tube <= 60; ++tube) {
    const float turn = 0.15F + 0.01F * static_cast<float>(tube);
    straws->wires[tube] = {
        1000 * std::sin(turn), 1000 - 1000 * std::cos(turn), 0, tube > 50 ? 0.05F : 0, 0, 750};
  }
  return StrawValidator(straws);
}

std::vector<uint32_t> tubes(uint32_t first, uint32_t last) {
  std::vector<uint32_t> all(last - first + 1);
  std::iota(all.begin(), all.end(), first);
  return all;
}

void fire(StrawValidator::Truth& truth, uint32_t first, uint32_t last, int32_t label) {
  for (const uint32_t tube : tubes(first, last)) truth.tubes.push_back(static_cast<int32_t>(tube));
  truth.labels.resize(truth.tubes.size(), label);
}

TEST(StrawValidator, CountsCellsAtTheEdgesOfItsRules) {
  StrawValidator::Truth truth;
  fire(truth, 1, 14, 700);
  fire(truth, 15, 20, -1);
  fire(truth, 21, 27, 1);
  fire(truth, 27, 32, 2);  // not findable, since its first tube is taken
  fire(truth, 33, 38, 3);  // findable, and missed
  fire(truth, 49, 60, 4);  // not findable, with two axial cells
  StrawValidator validator = make_validator();
  validator.add(truth, {{tubes(8, 17)},   // 70% pure, and half of its particle
                        {tubes(1, 3)},    // a clone
                        {tubes(9, 17)},   // a ghost: 67%
                        {tubes(15, 20)},  // a ghost of noise
                        {tubes(21, 23)},  // only loose
                        {tubes(49, 54)},  // neither ghosts nor clones
                        {tubes(55, 60)},
                        {tubes(28, 32)}});
  const auto summary = validator.summary();
  EXPECT_EQ(summary.at("efficiency").at("loose"), 2.0 / 3);
  EXPECT_EQ(summary.at("efficiency").at("strict"), 1.0 / 3);
  EXPECT_EQ(summary.at("fake_rate"), 0.25);
  EXPECT_EQ(summary.at("clone_rate"), 0.125);
  truth.labels.pop_back();
  EXPECT_THROW(validator.add(truth, {}), std::runtime_error);
  EXPECT_EQ(validator.summary(), summary);
}

TEST(StrawValidator, ComparesCurvatureWithAFitToTubeCentres) {
  StrawValidator::Truth truth;
  truth.particles = {
      {0, 0, 0, 600, 0, 0.5, 1e-3F, 13}, {0, 0, 0, 600, 0, 0.5, 0, 13}, {50, 0, 0, 600, 0, 0, 1, 13}};
  fire(truth, 1, 12, 0);
  fire(truth, 13, 24, 1);  // without a field
  fire(truth, 25, 36, 2);  // displaced
  StrawValidator validator = make_validator();
  validator.add(truth, {{tubes(1, 12), 1.02e-3}, {tubes(13, 24), 1e-6, 0.75}, {tubes(25, 36), 1, 0}});
  const auto resolution = validator.summary().at("resolution");
  EXPECT_EQ(resolution.at("particles"), 2);
  EXPECT_NEAR(resolution.at("tracks").at("curvature").at("mean").get<double>(), 0.02, 1e-6);
  EXPECT_NEAR(resolution.at("tube_centres").at("curvature").at("rms").get<double>(), 0, 1e-3);
  EXPECT_EQ(resolution.at("tracks").at("tan_lambda").at("mean"), 0.25);
  truth.labels[0] = 3;
  EXPECT_THROW(validator.add(truth, {}), std::runtime_error);
}

}  // namespace sluice::test::straw_validator_test
