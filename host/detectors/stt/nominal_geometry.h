// The built-in straw tube tracker, laid out by the rules of PANDA's.
#pragma once

#include <memory>

#include "device/stt/geometry.h"

namespace sluice {

// With its neighbours. Ids rise with the layer, then the sector.
std::unique_ptr<Straws> nominal_straws();

}  // namespace sluice
