// Sets up the algorithms whose work is written in the sequence: `cuts` and `combine`.
#pragma once

#include "stream/lines/program.h"
#include "stream/sequence.h"

namespace sluice {

// These work on the sequence's last stage, and throw ConfigurationError. Unless they `connect`, they only
// declare their parameters.

// Returns the candidates' layout, which is `own` and then that of the rows.
const Layout& set_up_row_cuts(Sequence& sequence, const AlgorithmEntry& entry, bool connect, RowCuts& cuts,
                              const Layout& own);

void set_up_decay_cuts(Sequence& sequence, const AlgorithmEntry& entry, bool connect, DecayCuts& cuts,
                       int tracks_slot, int candidates_slot,
                       std::initializer_list<Identification> identifications);

}  // namespace sluice
