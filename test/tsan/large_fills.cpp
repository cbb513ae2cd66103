// Takes the place of memset in the simt module. simt poisons whole arenas before any kernel runs, and
// watching each of those bytes would take half of ThreadSanitizer's time and most of its memory.
#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void AnnotateIgnoreWritesBegin(const char* file, int line);
void AnnotateIgnoreWritesEnd(const char* file, int line);
void* __real_memset(void* to, int value, size_t bytes);

void* __wrap_memset(void* to, int value, size_t bytes) {
  if (bytes < size_t{1} << 20) return __real_memset(to, value, bytes);
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  __real_memset(to, value, bytes);
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
  return to;
}
}
// NOLINTEND(bugprone-reserved-identifier)
