#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

namespace sluice {

// Calls a function ten times a second on a thread of its own, for as long as it lives.
class Ticker {
 public:
  explicit Ticker(std::function<void()> tick)
      : thread_([this, tick = std::move(tick)](const std::stop_token& stop) {
          std::unique_lock lock(mutex_);
          while (!woken_.wait_for(lock, stop, std::chrono::milliseconds(100),
                                  [&] { return stop.stop_requested(); }))
            tick();
        }) {}

 private:
  std::mutex mutex_;
  std::condition_variable_any woken_;
  std::jthread thread_;
};

}  // namespace sluice
