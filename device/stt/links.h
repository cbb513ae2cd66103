// The fired neighbours of each cell, which the automaton passes on.
#pragma once

#include "device/stt/collections.h"

namespace sluice {

// Each cell's first link, and a last row for the end.
SLUICE_COLLECTION(SttLinkRanges, "stt_link_ranges", (int32_t, first));
SLUICE_COLLECTION(SttLinks, "stt_links", (int32_t, cell));

}  // namespace sluice
