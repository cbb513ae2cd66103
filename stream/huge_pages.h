#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace sluice {

// For fresh host memory of which most will be used, since its first touch then costs far less.
inline void prefer_huge_pages(std::span<std::byte> memory) {
  const size_t before = -reinterpret_cast<uintptr_t>(memory.data()) % 4096;
  if (memory.size() > before) madvise(&memory[before], memory.size() - before, MADV_HUGEPAGE);
}

}  // namespace sluice
