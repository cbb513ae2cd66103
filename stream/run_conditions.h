// All that a stream, the packer and the prescales go by for the events of one run.
#pragma once

#include "stream/engine.h"

namespace sluice {

// Other parameters may compile to longer cuts, so a stream has this much more room for its constants.
inline constexpr size_t spare_constants_bytes = 64 << 10;

struct RunConditions {
  // Where some of the constants go. A stream copies only those whose address has changed.
  struct Piece {
    size_t offset;
    Bytes bytes;
  };

  // The sequence must outlive it. Throws ConfigurationError if that needs constants which are not given.
  RunConditions(const Sequence& parameters, Conditions of_detector);

  const Sequence& sequence;
  Conditions detector;
  std::vector<Piece> constants;
  uint64_t kernels = 0;           // a hash of their arguments, for which a graph is recorded
  std::vector<double> prescales;  // by line

  std::vector<int> masked_bins;          // those of the dead and noisy sources, among the histograms' bins
  std::vector<std::string_view> record;  // in pieces, the text for the output
};

}  // namespace sluice
