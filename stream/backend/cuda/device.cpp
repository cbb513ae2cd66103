// The cuda back end: device and pinned memory, streams, their timing and their graphs.
#include "stream/backend/device.h"

#include <nvtx3/nvToolsExt.h>

#include <cstdlib>
#include <utility>
#include <vector>

#include "stream/backend/cuda/check.h"

namespace sluice {
namespace {

class CudaQueue final : public Queue {
 public:
  CudaQueue(int device, int marks) : native_{device, nullptr}, marks_(marks) {
    check(cudaStreamCreateWithFlags(&native_.stream, cudaStreamNonBlocking), "create a stream");
    for (cudaEvent_t& mark : marks_) check(cudaEventCreate(&mark), "create an event");
    // A waiting stream sleeps, and leaves its core to the reader.
    check(cudaEventCreateWithFlags(&done_, cudaEventBlockingSync | cudaEventDisableTiming),
          "create an event");
  }
  ~CudaQueue() override {
    cudaStreamSynchronize(native_.stream);
    for (cudaGraphExec_t& graph : graphs_) drop(graph);
    for (const cudaEvent_t mark : marks_) cudaEventDestroy(mark);
    cudaEventDestroy(done_);
    cudaStreamDestroy(native_.stream);
  }

  void copy_in(std::byte* device, const std::byte* host, size_t bytes) override {
    check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, native_.current()), "copy in");
  }
  void copy_out(std::byte* host, const std::byte* device, size_t bytes) override {
    check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, native_.current()), "copy out");
  }
  void zero(std::byte* device, size_t bytes) override {
    check(cudaMemsetAsync(device, 0, bytes, native_.current()), "clear memory");
  }
  void mark(int index) override {
    // A captured event only orders other work, and keeps no time, unless it is external.
    const unsigned flags = capturing_ != nullptr ? cudaEventRecordExternal : cudaEventRecordDefault;
    check(cudaEventRecordWithFlags(marks_[index], native_.current(), flags), "record a time");
  }
  void wait() override {
    check(cudaEventRecord(done_, native_.current()), "record the end of a batch");
    check(cudaEventSynchronize(done_), "finish a batch");
  }
  double seconds_between(int first_mark, int second_mark) override {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, marks_[first_mark], marks_[second_mark]), "read a time");
    return 1e-3 * milliseconds;
  }
  void* native() override { return &native_; }

  bool begin_recording(int number) override {
    // Relaxed, since a plugin's copy of the runtime starts up at its first launch.
    check(cudaStreamBeginCapture(native_.current(), cudaStreamCaptureModeRelaxed), "begin a graph");
    capturing_ = &graphs_[number];
    return true;
  }
  void end_recording() override {
    cudaGraphExec_t& graph = *std::exchange(capturing_, nullptr);
    drop(graph);
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(native_.current(), &captured), "capture a graph (try --no-graph)");
    const cudaError_t status = cudaGraphInstantiateWithFlags(&graph, captured, 0);
    cudaGraphDestroy(captured);
    check(status, "instantiate a graph (try --no-graph)");
    // Or the first replay would allocate.
    check(cudaGraphUpload(graph, native_.stream), "upload a graph");
  }
  void replay(int number) override {
    check(cudaGraphLaunch(graphs_[number], native_.current()), "launch a graph");
  }
  void begin_range(const char* name) override { nvtxRangePushA(name); }
  void end_range() override { nvtxRangePop(); }

 private:
  static void drop(cudaGraphExec_t& graph) {
    if (graph != nullptr) cudaGraphExecDestroy(std::exchange(graph, nullptr));
  }

  CudaStream native_;
  std::vector<cudaEvent_t> marks_;
  cudaEvent_t done_ = nullptr;
  cudaGraphExec_t graphs_[recordings]{};
  cudaGraphExec_t* capturing_ = nullptr;
};

__global__ void probe() {}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) : index_(index) {
    // Kernels are otherwise loaded at their first launch, which would allocate and take time within the run.
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    check(cudaGetDeviceCount(&count_), "find a GPU");
    if (index >= count_) throw std::runtime_error("this machine has " + std::to_string(count_) + " GPUs");
    select();
    check(cudaGetDeviceProperties(&properties_, index), "describe the device");
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, probe), "load this build's kernels on this GPU");
    // With one address space, a kernel can use a pinned buffer's host pointer.
    if (properties_.unifiedAddressing == 0) throw std::runtime_error("the GPU lacks unified addressing");
  }

  [[nodiscard]] std::string name() const override { return properties_.name; }
  [[nodiscard]] int siblings() const override { return count_; }
  [[nodiscard]] std::string bus_id() const override {
    char id[32];
    check(cudaDeviceGetPCIBusId(id, sizeof id, index_), "locate the device");
    return id;
  }
  [[nodiscard]] std::optional<size_t> free_bytes() const override {
    select();
    size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "measure the free memory");
    return free;
  }
  Memory allocate(size_t bytes) override {
    select();
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes + memory_alignment), "allocate device memory");
    return {static_cast<std::byte*>(memory), [](std::byte* device) { cudaFree(device); }};
  }
  Memory allocate_pinned(size_t bytes) override {
    select();
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, bytes + memory_alignment, cudaHostAllocMapped | cudaHostAllocPortable),
          "allocate pinned memory");
    return {static_cast<std::byte*>(memory), [](std::byte* host) { cudaFreeHost(host); }};
  }
  void fill(std::byte* device, size_t bytes, uint8_t value) override {
    select();
    check(cudaMemset(device, value, bytes), "fill memory");
    check(cudaDeviceSynchronize(), "fill memory");
  }
  std::unique_ptr<Queue> make_queue(int marks) override {
    select();
    return std::make_unique<CudaQueue>(index_, marks);
  }

 private:
  void select() const { check(cudaSetDevice(index_), "select the device"); }

  int index_, count_ = 0;
  cudaDeviceProp properties_{};
};

std::unique_ptr<Device> open_gpu(int index) { return std::make_unique<CudaDevice>(index); }

[[maybe_unused]] const bool registered = (this_module().open = open_gpu) != nullptr;

}  // namespace
}  // namespace sluice
