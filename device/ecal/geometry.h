#pragma once

#include "device/ecal/readout.h"

namespace sluice {

struct EcalGeometry {
  static constexpr const char* name = "ecal_geometry";

  // Negative where a channel reads no cell. Each cell comes once, unless it is masked.
  int16_t cell_of[ecal::cards][ecal::channels];
  bool has_card[ecal::cards];
  // The cards of recorded banks, three to a bank, or -1.
  static constexpr int most_slots = 768;
  int slots;
  int16_t card_in_slot[most_slots];
  float x[ecal::cells], y[ecal::cells];
  float fraction[ecal::cells];  // of a module's width
  float gain[ecal::cells];      // MeV per count
  float pedestal;               // counts
};

struct EcalCards {
  static constexpr const char* name = "ecal_cards";

  uint8_t of_cell[ecal::cells];
};

// The magnet before the ECAL, as one kick.
struct Dipole {
  static constexpr const char* name = "dipole";

  float z;
  float kick;  // the px that a positive particle gains
};

}  // namespace sluice
