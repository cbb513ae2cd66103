// The sycl back end: in-order queues, and unified memory in one context for all devices.
#include "stream/backend/device.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "stream/backend/sycl/team.h"

namespace sluice {
namespace {

// Those of the first platform that has a GPU, or else of the first that has any device.
std::vector<sycl::device> find_devices() {
  // Intel's runtime for CPUs would take minutes to vectorise a sequence, for blocks of one thread.
  setenv("CL_CONFIG_CPU_VECTORIZER_MODE", "1", 0);
  // Its usual allocator of registers crashes on the Hough search.
  setenv("CL_CONFIG_LLVM_OPTIONS", "-regalloc=fast -optimize-regalloc=0", 0);
  // Or a device would compile the kernels at every start.
  setenv("SYCL_CACHE_PERSISTENT", "1", 0);
  for (const auto type : {sycl::info::device_type::gpu, sycl::info::device_type::all}) {
    for (const sycl::platform& platform : sycl::platform::get_platforms()) {
      if (auto devices = platform.get_devices(type); !devices.empty()) return devices;
    }
  }
  throw std::runtime_error("SYCL could not find a device: no driver for Level Zero or OpenCL has one");
}

// It is never destroyed, since the runtime may be gone by then.
const sycl::context& shared_context() {
  static const auto* context = attempt("open its devices", [] { return new sycl::context(find_devices()); });
  return *context;
}

int count_devices() { return static_cast<int>(shared_context().get_devices().size()); }

template <class Allocate>
Memory allocate_with(Allocate allocate) {
  void* memory = attempt("allocate memory", allocate);
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(memory), [](std::byte* taken) { sycl::free(taken, shared_context()); }};
}

class SyclQueue final : public Queue, public SyclLauncher {
 public:
  SyclQueue(Device& owner, const sycl::device& device, int marks)
      : queue_(shared_context(), device,
               [this](const sycl::exception_list& errors) {
                 if (errors.size() > 0 && !error_) error_ = *errors.begin();
               },
               {sycl::property::queue::in_order(), sycl::property::queue::enable_profiling()}),
        is_like_gpu_(device.is_gpu() || std::getenv("SLUICE_SYCL_LIKE_GPU") != nullptr),
        marks_(marks),
        host_stage_(owner.allocate_pinned(stage_bytes)),
        device_stage_(owner.allocate(stage_bytes)) {}
  ~SyclQueue() override {
    try {
      queue_.wait_and_throw();
    } catch (const sycl::exception&) {  // the run has failed with it already
    }
  }

  void copy_in(std::byte* device, const std::byte* host, size_t bytes) override {
    if (bytes > 0) last_ = attempt("copy in", [&] { return queue_.memcpy(device, host, bytes); });
  }
  void copy_out(std::byte* host, const std::byte* device, size_t bytes) override {
    if (bytes > 0) last_ = attempt("copy out", [&] { return queue_.memcpy(host, device, bytes); });
  }
  void zero(std::byte* device, size_t bytes) override {
    if (bytes > 0) last_ = attempt("clear memory", [&] { return queue_.memset(device, 0, bytes); });
  }
  // The end of the last command tells the time. Only an idle queue needs one for that.
  void mark(int index) override {
    if (!last_) zero(device_stage_.get(), sizeof(int));
    marks_[index] = *last_;
  }
  void wait() override {
    attempt("finish a batch", [&] {
      queue_.wait_and_throw();
      if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    });
    last_.reset();
    staged_ = 0;
  }
  double seconds_between(int first_mark, int second_mark) override {
    const auto end_of = [&](int mark) {
      return marks_[mark].get_profiling_info<sycl::info::event_profiling::command_end>();
    };
    return 1e-9 * attempt("read a time", [&] {
             return static_cast<double>(static_cast<int64_t>(end_of(second_mark) - end_of(first_mark)));
           });
  }
  void* native() override { return static_cast<SyclLauncher*>(this); }

  void submit(const std::function<void(sycl::handler&)>& commands) override {
    last_ = attempt("launch a kernel", [&] { return queue_.submit(commands); });
  }
  const void* stage(const void* arguments, size_t bytes) override {
    if (staged_ + bytes > stage_bytes) wait();
    const size_t place = std::exchange(staged_, staged_ + (bytes + 63) / 64 * 64);
    std::memcpy(host_stage_.get() + place, arguments, bytes);
    copy_in(device_stage_.get() + place, host_stage_.get() + place, bytes);
    return device_stage_.get() + place;
  }
  [[nodiscard]] bool is_like_gpu() const override { return is_like_gpu_; }

 private:
  static constexpr size_t stage_bytes = 2 << 20;  // enough for any shipped sequence's batch

  std::exception_ptr error_;
  sycl::queue queue_;
  // With several threads, some long kernels go wrong on Intel's runtime for CPUs, for a cause that is not
  // known. So there a block is one thread, and the variable is for tests of short ones.
  bool is_like_gpu_;
  std::optional<sycl::event> last_;
  std::vector<sycl::event> marks_;
  Memory host_stage_, device_stage_;
  size_t staged_ = 0;
};

class SyclDevice final : public Device {
 public:
  explicit SyclDevice(int index) {
    if (index >= count_devices())
      throw std::runtime_error("SYCL has " + std::to_string(count_devices()) + " here");
    device_ = shared_context().get_devices()[index];
    const auto require = [&](bool has, const char* what) {
      if (!has) throw std::runtime_error(name() + " lacks " + what);
    };
    require(device_->has(sycl::aspect::usm_device_allocations) &&
                device_->has(sycl::aspect::usm_host_allocations),
            "unified memory");
    require(device_->has(sycl::aspect::atomic64), "atomics of 64 bits");
    require(device_->has(sycl::aspect::queue_profiling), "timing");
    require(device_->get_info<sycl::info::device::local_mem_size>() >= LaunchShape::max_shared_bytes + 4096,
            "51 kB of local memory");
    require(
        !device_->is_gpu() ||
            std::ranges::max(device_->get_info<sycl::info::device::sub_group_sizes>()) <= SyclGroup::widest,
        "sub-groups of at most 32");
    // The same bits need all of these.
    const auto floats = device_->get_info<sycl::info::device::single_fp_config>();
    for (const auto needed : {sycl::info::fp_config::denorm, sycl::info::fp_config::inf_nan})
      require(std::ranges::count(floats, needed) > 0, "IEEE 754's denormal numbers or infinities");
  }

  [[nodiscard]] std::string name() const override {
    const std::string padded = device_->get_info<sycl::info::device::name>();
    return padded.substr(0, padded.find_last_not_of(' ') + 1);
  }
  [[nodiscard]] Kind kind() const override { return device_->is_gpu() ? Kind::gpu : Kind::emulation; }
  // The standard tells only the whole.
  [[nodiscard]] std::optional<size_t> free_bytes() const override {
    if (!device_->is_gpu()) return std::nullopt;
    return device_->get_info<sycl::info::device::global_mem_size>();
  }
  [[nodiscard]] size_t largest_allocation() const override {
    return device_->get_info<sycl::info::device::max_mem_alloc_size>() - memory_alignment;
  }
  Memory allocate(size_t bytes) override {
    return allocate_with([&] {
      return sycl::aligned_alloc_device(alignment, bytes + memory_alignment, *device_, shared_context());
    });
  }
  Memory allocate_pinned(size_t bytes) override {
    return allocate_with(
        [&] { return sycl::aligned_alloc_host(alignment, bytes + memory_alignment, shared_context()); });
  }
  void fill(std::byte* device, size_t bytes, uint8_t value) override {
    attempt("fill memory",
            [&] { sycl::queue(shared_context(), *device_).memset(device, value, bytes).wait(); });
  }
  std::unique_ptr<Queue> make_queue(int marks) override {
    return attempt("create a queue", [&] { return std::make_unique<SyclQueue>(*this, *device_, marks); });
  }

 private:
  static constexpr size_t alignment = 128;  // OpenCL's largest

  std::optional<sycl::device> device_;
};

std::unique_ptr<Device> open_device(int index) {
  return attempt("describe the device", [&] { return std::make_unique<SyclDevice>(index); });
}

[[maybe_unused]] const bool counted = (this_module().count_devices = count_devices) != nullptr;
[[maybe_unused]] const bool registered = (this_module().open = open_device) != nullptr;

}  // namespace
}  // namespace sluice
