// The kinds of particle that LHCb quotes tracking efficiencies for.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "host/detectors/lhcb/truth.h"

namespace sluice {

namespace trait {
inline constexpr uint32_t in_velo = 1 << 0, in_ut = 1 << 1, is_long = 1 << 2, not_long = 1 << 3;
inline constexpr uint32_t strange = 1 << 4, from_b = 1 << 5, from_signal = 1 << 6;
inline constexpr uint32_t electron = 1 << 7, not_electron = 1 << 8;
inline constexpr uint32_t p3 = 1 << 9, p5 = 1 << 10, pt500 = 1 << 11;
}  // namespace trait

// None for a particle outside the acceptance or without hits, which so belongs to no category.
inline uint32_t traits_of(const TruthParticle& particle) {
  const bool accepted = particle.eta > 2 && particle.eta < 5;
  if (!accepted || (particle.velo_hits.empty() && particle.ut_hits.empty() && particle.scifi_hits.empty()))
    return 0;
  using namespace trait;
  return (particle.has_velo ? in_velo : 0) | (particle.has_ut ? in_ut : 0) |
         (particle.is_long ? is_long : not_long) | (particle.from_strange ? strange : 0) |
         (particle.from_b ? from_b : 0) | (particle.from_signal ? from_signal : 0) |
         (particle.pdg == 11 || particle.pdg == -11 ? electron : not_electron) |
         (particle.p > 3000 ? p3 : 0) | (particle.p > 5000 ? p5 : 0) | (particle.pt > 500 ? pt500 : 0);
}

struct Category {
  std::string_view key, label;
  uint32_t required;

  [[nodiscard]] bool holds(uint32_t traits) const { return (traits & required) == required; }
};

inline constexpr auto categories = [] {
  using namespace trait;
  constexpr uint32_t plain_velo = in_velo | not_electron;
  constexpr uint32_t plain_long = is_long | not_electron;
  return std::to_array<Category>({
      {"velo", "VELO", plain_velo},
      {"velo_ut", "VELO and UT", plain_velo | in_ut},
      {"velo_ut_p5", "VELO and UT, p > 5 GeV", plain_velo | in_ut | p5},
      {"velo_not_long", "VELO, not long", plain_velo | not_long},
      {"velo_ut_not_long", "VELO and UT, not long", plain_velo | in_ut | not_long},
      {"velo_ut_not_long_p5", "VELO and UT, not long, p > 5 GeV", plain_velo | in_ut | not_long | p5},
      {"long", "long", plain_long},
      {"long_p5", "long, p > 5 GeV", plain_long | p5},
      {"long_p3_pt500", "long, p > 3 GeV, pT > 0.5 GeV", plain_long | p3 | pt500},
      {"long_strange", "long, strange", plain_long | strange},
      {"long_strange_p5", "long, strange, p > 5 GeV", plain_long | strange | p5},
      {"long_from_b", "long, from B", plain_long | from_b},
      {"long_from_b_p5", "long, from B, p > 5 GeV", plain_long | from_b | p5},
      {"long_electrons", "long electrons", is_long | electron},
      {"long_from_b_electrons", "long electrons from B", is_long | electron | from_b},
      {"long_from_b_electrons_p5", "long electrons from B, p > 5 GeV", is_long | electron | from_b | p5},
      {"long_from_signal", "long, from the signal decay", is_long | from_signal},
  });
}();

}  // namespace sluice
