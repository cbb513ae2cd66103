// For tests that start the executable as a user does, in a scratch folder.
#pragma once

#include <fmt/format.h>
#include <sys/wait.h>

#include "host/io/scratch_folder.h"
#include "test/io/file_bytes.h"
#include "test/support/job.h"
#include "test/support/reference.h"

namespace sluice::test {

class Program : public testing::Test {
 protected:
  // These return the exit status, and set `out` and `err`.
  int shell(const std::string& command) {
    const int status = std::system(
        fmt::format("cd '{}' && {{ {}; }} </dev/null >stdout 2>stderr", folder.path().string(), command)
            .c_str());
    out = text("stdout");
    err = text("stderr");
    // A sanitizer's report ends the process with status 1 too.
    EXPECT_EQ(err.find("Sanitizer"), std::string::npos) << err;
    EXPECT_EQ(err.find("runtime error:"), std::string::npos) << err;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  int sluice(const std::string& arguments) { return shell(fmt::format("'{}' {}", executable, arguments)); }

  void expect_refusal(const std::string& arguments, const std::string& message) {
    EXPECT_EQ(sluice(arguments), 2) << arguments;
    EXPECT_CONTAINS(err, message) << arguments;
  }
  [[nodiscard]] std::string text(const std::string& file) const { return read_text(folder / file); }

  const std::string executable = std::filesystem::read_symlink("/proc/self/exe").replace_filename("sluice");
  const ScratchFolder folder;
  std::string out, err;
};

}  // namespace sluice::test
