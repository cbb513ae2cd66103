#include "stream/placement.h"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace sluice {

namespace {

int allowed_cpus() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  return std::max(1, CPU_COUNT(&allowed));
}

// That of one group. The first layout of cgroups has two files for it, and the second one.
double quota_of(const std::filesystem::path& group) {
  double quota = 0, period = 0;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (period == 0) std::ifstream(group / "cpu.max") >> quota >> period;
  return quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

}  // namespace

double cpu_quota(const std::filesystem::path& root) {
  double cpus = HUGE_VAL;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    // The groups above it count too.
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    cpus = std::min(cpus, quota_of(group));
    for (const auto& part : std::filesystem::path(path).relative_path())
      cpus = std::min(cpus, quota_of(group /= part));
  }
  return cpus;
}

int granted_cpus() {
  static const double quota = std::ceil(cpu_quota("/"));
  return static_cast<int>(std::min<double>(allowed_cpus(), quota));
}

Placement::Placement(const std::vector<Device*>& devices, int streams, bool are_on_cpu) : streams_(streams) {
  const bool is_on_bus = !devices.front()->bus_id().empty();
  if (streams == 0 || allowed_cpus() == 1 || !(is_on_bus || (are_on_cpu && streams == allowed_cpus())))
    return;
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return;
  topology_.reset(topology, hwloc_topology_destroy);
  // Asked for the system's devices too, hwloc's GL plugin would open X displays, which can hang.
  if (is_on_bus)
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  const auto no_cpus = [] { return Cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free); };
  granted_ = no_cpus();
  if (hwloc_topology_load(topology) != 0 ||
      hwloc_get_cpubind(topology, granted_.get(), HWLOC_CPUBIND_THREAD) != 0)
    return;

  int cpu = -1;
  for (const Device* device : devices) {
    hwloc_obj_t card =
        is_on_bus ? hwloc_get_pcidev_by_busidstring(topology, device->bus_id().c_str()) : nullptr;
    for (int stream = 0; stream < streams; ++stream) {
      hwloc_bitmap_t place = places_.emplace_back(no_cpus()).get();
      if (card != nullptr)
        hwloc_bitmap_and(place, granted_.get(), hwloc_get_non_io_ancestor_obj(topology, card)->cpuset);
      cpu = hwloc_bitmap_next(granted_.get(), cpu);
      if (!is_on_bus && cpu >= 0) hwloc_bitmap_only(place, cpu);
      if (hwloc_bitmap_iszero(place) != 0) hwloc_bitmap_copy(place, granted_.get());
    }
  }
}

void Placement::bind(int device, int stream) const {
  if (!places_.empty())
    hwloc_set_cpubind(topology_.get(), places_[device * streams_ + stream % streams_].get(),
                      HWLOC_CPUBIND_THREAD);
}

void Placement::unbind() const {
  if (!places_.empty()) hwloc_set_cpubind(topology_.get(), granted_.get(), HWLOC_CPUBIND_THREAD);
}

}  // namespace sluice
