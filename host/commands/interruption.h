// SIGINT and SIGTERM, as a request to stop reading and finish in good order, and SIGHUP.
#pragma once

#include <atomic>
#include <csignal>

namespace sluice {

// While one of these lives, the signals only set `requested`. One that comes over a second after the first
// ends the process: sooner, it is likely the same request, sent to the process and to its group.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // As a shell reports a process that the signal ended.
  [[nodiscard]] static int exit_status();

  static inline std::atomic<bool> requested = false;

 private:
  struct sigaction old_interrupt_{};
  struct sigaction old_terminate_{};
};

// While one of these lives, SIGHUP only sets `requested`.
class Hangup {
 public:
  // Unless it `reloads`, the signal stops the job as SIGTERM does.
  explicit Hangup(bool reloads);
  Hangup(const Hangup&) = delete;
  Hangup& operator=(const Hangup&) = delete;
  ~Hangup();

  static inline std::atomic<bool> requested = false;

 private:
  struct sigaction old_{};
};

// A limit on file sizes, or a pipe that closes, is then a failed write like any other.
inline void ignore_write_signals() {
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

}  // namespace sluice
