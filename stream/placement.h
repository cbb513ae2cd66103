// Keeps threads and buffers near the device that they serve, within the CPUs that the process was granted.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "stream/backend/device.h"

struct hwloc_topology;
struct hwloc_bitmap_s;

namespace sluice {

// The CPUs' worth of time that the process's cgroups allow, or infinity. `root` is where /proc and /sys are.
double cpu_quota(const std::filesystem::path& root);
// The CPUs that this process may use, and has the quota for.
int granted_cpus();

// Binding is only a hint: where the system refuses it, the run goes on unbound.
class Placement {
 public:
  // `streams` of each device. With none, nothing is ever bound.
  Placement(const std::vector<Device*>& devices, int streams, bool are_on_cpu);

  // Binds the calling thread: beside a GPU to the CPUs of its NUMA node, and on a CPU to one of its own. The
  // latter only if the run has a stream for each granted CPU, since otherwise other jobs are likely there
  // too.
  void bind(int device, int stream) const;

  // Runs work() on the calling thread as if bound, so that the memory it first touches is on that node.
  template <class Work>
  void near(int device, int stream, Work work) const {
    bind(device, stream);
    try {
      work();
    } catch (...) {
      unbind();
      throw;
    }
    unbind();
  }

 private:
  using Cpus = std::shared_ptr<hwloc_bitmap_s>;

  void unbind() const;

  std::shared_ptr<hwloc_topology> topology_;
  Cpus granted_;
  std::vector<Cpus> places_;  // by device, then by stream
  int streams_;
};

}  // namespace sluice
