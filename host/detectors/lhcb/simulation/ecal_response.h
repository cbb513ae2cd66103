// Showers of one fixed shape and noise in the ECAL, as raw banks.
#pragma once

#include <vector>

#include "device/ecal/geometry.h"
#include "host/detectors/adjustments.h"
#include "host/simulation/interactions.h"

namespace sluice {

class EcalResponse {
 public:
  EcalResponse(const EcalGeometry& geometry, bool is_recorded, Faulty noisy = {});

  // `flights` are the particles as they leave the SciFi.
  void append_banks(std::vector<std::byte>& banks, const std::vector<Flight>& flights, Random& random);
  [[nodiscard]] bool is_hit_by(const Flight& flight) const;

 private:
  void shower(const Flight& flight, Random& random);
  void add_noise(Random& random);
  void deposit(double x, double y, double energy);
  [[nodiscard]] int digitise(int cell, Random& random) const;
  void append_card(int card, Random& random);
  void append_recorded_banks(std::vector<std::byte>& banks, Random& random);

  EcalGeometry geometry_;
  bool is_recorded_;
  Faulty noisy_;
  std::vector<int16_t> cell_at_;  // on a grid that fits all three sizes of cell; negative where there is none
  std::vector<float> energy_;     // per cell
  std::vector<uint32_t> words_;
};

}  // namespace sluice
