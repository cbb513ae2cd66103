#pragma once

#include <lzma.h>

#include "stream/raw_event.h"

namespace sluice {

// liblzma allocates for every block, even on a reused stream. This makes it take from the front of `room`.
inline lzma_allocator lzma_allocator_in(std::span<std::byte>& room) {
  const auto take = [](void* opaque, size_t count, size_t size) -> void* {
    auto& left = *static_cast<std::span<std::byte>*>(opaque);
    const size_t bytes = round_up(count * size, alignof(std::max_align_t));
    if (bytes > left.size()) return nullptr;
    void* start = left.data();
    left = left.subspan(bytes);
    return start;
  };
  return {take, [](void*, void*) {}, &room};
}

}  // namespace sluice
