// Threads that wait for each other and exchange values: a block of the simt back end, or a sub-group.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>
#include <span>

namespace sluice {

// Threads that take turns on a real one.
class Turns {
 public:
  virtual void give_way() = 0;

 protected:
  ~Turns() = default;
};

// std::barrier yields before it sleeps, which makes it a hundred times slower when the cores are busy.
class Barrier {
 public:
  explicit Barrier(int threads, Turns* turns = nullptr) : turns_(turns), threads_(threads) {
    pthread_barrier_init(&barrier_, nullptr, threads);
  }
  Barrier(const Barrier&) = delete;
  Barrier& operator=(const Barrier&) = delete;
  ~Barrier() { pthread_barrier_destroy(&barrier_); }

  void arrive_and_wait() {
    if (turns_ == nullptr) {
      pthread_barrier_wait(&barrier_);
      return;
    }
    for (const int64_t all = (arrivals_++ / threads_ + 1) * threads_; arrivals_ < all;) turns_->give_way();
  }

 private:
  pthread_barrier_t barrier_{};
  Turns* turns_;
  int64_t threads_, arrivals_ = 0;
};

class Crew {
 public:
  static constexpr int max_threads = 128;

  explicit Crew(int threads, Turns* turns = nullptr)
      : threads_(threads), barriers_{Barrier(threads, turns), Barrier(threads, turns)} {}

  [[nodiscard]] int threads() const { return threads_; }
  void sync(int thread) { barriers_[turn_[thread] ^= 1].arrive_and_wait(); }
  // Every thread's value, until this thread's next call.
  std::span<const uint64_t> exchange(int thread, uint64_t value) {
    auto& values = values_[turn_[thread]];
    values[thread] = value;
    sync(thread);
    return std::span(values).first(threads_);
  }
  // The sum over the lower threads.
  int scan(int thread, int value, int& total) {
    const auto values = exchange(thread, value);
    int before = 0;
    total = 0;
    for (int t = 0; t < threads_; ++t) {
      if (t == thread) before = total;
      total += static_cast<int>(values[t]);
    }
    return before;
  }

 private:
  int threads_;
  // Taken in turn. With a single one, ThreadSanitizer would think a thread that leaves late to come after
  // all that a quick one did before arriving again, and miss their races.
  std::array<Barrier, 2> barriers_;
  std::array<int, max_threads> turn_{};
  std::array<std::array<uint64_t, max_threads>, 2> values_{};
};

}  // namespace sluice
