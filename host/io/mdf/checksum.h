// The checksum of MDF records: Jenkins's one-at-a-time hash, over signed bytes.
#pragma once

#include <cstdint>
#include <span>

#include "stream/raw_event.h"

namespace sluice {

// So many at a time fill the widest vectors several times over.
inline constexpr size_t most_summed = 128;

// Sets sums[i] to the checksum of inputs[i]. Each byte of the hash waits for the one before it, so the only
// way to speed is to hash several inputs side by side: pass as many as are at hand. `target` is one of
// cpu_targets(), and by default the widest.
void mdf_checksums(std::span<const Bytes> inputs, std::span<uint32_t> sums, const std::string& target = {});

}  // namespace sluice
