#pragma once

#include <vector>

#include "host/validation/figures.h"

namespace sluice {

// A momentum, in MeV and with phi in any turn.
struct Kinematics {
  double pt, eta, phi;
};

// The share of entries that have some property, against pT, eta, phi and perhaps p.
class BinnedShare {
 public:
  BinnedShare() : BinnedShare(-2, 2) {}
  BinnedShare(double from_eta, double to_eta, bool with_p = false);

  // A bin includes its lower edge. An axis leaves out what is beyond its ends.
  void add(const Kinematics& at, bool has_property);

  // For each axis: its edges, and by bin the count, the total and their ratio.
  [[nodiscard]] nlohmann::ordered_json summary() const;

 private:
  struct Axis {
    explicit Axis(std::vector<double> bounds);
    void add(double value, bool has_property);
    [[nodiscard]] nlohmann::ordered_json summary() const;

    std::vector<double> edges;
    std::vector<uint64_t> count, total;
  };

  Axis p_, pt_, eta_, phi_;
  bool with_p_;
};

}  // namespace sluice
