// Lists each module's devices.
// Runs once per job.
#include <fmt/format.h>

#include "host/commands/commands.h"
#include "stream/error.h"
#include "stream/modules.h"

namespace sluice {

int devices() {
  constexpr std::string_view row = "{:<9} {:>6}  {}\n";
  fmt::print(row, "back end", "device", "what it is");
  for (const std::string& target : built_targets()) {
    // Device 0 tells why there is none.
    const int count = std::max(count_devices(target), 1);
    for (int index = 0; index < count; ++index) {
      try {
        const Backend backend({.name = target, .device = index});
        const Device& device = backend.device();
        const bool is_gpu = device.kind() == Device::Kind::gpu;
        fmt::print(
            row, target, index,
            is_gpu ? fmt::format("{}, a GPU with {} MB free", device.name(),
                                 device.free_bytes().value_or(0) / 1'000'000)
                   : device.name() +
                         (device.kind() == Device::Kind::emulation ? ", on the processor's threads" : ""));
      } catch (const ConfigurationError& error) {
        fmt::print(row, target, "-", error.what());
      }
    }
  }
  const Backend chosen({});
  fmt::print("\nauto takes {}: {}\n", chosen.name(), chosen.device().name());
  return 0;
}

}  // namespace sluice
