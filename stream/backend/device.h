// The boundary between the engine and a module: all that the engine asks of a back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "stream/batch_state.h"
#include "stream/declaration.h"

namespace sluice {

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
  // False if this back end gains nothing from that.
  virtual bool begin_recording() { return false; }
  virtual void end_recording() {}
  virtual void replay() {}
  // For a profiler: names what the calling thread does in between.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}
};

using Memory = std::unique_ptr<std::byte, void (*)(std::byte*)>;

// Allocations are aligned to this, and may be read this far past their end by a vector's idle lanes.
inline constexpr size_t memory_alignment = 256;

// Per block. Eight blocks of this size fit in an SM of an H100.
inline constexpr size_t shared_memory_bytes = size_t{26} << 10;
// An algorithm is a kernel's argument, and CUDA takes 4 kB of those.
inline constexpr size_t max_kernel_bytes = 3584;

class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual std::string name() const = 0;
  virtual Memory allocate(size_t bytes) = 0;
  // Host memory that copies use without staging, and that kernels can write to.
  virtual Memory allocate_pinned(size_t bytes) = 0;
  // For set-up: returns when done.
  virtual void fill(std::byte* device, size_t bytes, uint8_t value) = 0;
  virtual std::unique_ptr<Queue> make_queue(int marks) = 0;
  // How many devices of its kind there are.
  [[nodiscard]] virtual int siblings() const { return 1; }
  // Its place on the PCI bus, if it has one.
  [[nodiscard]] virtual std::string bus_id() const { return {}; }
};

// A configured algorithm. It does not change while events run, so all streams share it.
class Algorithm {
 public:
  virtual ~Algorithm() = default;
  virtual void declare(Declaration& declaration) = 0;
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

// Adds one collection to its events' hashes, and copies it to the same rows of `host` unless that is null.
struct Publication {
  Buffer buffer;
  int column_count;
  ColumnType columns[max_columns];
  std::byte* host;
  // If given, `host` is read from here on the device, so that one recording serves every batch.
  std::byte* const* host_at = nullptr;
  // Its place among the sequence's physics outputs, which seeds the hash. A new work buffer does not move it.
  int rank = 0;
};

struct Module {
  // Raised whenever a type that crosses this boundary changes.
  static constexpr int current_interface = 2;
  int interface = current_interface;
  const AlgorithmType* algorithms = nullptr;
  // A plugin has algorithms only.
  std::unique_ptr<Device> (*open)(int index) = nullptr;
  void (*publish)(Queue& queue, Launch& launch, const Publication& publication) = nullptr;
};

// Hidden, so each module has its own.
Module& this_module();

}  // namespace sluice
