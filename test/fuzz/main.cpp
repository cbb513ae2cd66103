// libFuzzer's way into the target that SLUICE_FUZZ_TARGET names. Start it with test/fuzz/run.
#include <malloc.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>
#include <random>
#include <string>
#include <utility>

#include "test/fuzz/targets.h"

namespace {

const sluice::test::fuzz::Target& chosen_target() {
  const char* name = std::getenv("SLUICE_FUZZ_TARGET");
  for (const auto& target : sluice::test::fuzz::targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  std::fputs("SLUICE_FUZZ_TARGET must name a folder of test/fuzz/corpus\n", stderr);
  std::_Exit(2);
}

// Replaces a number in the text with one at the edge of a range, or with another of its numbers.
void change_number(std::string& text, std::minstd_rand& random) {
  constexpr std::array edges{"0",     "-1",   "1",     "2",          "0.01",       "1e-4",
                             "1e-30", "20",   "4096",  "10000",      "65535",      "1e5",
                             "-1e5",  "1e15", "3e38",  "1e300",      "0.5",        "nan",
                             "1e9",   "8191", "1e-45", "2147483647", "4294967296", "9223372036854775807"};
  const auto any_number = [&] {
    constexpr const char* signs = "0123456789.e-";
    const size_t digit = std::min(text.find_first_of("0123456789", random() % text.size()), text.size() - 1);
    const size_t begin = text.find_last_not_of(signs, digit) + 1;
    return std::pair{begin, text.find_first_not_of(signs, begin) - begin};
  };
  const auto [begin, size] = any_number();
  const auto [other, other_size] = any_number();
  text.replace(begin, size,
               random() % 4 != 0 ? edges[random() % edges.size()] : text.substr(other, other_size));
}

// The same for a word of a bank's payload.
void change_word(std::string& banks, std::minstd_rand& random) {
  using Float = std::numeric_limits<float>;
  constexpr std::array edges{0.F,
                             Float::denorm_min(),
                             1e-20F,
                             1e-6F,
                             1.F,
                             1e5F,
                             1e15F,
                             Float::max(),
                             Float::infinity(),
                             Float::quiet_NaN()};
  const auto any_word = [&] {
    const size_t at = random() % banks.size(), payload = banks.rfind("\xCB\xCB", at) + 6;
    return at < payload ? payload : at - (at - payload) % 4;
  };
  const size_t at = any_word(), other = any_word();
  if (std::max(at, other) + 4 > banks.size()) return;
  const float edge = std::copysign(edges[random() % edges.size()], random() % 3 == 0 ? -1.F : 1.F);
  std::memmove(&banks[at], random() % 2 == 0 ? static_cast<const void*>(&edge) : &banks[other], 4);
}

// Readers reserve megabytes, and AddressSanitizer takes far longer to free those than they take to read a
// small file. So large blocks are used again, with their bounds still checked.
constexpr size_t large_block_bytes = 256 << 10;
thread_local std::array<void*, 32> spare_blocks;

}  // namespace

void* operator new(size_t bytes) {
  if (bytes >= large_block_bytes) {
    for (void*& spare : spare_blocks) {
      if (malloc_usable_size(spare) == bytes) return std::exchange(spare, nullptr);
    }
  }
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept {
  thread_local size_t turn = 0;
  if (malloc_usable_size(block) >= large_block_bytes)
    std::swap(block, spare_blocks[turn++ % spare_blocks.size()]);
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }

// The nothrow form stays AddressSanitizer's own, whose blocks the delete above gives to free().
extern "C" const char* __asan_default_options() {  // NOLINT(bugprone-reserved-identifier)
  return "alloc_dealloc_mismatch=0";
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// Changes to single bytes seldom make a number that is both well formed and extreme.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string input(data, data + size);
  (input.find("\xCB\xCB") < random() % size ? change_word : change_number)(input, random);
  return input.copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  // A limit on CPU time then ends the run in good order.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto& target = chosen_target();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
