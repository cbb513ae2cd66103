// Raw size tells how long an event would take.
#include "device/select/line.h"

namespace sluice {

struct BusyEventCut {
  static constexpr LaunchShape shape = line_shape;

  int max_bytes;

  void declare(Declaration& d) {
    d.parameter(max_bytes, "max_bytes", 100000, {0, 2e9},
                "The most that the banks which the sequence reads may hold together.");
  }

  SLUICE_DEVICE void run(Block& block) const {
    if (block.raw_bytes() > max_bytes && block.thread() == 0) block.reject();
  }
};

SLUICE_ALGORITHM(
    BusyEventCut, "busy_event_cut",
    "Rejects busy events. Put it after the decoders, which flag damaged ones: what follows skips them.");

}  // namespace sluice
