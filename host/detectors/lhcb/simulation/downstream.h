// Follows particles from the end of the UT through the magnet and the SciFi.
#pragma once

#include "host/detectors/lhcb/simulation/transport.h"

namespace sluice {

class DownstreamTransport {
 public:
  explicit DownstreamTransport(const LhcbGeometry& geometry);

  // Follows what came out of the UT and all that it makes, and fills in their light.
  void run(LhcbCrossing& crossing, Random& random) const;

 private:
  void follow(Flight flight, LhcbCrossing& crossing, Random& random) const;

  ScifiResponse scifi_;
  double polarity_;
};

}  // namespace sluice
