// A progress bar on standard error, if that is a terminal.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "stream/results.h"

namespace sluice {

class ProgressBar final : public Sink {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() override { erase(); }

  void batch(const BatchResults& results, double progress) override {
    advance(results.end - results.begin, progress);
  }

  void advance(int events, double progress) {
    events_ += events;
    if (!on_terminal_ || Clock::now() < next_draw_) return;
    next_draw_ = Clock::now() + std::chrono::milliseconds(100);
    constexpr int width = 40;
    const int done = static_cast<int>(std::clamp(progress, 0., 1.) * width);
    erase();
    if (progress >= 0)
      fmt::print(stderr, "[{:#<{}}{:.<{}}] {:3.0f}%  ", "", done, "", width - done, 100 * progress);
    fmt::print(stderr, "{} events", events_);
  }

  // Before anything else is printed.
  void erase() const {
    if (on_terminal_) std::fputs("\r\033[K", stderr);
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  uint64_t events_ = 0;
  Clock::time_point next_draw_;
};

}  // namespace sluice
