// The bank that names the geometry with which an event was simulated, or read from text.
#pragma once

#include "host/io/mdf/bank_types.h"
#include "stream/raw_event.h"

namespace sluice {

// It refers to `fingerprint`.
inline RawBank simulation_bank(const uint64_t& fingerprint) {
  return {bank::simulation, 1, 0, std::as_bytes(std::span(&fingerprint, 1))};
}

// The fingerprint that an event carries, if any.
inline std::optional<uint64_t> simulated_geometry(Bytes banks) {
  std::optional<uint64_t> geometry;
  for_each_unwrapped(banks, [&](const RawBank& one) {
    if (one.type == bank::simulation && one.payload.size() >= sizeof(uint64_t))
      std::memcpy(&geometry.emplace(), one.payload.data(), sizeof(uint64_t));
  });
  return geometry;
}

}  // namespace sluice
