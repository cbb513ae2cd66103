// The cpu back end: a queue does its work at once, on the thread of its stream.
#include "stream/backend/device.h"

#include <chrono>
#include <fstream>
#include <vector>

#include "stream/backend/host_memory.h"

namespace sluice {
namespace {

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(int marks) : marks_(marks) {}
  void copy_in(std::byte* device, const std::byte* host, size_t bytes) override {
    std::memcpy(device, host, bytes);
  }
  void copy_out(std::byte* host, const std::byte* device, size_t bytes) override {
    std::memcpy(host, device, bytes);
  }
  void zero(std::byte* device, size_t bytes) override { std::memset(device, 0, bytes); }
  void mark(int index) override { marks_[index] = std::chrono::steady_clock::now(); }
  void wait() override {}
  double seconds_between(int first_mark, int second_mark) override {
    return std::chrono::duration<double>(marks_[second_mark] - marks_[first_mark]).count();
  }
  void* native() override { return nullptr; }

 private:
  std::vector<std::chrono::steady_clock::time_point> marks_;
};

class CpuDevice final : public Device {
 public:
  [[nodiscard]] std::string name() const override {
    std::ifstream processors("/proc/cpuinfo");
    for (std::string line; std::getline(processors, line);) {
      if (line.starts_with("model name")) return line.substr(line.find(':') + 2) + " (" SLUICE_TARGET ")";
    }
    return "CPU (" SLUICE_TARGET ")";
  }
  [[nodiscard]] Kind kind() const override { return Kind::processor; }
  Memory allocate(size_t bytes) override { return allocate_on_host(bytes); }
  Memory allocate_pinned(size_t bytes) override { return allocate_on_host(bytes); }
  void fill(std::byte* device, size_t bytes, uint8_t value) override { std::memset(device, value, bytes); }
  std::unique_ptr<Queue> make_queue(int marks) override { return std::make_unique<CpuQueue>(marks); }
};

[[maybe_unused]] const auto registered = this_module().open = [](int index) -> std::unique_ptr<Device> {
  if (index != 0) throw std::runtime_error("the CPU is device 0");
  return std::make_unique<CpuDevice>();
};

}  // namespace
}  // namespace sluice
