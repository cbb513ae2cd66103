// The checksum of MDF records: Jenkins's one-at-a-time hash, over signed bytes.
#pragma once

#include <cstdint>
#include <span>

#include "stream/raw_event.h"

namespace sluice {

// Sets sums[i] to the checksum of inputs[i]. Each byte of the hash waits for the one before it, so the only
// way to speed is to hash several inputs side by side: pass as many as are at hand.
void mdf_checksums(std::span<const Bytes> inputs, std::span<uint32_t> sums);

}  // namespace sluice
