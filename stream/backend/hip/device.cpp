// What the hip back end adds to gpu/device.h.
#include "stream/backend/gpu/device.h"

namespace sluice {
namespace {

struct Amd {
  using Properties = hipDeviceProp_t;

  static void before_start() {}
  static void accept(const Properties& card) {
    if (card.warpSize != 64) throw std::runtime_error("the GPU's wavefronts are not 64 wide");
  }
  static hipError_t pin(void** memory, size_t bytes) {
    return hipHostMalloc(memory, bytes, hipHostMallocMapped | hipHostMallocPortable);
  }
  static void unpin(void* memory) { hipHostFree(memory); }
  // Before ROCm 6.4 there is no flag for this, so the event's node is added by hand.
  static hipError_t record_external(hipEvent_t event, hipStream_t stream) {
    hipStreamCaptureStatus status{};
    unsigned long long id = 0;
    hipGraph_t graph = nullptr;
    const hipGraphNode_t* last = nullptr;
    size_t count = 0;
    check(hipStreamGetCaptureInfo_v2(stream, &status, &id, &graph, &last, &count),
          "find a graph's end (try --no-graph)");
    hipGraphNode_t node = nullptr;
    check(hipGraphAddEventRecordNode(&node, graph, last, count, event), "time a graph (try --no-graph)");
    return hipStreamUpdateCaptureDependencies(stream, &node, 1, hipStreamSetCaptureDependencies);
  }
  static hipError_t instantiate(hipGraphExec_t* ready, hipGraph_t graph) {
    return hipGraphInstantiate(ready, graph, nullptr, nullptr, 0);
  }
  // HIP's graphs need no upload, and its profiler's ranges are in a library apart.
  static void upload(hipGraphExec_t /*graph*/, hipStream_t /*stream*/) {}
  static void begin_range(const char* /*name*/) {}
  static void end_range() {}
};

[[maybe_unused]] const bool registered = GpuDevice<Amd>::add();

}  // namespace
}  // namespace sluice
