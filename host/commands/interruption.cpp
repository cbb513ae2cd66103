// Runs once per job, so it is not optimised.
#include "host/commands/interruption.h"

#include <cstdint>
#include <ctime>

namespace sluice {
namespace {

std::atomic<int> first_signal;
std::atomic<int64_t> first_signal_ms;

void on_stop_signal(int number) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (!Interruption::requested) {
    first_signal = number;
    first_signal_ms = now;
    Interruption::requested = true;
  } else if (now - first_signal_ms > 1000) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

Interruption::Interruption() {
  struct sigaction action{};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &old_interrupt_);
  sigaction(SIGTERM, &action, &old_terminate_);
}

Interruption::~Interruption() {
  sigaction(SIGINT, &old_interrupt_, nullptr);
  sigaction(SIGTERM, &old_terminate_, nullptr);
  requested = false;
}

Hangup::Hangup(bool reloads) {
  sigaction(SIGHUP, nullptr, &old_);
  if (!reloads && old_.sa_handler == SIG_IGN) return;  // as under nohup
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) { requested = true; };
  if (!reloads) action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGHUP, &action, nullptr);
}

Hangup::~Hangup() {
  sigaction(SIGHUP, &old_, nullptr);
  requested = false;
}

int Interruption::exit_status() { return 128 + first_signal; }

}  // namespace sluice
