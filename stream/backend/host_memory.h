// Memory for the back ends that run on the host.
#pragma once

#include <cstring>
#include <new>

#include "stream/backend/device.h"

namespace sluice {

// Untouched, so pages that no event needs never become resident.
inline Memory allocate_on_host(size_t bytes) {
  constexpr std::align_val_t alignment{memory_alignment};
  return {static_cast<std::byte*>(::operator new(bytes + memory_alignment, alignment)),
          [](std::byte* memory) { ::operator delete(memory, alignment); }};
}

}  // namespace sluice
