// As many threads as a card's block has. Real ones would take fifty times as long over each barrier.
#pragma once

#include <ucontext.h>

#include <functional>
#include <memory>
#include <vector>

#include "stream/backend/simt/crew.h"

namespace sluice {

class Fibers final : public Turns {
 public:
  // Calls body(thread) for each thread, and returns when all have.
  void run(int threads, const std::function<void(int)>& body) {
    body_ = &body;
    running = this;
    for (int t = 0; t < threads; ++t) prepare(t, (t + 1) % threads);
    previous_ = threads - 1;
    for (int left = threads; left > 0; --left) {
      swapcontext(&caller_, &fibers_[current()].context);
      fibers_[previous_].next = fibers_[current()].next;
    }
  }

  void give_way() override {
    previous_ = current();
    swapcontext(&fibers_[previous_].context, &fibers_[current()].context);
  }

 private:
  // Those that have not ended form a ring.
  struct Fiber {
    ucontext_t context;
    int next;
  };
  static constexpr size_t stack_bytes = 256 << 10;
  static inline thread_local Fibers* running = nullptr;

  // Apart from the loops, since getcontext() may return twice for all that the compiler knows.
  void prepare(int thread, int next) {
    Fiber& fiber = fibers_[thread];
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = &stacks_[thread * stack_bytes], .ss_flags = 0, .ss_size = stack_bytes};
    fiber.context.uc_link = &caller_;
    makecontext(&fiber.context, enter, 0);
    fiber.next = next;
  }
  static void enter() { (*running->body_)(running->current()); }
  [[nodiscard]] int current() const { return fibers_[previous_].next; }

  std::unique_ptr<std::byte[]> stacks_ =
      std::make_unique_for_overwrite<std::byte[]>(Crew::max_threads * stack_bytes);
  std::vector<Fiber> fibers_{Crew::max_threads};
  ucontext_t caller_{};
  int previous_ = 0;
  const std::function<void(int)>* body_ = nullptr;
};

}  // namespace sluice
