// Runs once per job, so it is not optimised.
#include "host/bench/executable.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "host/commands/interruption.h"
#include "stream/error.h"

namespace sluice {

std::string Executable::operator()(const std::vector<std::string>& arguments) const {
  // A process inherits its parent's peak memory, so a small shell stands in between. It only passes words on.
  std::vector<const char*> words{"sh", "-c", R"("$@"; exit)", "sh", file_.c_str()};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  const std::filesystem::path output = absolute(scratch_ / "output"), errors = absolute(scratch_ / "errors");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  pid_t child = 0;
  const int error =
      posix_spawn(&child, "/bin/sh", &actions, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), file_);
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (Interruption::requested) throw std::runtime_error("interrupted, so nothing was recorded");

  const auto contents = [](const std::filesystem::path& file) {
    return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
  };
  if (status == 0) return contents(output);
  std::string message =
      fmt::format("`{} {}` failed:\n{}", file_.string(), fmt::join(arguments, " "), contents(errors));
  if (message.ends_with('\n')) message.pop_back();
  if (WIFEXITED(status) && WEXITSTATUS(status) == 2) throw ConfigurationError(message);
  throw std::runtime_error(message);
}

}  // namespace sluice
