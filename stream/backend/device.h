// The boundary between the engine and a module: all that the engine asks of a back end.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "stream/batch_state.h"
#include "stream/declaration.h"

namespace sluice {

// How a kernel is laid on a GPU. No result depends on it.
// An algorithm, or one of its steps, may have a `static constexpr LaunchShape shape`.
struct LaunchShape {
  // A block that is a single warp waits at no barrier.
  static constexpr int one_sub_group = 0;
  static constexpr int max_shared_bytes = 47 << 10;

  int threads = 128;            // one_sub_group, 64, 128 or 256
  int shared_bytes = 26 << 10;  // for scratch. Eight blocks with this much fit in an SM of an H100
  int registers = 168;          // the most for each thread

  [[nodiscard]] constexpr bool is_valid() const {
    return (threads == one_sub_group || threads == 64 || threads == 128 || threads == 256) &&
           shared_bytes >= 0 && shared_bytes <= max_shared_bytes && registers >= 32 && registers <= 255;
  }
};

// The shape of the first of these types that has one.
template <class First, class... Others>
constexpr LaunchShape shape_of() {
  if constexpr (requires {
                  { &First::shape } -> std::same_as<const LaunchShape*>;
                }) {
    return First::shape;
  } else if constexpr (sizeof...(Others) > 0) {
    return shape_of<Others...>();
  } else {
    return {};
  }
}

// Work that runs in order, possibly after the call has returned. Failures throw, at the latest from wait().
class Queue {
 public:
  virtual ~Queue() = default;
  virtual void copy_in(std::byte* device, const std::byte* host, size_t bytes) = 0;
  virtual void copy_out(std::byte* host, const std::byte* device, size_t bytes) = 0;
  virtual void zero(std::byte* device, size_t bytes) = 0;
  // Notes the time at which the queue gets here.
  virtual void mark(int index) = 0;
  virtual void wait() = 0;
  // After wait().
  virtual double seconds_between(int first_mark, int second_mark) = 0;
  // What this back end launches kernels on.
  virtual void* native() = 0;

  // Kernels and marks between these two calls do not run, but are kept for replay() to enqueue all at once.
  // False if this back end gains nothing from that. A recording replaces an earlier one of its number.
  static constexpr int recordings = 32;
  virtual bool begin_recording(int /*number*/) { return false; }
  virtual void end_recording() {}
  virtual void replay(int /*number*/) {}
  // For a profiler: names what the calling thread does in between.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}
};

using Memory = std::unique_ptr<std::byte, void (*)(std::byte*)>;

// Allocations are aligned to this, and may be read this far past their end by a vector's idle lanes.
inline constexpr size_t memory_alignment = 256;

// An algorithm is a kernel's argument, and CUDA takes 4 kB of those.
inline constexpr size_t max_kernel_bytes = 3584;

class Device {
 public:
  enum class Kind : uint8_t {
    processor,  // each stream's own thread does its work
    emulation,  // of a GPU, by threads of the device's own on the host's processors
    gpu
  };

  virtual ~Device() = default;
  [[nodiscard]] virtual Kind kind() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  virtual Memory allocate(size_t bytes) = 0;
  // Host memory that copies use without staging, and that kernels can write to.
  virtual Memory allocate_pinned(size_t bytes) = 0;
  // For set-up: returns when done.
  virtual void fill(std::byte* device, size_t bytes, uint8_t value) = 0;
  virtual std::unique_ptr<Queue> make_queue(int marks) = 0;
  // What is left of its own memory, if it has any.
  [[nodiscard]] virtual std::optional<size_t> free_bytes() const { return std::nullopt; }
  [[nodiscard]] virtual size_t largest_allocation() const { return SIZE_MAX; }
  // Its place on the PCI bus, if it has one.
  [[nodiscard]] virtual std::string bus_id() const { return {}; }
};

// A configured algorithm. It does not change while events run, so all streams share it.
class Algorithm {
 public:
  virtual ~Algorithm() = default;
  virtual void declare(Declaration& declaration) = 0;
  // All that its kernels are launched with.
  [[nodiscard]] virtual std::span<const std::byte> arguments() const = 0;
  // Counts its kernels in launch.number.
  virtual void enqueue(Queue& queue, Launch& launch) const = 0;
  // Only for one that has declared a shared output.
  virtual void enqueue_share(Queue& /*queue*/, Launch& /*launch*/, const Division& /*division*/) const {}
};

struct AlgorithmType {
  const char* name;
  const char* summary;
  std::unique_ptr<Algorithm> (*create)();
  const AlgorithmType* next;
};

// Adds collections to their events' hashes, and copies those that are wanted to the same rows on the host.
struct Publication {
  static constexpr int most = 64;

  struct Collection {
    size_t offset, capacity;  // of its buffer
    int slot;
    int stage;  // that makes it
    int rank;   // its place among the sequence's physics outputs, which seeds the hash
    int columns;
    uint32_t reals, ranges;  // a bit for each column of that type
  };

  // By slot, where to copy to, or null. Kernels read it on the device, so one recording serves every batch.
  std::byte* const* destinations = nullptr;
  int64_t typical_bytes = 0;  // of one event
  int size = 0;
  Collection collections[most]{};
};

// Enters columns of collections in their histograms.
struct ColumnHistograms {
  static constexpr int most = 64;

  struct Column {
    size_t offset;  // in the arena
    int slot, stage;
    ColumnType type;
    Histogram histogram;
  };

  int64_t typical_rows = 0;  // of the longest, in one event
  int size = 0;
  Column columns[most]{};
};

// Turns `events` of a slice of a packet, from its event `first` on, into the batch's packed events from `row`
// on.
struct Unpacking {
  const std::byte* slice;
  int* starts;  // room for a number for each fragment, and one more for each block
  std::byte* raw;
  int blocks, first, events, row;
};

struct Module {
  // Raised whenever a type that crosses this boundary changes.
  static constexpr int current_interface = 8;
  int interface = current_interface;
  const AlgorithmType* algorithms = nullptr;
  // A plugin has algorithms only.
  int (*count_devices)() = [] { return 1; };
  std::unique_ptr<Device> (*open)(int index) = nullptr;
  void (*publish)(Queue& queue, Launch& launch, const Publication& publication) = nullptr;
  void (*enter_columns)(Queue& queue, Launch& launch, const ColumnHistograms& what) = nullptr;
  void (*unpack)(Queue& queue, Launch launch, const Unpacking& what) = nullptr;
};

// Hidden, so each module has its own.
Module& this_module();

}  // namespace sluice
