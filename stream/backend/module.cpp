// The one symbol that a module exports.
#include "stream/backend/device.h"

sluice::Module& sluice::this_module() {
  static Module module;
  return module;
}

extern "C" __attribute__((visibility("default"))) const sluice::Module* sluice_module() {
  return &sluice::this_module();
}
