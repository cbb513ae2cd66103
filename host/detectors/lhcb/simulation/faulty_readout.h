// What dead and noisy boards and channels do to the VELO, the UT and the SciFi.
#pragma once

#include "host/detectors/adjustments.h"
#include "host/detectors/lhcb/simulation/hit_link.h"
#include "host/detectors/lhcb/simulation/transport.h"

namespace sluice {

struct FaultyReadout {
  const LhcbGeometry& geometry;
  const Adjustments& adjustments;
  bool is_recorded;

  // Before the banks are made: adds the noise, and takes away what is dead.
  void spoil(LhcbCrossing& crossing, Random& random) const;
  // A dead board sends nothing at all.
  void drop_dead_banks(std::vector<std::byte>& banks, size_t begin) const;
  // Those of noise, and of clusters whose centre is a dead channel.
  void drop_links(std::vector<HitLink>& velo, std::vector<HitLink>& ut, std::vector<HitLink>& scifi) const;

 private:
  void spoil_velo(FiredPixels& pixels, Random& random) const;
  void spoil_ut(std::vector<StripCharge>& strips, Random& random) const;
  void spoil_scifi(std::vector<FibreLight>& fibres, Random& random) const;
};

}  // namespace sluice
