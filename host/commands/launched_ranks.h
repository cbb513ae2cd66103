// The processes that a launcher such as mpirun started for one job.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/commands/rank_link.h"
#include "host/job/job.h"
#include "host/job/ranks.h"

namespace sluice {

// Prints a job's message on standard error.
void print_message(const Message& message);

// How a command ends that throws.
const char* message_of(const std::exception& error);
int exit_status_of(const std::exception& error);

// As constructed, a process on its own.
class LaunchedRanks final : public Ranks {
 public:
  // Runs `work` as one of the launcher's ranks, or alone if there is no launcher. Of several ranks, all
  // return the worst status, and one that throws ends them all.
  static int launch(const std::function<int(LaunchedRanks&)>& work);

  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] int count() const override { return count_; }
  void meet() override;
  void start() override;
  [[nodiscard]] std::vector<std::string> gather(const std::string& own) const override;

  // Prints it. Before start(), a note that several ranks give alike is printed once.
  void tell(const Message& message);

 private:
  int agree(int status);
  int fail(const std::string& message, int status);

  const RankLink* link_ = nullptr;
  int index_ = 0, count_ = 1;
  bool has_started_ = false;
  std::string notes_;  // each ends in a zero
};

// As run(command), for one rank's share of the input.
int run(const JobOptions& command, LaunchedRanks& ranks);

}  // namespace sluice
