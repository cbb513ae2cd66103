// The processes that a launcher such as mpirun started for one job.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/commands/rank_link.h"

namespace sluice {

// As constructed, a process on its own.
class Ranks {
 public:
  // Runs `work` as one of the launcher's ranks, or alone if there is no launcher. Of several ranks, all
  // return the worst status, and one that throws ends them all.
  static int launch(const std::function<int(Ranks&)>& work);

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int count() const { return count_; }

  // Before start(). What several ranks say alike is printed once.
  void note(const std::string& message);
  // Waits for all ranks. It throws if one of them was refused.
  void meet();
  // The same, once all is set up. From then on, a failure waits for nobody.
  void start();
  // Every rank must call this, and gets the text of each.
  [[nodiscard]] std::vector<std::string> gather(const std::string& own) const;

 private:
  int agree(int status);
  int fail(const std::string& message, int status);

  const RankLink* link_ = nullptr;
  int index_ = 0, count_ = 1;
  bool has_started_ = false;
  std::string notes_;  // each ends in a zero
};

}  // namespace sluice
