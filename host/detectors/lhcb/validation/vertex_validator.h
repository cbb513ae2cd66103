#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "host/detectors/lhcb/truth.h"
#include "host/validation/residual_histogram.h"

namespace sluice {

struct FoundVertex {
  float x = 0, y = 0, z = 0;
  float var_x = 0, var_y = 0, var_z = 0;
};

// Efficiency, false rate and resolution of primary vertices, by LHCb's definitions. A found vertex matches
// the true one nearest in z if that lies within five of its own z errors. Larger errors therefore flatter
// the efficiency, which the pulls give away.
class VertexValidator {
 public:
  // One event.
  void add(const LhcbTruth& truth, const std::vector<FoundVertex>& vertices);

  [[nodiscard]] std::string table() const;
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  struct Tally {
    uint64_t reconstructible = 0;
    uint64_t matched = 0;  // reconstructible or not, so the efficiency can exceed 1

    [[nodiscard]] Figure efficiency() const { return ratio(matched, reconstructible); }
  };

  [[nodiscard]] Tally all() const {
    return {isolated_.reconstructible + close_.reconstructible, isolated_.matched + close_.matched};
  }
  [[nodiscard]] Figure fake_rate() const { return ratio(fakes_, all().matched + fakes_); }
  [[nodiscard]] Figure clone_rate() const { return ratio(clones_, all().matched); }

  uint64_t found_ = 0, fakes_ = 0, clones_ = 0;
  Tally isolated_, close_;
  std::array<FitResiduals, 3> axes_{
      {{ResidualHistogram(0.1)}, {ResidualHistogram(0.1)}, {ResidualHistogram(0.5)}}};
};

}  // namespace sluice
