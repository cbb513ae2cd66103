#pragma once

#include "stream/backend/loops.h"

namespace sluice {

// A hit in a barrel, with its distance from the axis.
template <class F>
struct BarrelPoint {
  F x, y, z, r;
};

}  // namespace sluice
