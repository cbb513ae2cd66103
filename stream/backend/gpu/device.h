// The host's side of the cuda and hip back ends: device and pinned memory, streams, their timing and their
// graphs. `Vendor` has the few calls in which the two differ.
#pragma once

#include <utility>
#include <vector>

#include "stream/backend/gpu/stream.h"

namespace sluice {

template <class Vendor>
class GpuQueue final : public Queue {
 public:
  GpuQueue(int device, int marks) : native_{device, nullptr}, marks_(marks) {
    check(SLUICE_GPU(StreamCreateWithFlags)(&native_.stream, SLUICE_GPU(StreamNonBlocking)),
          "create a stream");
    for (SLUICE_GPU(Event_t) & mark : marks_) check(SLUICE_GPU(EventCreate)(&mark), "create an event");
    // A waiting stream sleeps, and leaves its core to the reader.
    check(SLUICE_GPU(EventCreateWithFlags)(&done_,
                                           SLUICE_GPU(EventBlockingSync) | SLUICE_GPU(EventDisableTiming)),
          "create an event");
  }
  ~GpuQueue() override {
    SLUICE_GPU(StreamSynchronize)(native_.stream);
    for (SLUICE_GPU(GraphExec_t) & graph : graphs_) drop(graph);
    for (const SLUICE_GPU(Event_t) mark : marks_) SLUICE_GPU(EventDestroy)(mark);
    SLUICE_GPU(EventDestroy)(done_);
    SLUICE_GPU(StreamDestroy)(native_.stream);
  }

  void copy_in(std::byte* device, const std::byte* host, size_t bytes) override {
    check(SLUICE_GPU(MemcpyAsync)(device, host, bytes, SLUICE_GPU(MemcpyHostToDevice), native_.current()),
          "copy in");
  }
  void copy_out(std::byte* host, const std::byte* device, size_t bytes) override {
    check(SLUICE_GPU(MemcpyAsync)(host, device, bytes, SLUICE_GPU(MemcpyDeviceToHost), native_.current()),
          "copy out");
  }
  void zero(std::byte* device, size_t bytes) override {
    check(SLUICE_GPU(MemsetAsync)(device, 0, bytes, native_.current()), "clear memory");
  }
  void mark(int index) override {
    // A captured event only orders other work, and keeps no time, unless it is external.
    check(capturing_ != nullptr ? Vendor::record_external(marks_[index], native_.current())
                                : SLUICE_GPU(EventRecord)(marks_[index], native_.current()),
          "record a time");
  }
  void wait() override {
    check(SLUICE_GPU(EventRecord)(done_, native_.current()), "record the end of a batch");
    check(SLUICE_GPU(EventSynchronize)(done_), "finish a batch");
  }
  double seconds_between(int first_mark, int second_mark) override {
    float milliseconds = 0;
    check(SLUICE_GPU(EventElapsedTime)(&milliseconds, marks_[first_mark], marks_[second_mark]),
          "read a time");
    return 1e-3 * milliseconds;
  }
  void* native() override { return &native_; }

  bool begin_recording(int number) override {
    // Relaxed, since a plugin's copy of the runtime starts up at its first launch.
    check(SLUICE_GPU(StreamBeginCapture)(native_.current(), SLUICE_GPU(StreamCaptureModeRelaxed)),
          "begin a graph");
    capturing_ = &graphs_[number];
    return true;
  }
  void end_recording() override {
    SLUICE_GPU(GraphExec_t)& graph = *std::exchange(capturing_, nullptr);
    drop(graph);
    SLUICE_GPU(Graph_t) captured = nullptr;
    check(SLUICE_GPU(StreamEndCapture)(native_.current(), &captured), "capture a graph (try --no-graph)");
    const SLUICE_GPU(Error_t) status = Vendor::instantiate(&graph, captured);
    SLUICE_GPU(GraphDestroy)(captured);
    check(status, "instantiate a graph (try --no-graph)");
    Vendor::upload(graph, native_.stream);
  }
  void replay(int number) override {
    check(SLUICE_GPU(GraphLaunch)(graphs_[number], native_.current()), "launch a graph");
  }
  void begin_range(const char* name) override { Vendor::begin_range(name); }
  void end_range() override { Vendor::end_range(); }

 private:
  static void drop(SLUICE_GPU(GraphExec_t) & graph) {
    if (graph != nullptr) SLUICE_GPU(GraphExecDestroy)(std::exchange(graph, nullptr));
  }

  GpuStream native_;
  std::vector<SLUICE_GPU(Event_t)> marks_;
  SLUICE_GPU(Event_t) done_ = nullptr;
  SLUICE_GPU(GraphExec_t) graphs_[recordings] {};
  SLUICE_GPU(GraphExec_t) * capturing_ = nullptr;
};

static __global__ void probe() {}

template <class Vendor>
class GpuDevice final : public Device {
 public:
  // Makes it the module's kind of device.
  static bool add() {
    this_module().count_devices = count;
    this_module().open = [](int index) -> std::unique_ptr<Device> {
      return std::make_unique<GpuDevice>(index);
    };
    return true;
  }

  explicit GpuDevice(int index) : index_(index) {
    if (index >= count()) throw std::runtime_error("this machine has " + std::to_string(count()) + " GPUs");
    select();
    check(SLUICE_GPU(GetDeviceProperties)(&properties_, index), "describe the device");
    SLUICE_GPU(FuncAttributes) attributes{};
    check(SLUICE_GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(probe)),
          "load this build's kernels on this GPU");
    Vendor::accept(properties_);
  }

  [[nodiscard]] std::string name() const override { return properties_.name; }
  [[nodiscard]] Kind kind() const override { return Kind::gpu; }
  [[nodiscard]] std::string bus_id() const override {
    char id[32];
    check(SLUICE_GPU(DeviceGetPCIBusId)(id, sizeof id, index_), "locate the device");
    return id;
  }
  [[nodiscard]] std::optional<size_t> free_bytes() const override {
    select();
    size_t free = 0, total = 0;
    check(SLUICE_GPU(MemGetInfo)(&free, &total), "measure the free memory");
    return free;
  }
  Memory allocate(size_t bytes) override {
    select();
    void* memory = nullptr;
    check(SLUICE_GPU(Malloc)(&memory, bytes + memory_alignment), "allocate device memory");
    return {static_cast<std::byte*>(memory), [](std::byte* device) { SLUICE_GPU(Free)(device); }};
  }
  Memory allocate_pinned(size_t bytes) override {
    select();
    void* memory = nullptr;
    check(Vendor::pin(&memory, bytes + memory_alignment), "allocate pinned memory");
    return {static_cast<std::byte*>(memory), [](std::byte* host) { Vendor::unpin(host); }};
  }
  void fill(std::byte* device, size_t bytes, uint8_t value) override {
    select();
    check(SLUICE_GPU(Memset)(device, value, bytes), "fill memory");
    check(SLUICE_GPU(DeviceSynchronize)(), "fill memory");
  }
  std::unique_ptr<Queue> make_queue(int marks) override {
    select();
    return std::make_unique<GpuQueue<Vendor>>(index_, marks);
  }

 private:
  static int count() {
    Vendor::before_start();
    int gpus = 0;
    check(SLUICE_GPU(GetDeviceCount)(&gpus), "find a GPU");
    return gpus;
  }
  void select() const { check(SLUICE_GPU(SetDevice)(index_), "select the device"); }

  int index_;
  typename Vendor::Properties properties_{};
};

}  // namespace sluice
