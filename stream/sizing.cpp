#include "stream/sizing.h"

#include <fmt/format.h>

#include <algorithm>

#include "stream/error.h"

namespace sluice {
namespace {

// A default batch suits events of this size. Of much larger ones, it takes fewer.
constexpr size_t usual_event_bytes = 32 << 10;

// How many parts of this size a whole makes, from one to `most`.
int parts_of(uint64_t whole, uint64_t part, int most) {
  return static_cast<int>(std::clamp<uint64_t>(whole / part + (whole % part != 0 ? 1 : 0), 1, most));
}

}  // namespace

Sizing size_for_host(Sequence& sequence, const EngineOptions& options, int usual_streams, int usual_batch,
                     size_t largest_arena) {
  const size_t arena = options.arena_bytes > 0 ? options.arena_bytes : largest_arena;
  return {options.streams > 0 ? options.streams : usual_streams,
          options.batch_events > 0
              ? plan_memory(sequence, options.batch_events, arena)
              : plan_memory(sequence, usual_batch, arena, usual_batch * usual_event_bytes)};
}

Sizing size_for_gpu(Sequence& sequence, const EngineOptions& options, size_t free_bytes,
                    size_t largest_arena) {
  const JobSize& job = options.job;
  // The host takes far longer over an event's collections than the card, so large batches would only pin
  // memory.
  const int most_streams = job.keeps_collections ? 1 : 4, most_events = job.keeps_collections ? 100 : 1000;
  const bool is_given = options.batch_events > 0;
  const int events = is_given ? options.batch_events : parts_of(job.events, 1, most_events);
  const size_t bytes = is_given ? SIZE_MAX : std::min<uint64_t>(most_events * usual_event_bytes, job.bytes);

  int streams = options.streams;
  // The rest is for the constants, the kernels' own needs and other users of the card.
  const size_t room = free_bytes / 4 * 3, least = least_arena_bytes(sequence, events);
  if (streams == 0) {
    const size_t per_batch = std::clamp<size_t>(bytes / sequence.raw_bytes().typical, 1, events);
    streams = std::min(
        {parts_of(job.events, per_batch, most_streams),
         is_given ? most_streams : parts_of(job.bytes, most_events * usual_event_bytes, most_streams),
         static_cast<int>(std::clamp<size_t>(room / least, 1, most_streams))});
  }
  if (options.arena_bytes == 0 && least > free_bytes / streams) {
    throw ConfigurationError(fmt::format(
        "the GPU has {:.0f} MB free, but each of {} streams needs {:.0f} MB for one event at the sequence's "
        "limits; free the card, or lower --streams or the limits",
        megabytes(free_bytes), streams, megabytes(least)));
  }
  const size_t arena = options.arena_bytes > 0 ? options.arena_bytes
                                               : std::min(std::max(room / streams, least), largest_arena);
  return {streams, plan_memory(sequence, events, arena, bytes)};
}

}  // namespace sluice
