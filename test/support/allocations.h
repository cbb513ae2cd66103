#pragma once

#include <cstdint>

namespace sluice::test {

// Calls of malloc and its kin so far, on all threads and in all modules. operator new goes through them.
// Always 0 under a sanitizer, which has its own allocator.
uint64_t allocations();

}  // namespace sluice::test
