#pragma once

#include <cstdint>

// Bank types that any detector's events may have.
namespace sluice::bank {

inline constexpr uint8_t odin = 16;
// Marks an event from `sluice simulate`: see simulation_bank.h.
inline constexpr uint8_t simulation = 200;
// Marks a simulated event that holds a signal decay: see signal_bank.h.
inline constexpr uint8_t signal = 221;

}  // namespace sluice::bank
