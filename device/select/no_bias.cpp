// The lines that look at no reconstruction.
#include "stream/kernel.h"

namespace sluice {

template <Fires when>
struct PlainLine {
  static void declare(Declaration& d) { d.line(when); }
  static void enqueue(Launcher& /*launcher*/) {}
};

using NoBias = PlainLine<Fires::always>;
using FlaggedEvents = PlainLine<Fires::if_flagged>;

SLUICE_ALGORITHM(NoBias, "no_bias",
                 "Fires on every event that is not flagged, busy ones too. Give it a prescale.");
SLUICE_ALGORITHM(FlaggedEvents, "flagged_events",
                 "Fires on flagged events, which are kept with or without this line.");

}  // namespace sluice
