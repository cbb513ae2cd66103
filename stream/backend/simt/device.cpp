// The simt back end: as asynchronous and as careless about order as a GPU may be.
#include "stream/backend/device.h"

#include <chrono>
#include <deque>
#include <numeric>
#include <random>
#include <thread>
#include <variant>
#include <vector>

#include "stream/backend/host_memory.h"
#include "stream/backend/simt/fibers.h"
#include "stream/backend/simt/team.h"

namespace sluice {
namespace {

// As a float this is huge, and as an index far out of bounds.
constexpr int poison = 0x7B;
constexpr int simt_devices = 4;

// Further devices have the number of their sub-groups' width, which is a card's.
bool is_wide(int device) { return device == 16 || device == 32 || device == 64; }

Memory allocate_poisoned(size_t bytes) {
  Memory memory = allocate_on_host(bytes);
  std::memset(memory.get(), poison, bytes);
  return memory;
}

// Work is put off for as long as the rules allow, which is until the host waits. So a host that reads a
// result early, or reuses an input early, fails every time.
class SimtQueue : public Queue, public SimtLauncher {
 public:
  explicit SimtQueue(int marks) : marks_(marks) { pending_.reserve(max_pending); }

  void copy_in(std::byte* device, const std::byte* host, size_t bytes) override {
    add(Copy{device, host, bytes});
  }
  void copy_out(std::byte* host, const std::byte* device, size_t bytes) override {
    add(Copy{host, device, bytes});
  }
  void zero(std::byte* device, size_t bytes) override { add(Zero{device, bytes}); }
  void mark(int index) override { add(Mark{index}); }
  void launch(const SimtLaunch& launch) override {
    if (launch.launch.events < 1) throw std::logic_error("a launch without blocks, which CUDA refuses");
    add(launch);
  }
  void wait() override {
    for (const Work& work : pending_) std::visit([this](const auto& one) { perform(one); }, work);
    pending_.clear();
  }
  double seconds_between(int first_mark, int second_mark) override {
    return std::chrono::duration<double>(marks_[second_mark] - marks_[first_mark]).count();
  }
  void* native() override { return static_cast<SimtLauncher*>(this); }

  // As in a CUDA graph, every argument stays what it was when recorded.
  bool begin_recording(int number) override {
    recording_ = &recorded_[number];
    recording_->clear();
    return true;
  }
  void end_recording() override { recording_ = nullptr; }
  void replay(int number) override {
    for (const Work& work : recorded_[number]) add(work);
  }

 protected:
  // Has every thread of a block of that shape call run_blocks().
  virtual void run_threads(const LaunchShape& shape) = 0;

  void run_blocks(Crew& crew, Crew& warp, int thread) {
    const Launch& launch = running_->launch;
    const uint64_t blocks = static_cast<uint64_t>(launch.events) * launch.parts;
    const auto memory = std::span(memory_).first(running_->shape.shared_bytes);
    const Team team(crew, warp, thread, memory);
    for (uint64_t turn = 0; turn < blocks && thread < team.threads(); ++turn) {
      if (thread == 0) std::memset(memory.data(), poison, memory.size());
      team.sync();
      const auto block = static_cast<int>((first_block_ + turn * stride_) % blocks);
      running_->run(running_->kernel.data(), team, launch, block / launch.parts, block % launch.parts);
      team.sync();
    }
  }

 private:
  struct Copy {
    std::byte* to;
    const std::byte* from;
    size_t bytes;
  };
  struct Zero {
    std::byte* to;
    size_t bytes;
  };
  struct Mark {
    int index;
  };
  using Work = std::variant<Copy, Zero, Mark, SimtLaunch>;
  static constexpr size_t max_pending = 256;

  void add(const Work& work) {
    if (recording_ != nullptr) return recording_->push_back(work);
    if (pending_.size() == max_pending) wait();
    pending_.push_back(work);
  }

  static void perform(const Copy& copy) { std::memcpy(copy.to, copy.from, copy.bytes); }
  static void perform(const Zero& zero) { std::memset(zero.to, 0, zero.bytes); }
  void perform(const Mark& mark) { marks_[mark.index] = std::chrono::steady_clock::now(); }
  void perform(const SimtLaunch& work) {
    // A random start and a stride without a common factor visit every block once.
    const uint64_t blocks = static_cast<uint64_t>(work.launch.events) * work.launch.parts;
    first_block_ = random_() % blocks;
    stride_ = random_();
    while (std::gcd(stride_, blocks) != 1) ++stride_;
    running_ = &work;
    run_threads(work.shape);
  }

  std::vector<std::chrono::steady_clock::time_point> marks_;
  std::vector<Work> pending_;
  std::vector<Work> recorded_[recordings];
  std::vector<Work>* recording_ = nullptr;
  std::minstd_rand random_;
  uint64_t first_block_ = 0;
  uint64_t stride_ = 1;
  const SimtLaunch* running_ = nullptr;
  alignas(64) std::array<std::byte, LaunchShape::max_shared_bytes> memory_{};
};

// A block's threads, in sub-groups.
struct Crews {
  Crews(int threads, int width, Turns* turns = nullptr) : block(threads, turns) {
    for (int first = 0; first < threads; first += width) warps.emplace_back(width, turns);
  }
  Crew& warp_of(int thread) { return warps[thread / warps[0].threads() % warps.size()]; }

  Crew block;
  std::deque<Crew> warps;
};

// A few real threads, whose races ThreadSanitizer sees.
class ThreadedQueue final : public SimtQueue {
 public:
  struct Sizes {
    int threads, width;
    int small_threads, small_width;  // for a block that asks to be one sub-group
  };

  ThreadedQueue(int marks, Sizes sizes)
      : SimtQueue(marks),
        usual_(sizes.threads, sizes.width),
        small_(sizes.small_threads, sizes.small_width),
        gate_(sizes.threads + 1) {
    for (int thread = 0; thread < sizes.threads; ++thread) {
      threads_.emplace_back([this, thread] {
        for (gate_.arrive_and_wait(); working_ != nullptr; gate_.arrive_and_wait()) {
          run_blocks(working_->block, working_->warp_of(thread), thread);
          gate_.arrive_and_wait();
        }
      });
    }
  }
  ~ThreadedQueue() override {
    working_ = nullptr;
    gate_.arrive_and_wait();
  }

 private:
  void run_threads(const LaunchShape& shape) override {
    working_ = shape.threads == LaunchShape::one_sub_group ? &small_ : &usual_;
    gate_.arrive_and_wait();
    gate_.arrive_and_wait();
  }

  Crews usual_, small_;
  Crews* working_ = nullptr;
  Barrier gate_;  // between the block's threads and the stream's
  std::vector<std::jthread> threads_;
};

// As many threads as on a card, which take turns.
class WideQueue final : public SimtQueue {
 public:
  WideQueue(int marks, int width) : SimtQueue(marks), width_(width) {}

 private:
  void run_threads(const LaunchShape& shape) override {
    // As in SYCL, where the device chooses the width after the block has got its 32 threads.
    const int threads = std::clamp(shape.threads, std::max(width_, 32), Crew::max_threads);
    Crews crews(threads, width_, &fibers_);
    fibers_.run(threads, [&](int thread) { run_blocks(crews.block, crews.warp_of(thread), thread); });
  }

  int width_;
  Fibers fibers_;
};

class SimtDevice final : public Device {
 public:
  explicit SimtDevice(int index) : index_(index) {}

  [[nodiscard]] std::string name() const override { return "emulated GPU"; }
  [[nodiscard]] Kind kind() const override { return Kind::emulation; }
  Memory allocate(size_t bytes) override { return allocate_poisoned(bytes); }
  Memory allocate_pinned(size_t bytes) override { return allocate_poisoned(bytes); }
  void fill(std::byte* device, size_t bytes, uint8_t value) override { std::memset(device, value, bytes); }
  // Streams differ in the sizes of their blocks and sub-groups, on which no result may depend.
  std::unique_ptr<Queue> make_queue(int marks) override {
    if (is_wide(index_)) return std::make_unique<WideQueue>(marks, index_);
    // The first queue only uploads constants.
    constexpr std::array<ThreadedQueue::Sizes, 4> sizes{
        {{2, 2, 2, 2}, {4, 2, 4, 4}, {3, 1, 2, 1}, {8, 4, 8, 8}}};
    return std::make_unique<ThreadedQueue>(marks, sizes[queues_++ % sizes.size()]);
  }

 private:
  int index_;
  size_t queues_ = 0;
};

[[maybe_unused]] const auto counted = this_module().count_devices = [] { return simt_devices; };
[[maybe_unused]] const auto registered = this_module().open = [](int index) -> std::unique_ptr<Device> {
  if ((index < 0 || index >= simt_devices) && !is_wide(index))
    throw std::runtime_error("simt has the devices 0 to 3, and 16, 32 and 64 with sub-groups so wide");
  return std::make_unique<SimtDevice>(index);
};

}  // namespace
}  // namespace sluice
