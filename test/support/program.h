// For tests that start the executable as a user does, in a scratch folder.
#pragma once

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "host/io/scratch_folder.h"
#include "test/support/file_bytes.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test {

// A shell command that runs beside the test, and is killed if it outlives it.
class Process {
 public:
  // `before` is for the same shell.
  Process(const ScratchFolder& folder, const std::string& command, const std::string& before = "true") {
    const std::string line = fmt::format("cd '{}' && {} && exec {}", folder.path().string(), before, command);
    id_ = fork();
    EXPECT_GE(id_, 0);
    if (id_ != 0) return;
    execl("/bin/sh", "sh", "-c", line.c_str(), nullptr);
    _exit(127);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { wait(SIGKILL); }

  // Sends the signal, if any. Returns the exit status, or -1 if a signal ended it.
  int wait(int signal = 0) {
    int status = -1;
    if (id_ > 0 && kill(id_, signal) == 0) waitpid(std::exchange(id_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  void send(int signal) const { EXPECT_EQ(kill(id_, signal), 0); }
  [[nodiscard]] bool has_ended() const {
    siginfo_t info{};
    return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }

 private:
  pid_t id_;
};

class Program : public testing::Test {
 protected:
  // These return the exit status, and set `out` and `err`.
  int shell(const std::string& command) {
    const int status = std::system(
        fmt::format("cd '{}' && {{ {}; }} </dev/null >stdout 2>stderr", folder.path().string(), command)
            .c_str());
    read_streams();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  int sluice(const std::string& arguments) { return shell(fmt::format("'{}' {}", executable, arguments)); }

  void read_streams() {
    out = text("stdout");
    err = text("stderr");
    // A sanitizer's report ends the process with status 1 too.
    EXPECT_EQ(err.find("Sanitizer"), std::string::npos) << err;
    EXPECT_EQ(err.find("runtime error:"), std::string::npos) << err;
  }
  void expect_refusal(const std::string& arguments, const std::string& message) {
    EXPECT_EQ(sluice(arguments), 2) << arguments;
    EXPECT_CONTAINS(err, message) << arguments;
  }
  [[nodiscard]] std::string text(const std::string& file) const { return read_text(folder / file); }

  const std::string executable = own_file().parent_path() / "sluice";
  const ScratchFolder folder;
  std::string out, err;
};

}  // namespace sluice::test
