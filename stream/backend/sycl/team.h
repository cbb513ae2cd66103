// The sycl back end's sub-group and block, in standard SYCL 2020. The device chooses the sub-groups' width.
#pragma once

#include <stdexcept>
#include <sycl/sycl.hpp>

#include "stream/backend/gpu/collectives.h"

namespace sluice {

// Without it each thread is a sub-group of its own, and a kernel is compiled without any call of SYCL's.
inline constexpr sycl::specialization_id<bool> has_sub_groups(true);

struct SyclLanes {
  sycl::sub_group group;
  bool is_real;

  int width() const { return is_real ? static_cast<int>(group.get_max_local_range()[0]) : 1; }
  int lane() const { return is_real ? static_cast<int>(group.get_local_linear_id()) : 0; }
  void sync() const {
    if (is_real) sycl::group_barrier(group, sycl::memory_scope::work_group);
  }
  // A device with sub-groups of over 32 is refused.
  uint64_t ballot(bool yes) const {
    const unsigned own = yes ? 1U << lane() : 0U;
    return is_real ? sycl::reduce_over_group(group, own, sycl::plus<>()) : own;
  }
  template <class T>
  T shuffle(T value, int from) const {
    return is_real ? sycl::select_from_group(group, value, from) : value;
  }
};
using Warp = WarpOf<SyclLanes>;

struct SyclGroup {
  static constexpr int widest = 32;
  // Eight blocks for each core of a Data Center GPU Max.
  static constexpr int filling_blocks = 1024;

  sycl::nd_item<1> item;
  uint64_t* words;
  bool has_lanes;

  int thread() const { return static_cast<int>(item.get_local_id(0)); }
  int threads() const { return static_cast<int>(item.get_local_range(0)); }
  Warp warp() const { return {{item.get_sub_group(), has_lanes}}; }
  void sync() const { sycl::group_barrier(item.get_group()); }
  uint64_t* exchange() const { return words; }

  template <class T>
  using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;
  template <class T>
  static T atomic_add(T& target, T value) {
    return Atomic<T>(target).fetch_add(value);
  }
  template <class T>
  static T atomic_min(T& target, T value) {
    return Atomic<T>(target).fetch_min(value);
  }
  template <class T>
  static void atomic_max(T& target, T value) {
    Atomic<T>(target).fetch_max(value);
  }
  static void atomic_or(int& target, int bits) { Atomic<int>(target).fetch_or(bits); }
  template <class T>
  static T atomic_load(const T& source) {
    return Atomic<T>(const_cast<T&>(source)).load();
  }
  template <class T>
  static void atomic_store(T& target, T value) {
    Atomic<T>(target).store(value);
  }
};
using Team = TeamOf<SyclGroup>;

// Returns what the call does, or throws what the engine expects.
template <class Call>
auto attempt(const char* action, Call call) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    if (error.code() == sycl::errc::memory_allocation) throw std::bad_alloc();
    throw std::runtime_error(std::string("SYCL could not ") + action + ": " + error.what());
  }
}

// What Queue::native() points to.
class SyclLauncher {
 public:
  virtual void submit(const std::function<void(sycl::handler&)>& commands) = 0;
  // A copy on the device, for the next launch.
  virtual const void* stage(const void* arguments, size_t bytes) = 0;
  // Otherwise a block is one thread.
  [[nodiscard]] virtual bool is_like_gpu() const = 0;

 protected:
  ~SyclLauncher() = default;
};

template <class Kernel>
void launch_blocks(Queue& queue, const Launch& launch, const Kernel& kernel) {
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  auto& launcher = *static_cast<SyclLauncher*>(queue.native());
  const size_t threads = launcher.is_like_gpu() ? std::max(Kernel::shape.threads, SyclGroup::widest) : 1,
               blocks = size_t{1} * launch.events * launch.parts;
  const size_t lines = launch.scratch.size.limit > 0 ? Kernel::shape.shared_bytes / sizeof(Line) : 0;
  // Some cards take only 1 kB of arguments.
  const auto held = [&] {
    if constexpr (sizeof(Kernel) + sizeof(Launch) <= 896) {
      return [kernel]() -> const Kernel& { return kernel; };
    } else {
      return [staged = launcher.stage(&kernel, sizeof kernel)]() -> const Kernel& {
        return *static_cast<const Kernel*>(staged);
      };
    }
  }();
  launcher.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<Line> memory(lines + 1, handler);
    const sycl::local_accessor<uint64_t> words(threads, handler);
    handler.set_specialization_constant<has_sub_groups>(launcher.is_like_gpu());
    handler.parallel_for(sycl::nd_range<1>(blocks * threads, threads), [=](sycl::nd_item<1> item,
                                                                           sycl::kernel_handler constants) {
      const auto block = static_cast<uint32_t>(item.get_group(0)),
                 events = static_cast<uint32_t>(launch.events);
      held()(Team({item, &words[0], constants.get_specialization_constant<has_sub_groups>()}, memory[0].bytes,
                  Kernel::shape.shared_bytes),
             launch, static_cast<int>(block % events), static_cast<int>(block / events));
    });
  });
}

}  // namespace sluice
