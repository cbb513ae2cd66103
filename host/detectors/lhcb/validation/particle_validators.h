// Checks what later algorithms say of long tracks: their fit, and their kind.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "host/detectors/lhcb/validation/truth_matches.h"
#include "stream/results.h"

namespace sluice {

class ParticleValidator {
 public:
  virtual ~ParticleValidator() = default;

  // The slot has a row for each of the matched tracks.
  virtual void add(const LhcbTruth& truth, const TruthMatches& matches, const EventResult& result,
                   int slot) = 0;
  [[nodiscard]] virtual std::string table() const = 0;
  [[nodiscard]] virtual nlohmann::ordered_json summary() const = 0;
};

// Null for a type of collection that has none.
std::unique_ptr<ParticleValidator> make_particle_validator(std::string_view type);

}  // namespace sluice
