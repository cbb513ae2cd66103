#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <span>

namespace sluice {

// Address space that is taken ahead of need. Only the pages that get written become resident.
class ReservedMemory {
 public:
  explicit ReservedMemory(size_t size)
      : start_(
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
        size_(size) {
    if (start_ == MAP_FAILED) throw std::bad_alloc();
  }
  ReservedMemory(const ReservedMemory&) = delete;
  ReservedMemory& operator=(const ReservedMemory&) = delete;
  ~ReservedMemory() { munmap(start_, size_); }

  [[nodiscard]] std::span<std::byte> bytes() const { return {static_cast<std::byte*>(start_), size_}; }

  // Keeps the contents, but may move them.
  void grow_to(size_t size) {
    if (size <= size_) return;
    void* moved = mremap(start_, size_, size, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) throw std::bad_alloc();
    start_ = moved;
    size_ = size;
  }

 private:
  void* start_;
  size_t size_;
};

}  // namespace sluice
