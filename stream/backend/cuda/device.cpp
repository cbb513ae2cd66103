// What the cuda back end adds to gpu/device.h.
#include "stream/backend/gpu/device.h"

#include <nvtx3/nvToolsExt.h>

#include <cstdlib>

namespace sluice {
namespace {

struct Nvidia {
  using Properties = cudaDeviceProp;

  // Kernels are otherwise loaded at their first launch, which would allocate and take time within the run.
  static void before_start() { setenv("CUDA_MODULE_LOADING", "EAGER", 0); }
  // With one address space, a kernel can use a pinned buffer's host pointer.
  static void accept(const Properties& card) {
    if (card.unifiedAddressing == 0) throw std::runtime_error("the GPU lacks unified addressing");
  }
  static cudaError_t pin(void** memory, size_t bytes) {
    return cudaHostAlloc(memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
  }
  static void unpin(void* memory) { cudaFreeHost(memory); }
  static cudaError_t record_external(cudaEvent_t event, cudaStream_t stream) {
    return cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal);
  }
  static cudaError_t instantiate(cudaGraphExec_t* ready, cudaGraph_t graph) {
    return cudaGraphInstantiateWithFlags(ready, graph, 0);
  }
  // Or the first replay would allocate.
  static void upload(cudaGraphExec_t graph, cudaStream_t stream) {
    check(cudaGraphUpload(graph, stream), "upload a graph");
  }
  static void begin_range(const char* name) { nvtxRangePushA(name); }
  static void end_range() { nvtxRangePop(); }
};

[[maybe_unused]] const bool registered = GpuDevice<Nvidia>::add();

}  // namespace
}  // namespace sluice
