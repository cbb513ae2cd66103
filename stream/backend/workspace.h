// Memory for each block that, unlike scratch, any number of launches can use.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

// For a T that is too large for shared memory. What it holds does not outlast a block.
template <class T>
struct Workspace {
  SLUICE_COLLECTION(Words, "integers", (int32_t, value));
  static constexpr int words = sizeof(T) / sizeof(int32_t);

  Output<Words> memory;

  void declare(Declaration& d, const char* name, Size blocks) { d.auxiliary(memory, name, blocks * words); }
  // How many blocks of each event have room.
  [[nodiscard]] int room(int events) const { return static_cast<int>(memory.capacity / words / events); }
  // In a launch with one block per event, for the first so many blocks of later ones.
  SLUICE_DEVICE void reserve(Block& block, int blocks) const {
    block.reserve(memory, Block::is_serial ? 0 : blocks * words);
  }
  template <class Body>
  SLUICE_DEVICE void use(const Block& block, Body body) const {
    if constexpr (Block::is_serial) {
      alignas(64) T own;  // stays in the cache from one event to the next
      body(own);
    } else {
      body(reinterpret_cast<T*>(block.reopen(memory).value)[block.part()]);
    }
  }
};

}  // namespace sluice
