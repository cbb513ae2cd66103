// The header that an algorithm's file includes. docs/adding-an-algorithm.md has an example.
#pragma once

#include <stdexcept>

#include "stream/backend/block.h"
#include "stream/backend/device.h"

namespace sluice {

// Runs algorithm.run(block, Step{}...) for one block.
template <class A, class... Step>
struct Kernel {
  static constexpr LaunchShape shape = shape_of<Step..., A>();
  static_assert(shape.is_valid());

  A algorithm;

  SLUICE_DEVICE void operator()(const Team& team, const Launch& launch, int event, int part) const {
    Block block(team, launch, event, part);
    if (!block.cancelled()) algorithm.run(block, Step{}...);
  }
};

// An algorithm with several kernels has `void enqueue(Launcher&) const`, and a `run` per step.
class Launcher {
 public:
  static constexpr int max_parts = 65535;  // CUDA's limit on a grid's second dimension

  Launcher(Queue& queue, Launch& launch) : queue_(queue), launch_(launch) {}

  // With `parts` above 1, that many blocks share each event, so that one large event can fill a GPU.
  template <class... Step, class A>
  void launch(const A& algorithm, int64_t parts = 1) {
    static_assert(std::is_trivially_copyable_v<A> && sizeof(A) <= max_kernel_bytes,
                  "an algorithm is copied to the device as a kernel's argument");
    launch_.parts = static_cast<int>(parts < 1 ? 1 : (parts > max_parts ? max_parts : parts));
    if (++launch_.number % launches_per_stage == 0)
      throw std::length_error("an algorithm has too many kernels");
    launch_blocks(queue_, launch_, Kernel<A, Step...>{algorithm});
  }

  // The blocks per event, up to `most`, with which this batch fills the device. No result may depend on it.
  [[nodiscard]] int filling(int most) const { return std::clamp(Team::filling_blocks / events(), 1, most); }
  // The same for a loop over items, in which a block should have about so many of a typical event's.
  static constexpr int most_blocks = 128;
  [[nodiscard]] int blocks_for(Size items, int each = 1024) const {
    return filling(most_blocks_for(items, each));
  }
  // That for a batch of one event, on any device.
  static constexpr int most_blocks_for(Size items, int each = 1024) {
    return static_cast<int>(std::min<int64_t>(items.typical / each + 1, most_blocks));
  }
  [[nodiscard]] int events() const { return std::max(launch_.events, 1); }

  // Gives the next launch this place among the algorithm's, counting from 1. A flag names its launch, so this
  // keeps flags the same where some launches are left out.
  Launcher& at_place(int place) {
    launch_.number =
        static_cast<uint16_t>(launch_.number / launches_per_stage * launches_per_stage + place - 1);
    return *this;
  }

  // One launch for each step in turn.
  template <class... Step, class A>
  void launch_each(const A& algorithm, int64_t parts) {
    (launch<Step>(algorithm, parts), ...);
  }

 private:
  Queue& queue_;
  Launch& launch_;
};

template <class A>
class Registered final : public Algorithm {
 public:
  void declare(Declaration& declaration) override { algorithm_.declare(declaration); }
  [[nodiscard]] std::span<const std::byte> arguments() const override {
    return std::as_bytes(std::span(&algorithm_, 1));
  }
  void enqueue(Queue& queue, Launch& launch) const override {
    Launcher launcher(queue, launch);
    if constexpr (requires { algorithm_.enqueue(launcher); }) {
      algorithm_.enqueue(launcher);
    } else {
      launcher.launch(algorithm_);
    }
  }

  void enqueue_share(Queue& queue, Launch& launch, const Division& division) const override {
    Launcher launcher(queue, launch);
    if constexpr (requires { algorithm_.enqueue(launcher, division); })
      algorithm_.enqueue(launcher, division);
  }

  static bool add(const char* name, const char* summary) {
    static const AlgorithmType type{name, summary, create, this_module().algorithms};
    this_module().algorithms = &type;
    return true;
  }

 private:
  static std::unique_ptr<Algorithm> create() { return std::make_unique<Registered>(); }

  A algorithm_{};
};

}  // namespace sluice

// Makes the struct `Type` available to sequences under `name`.
#define SLUICE_ALGORITHM(Type, name, summary) \
  [[maybe_unused]] static const bool registered_##Type = ::sluice::Registered<Type>::add(name, summary)
