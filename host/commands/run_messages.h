// What a run says on standard error while it goes on, and what it counts of the input's faults.
#pragma once

#include <fmt/format.h>

#include "host/detectors/detector.h"
#include "host/io/input_loss.h"
#include "host/io/interruption.h"
#include "host/report/progress.h"

namespace sluice {

class RunMessages {
 public:
  explicit RunMessages(const std::vector<std::filesystem::path>& inputs) {
    for (const std::filesystem::path& input : inputs) {
      std::error_code has_no_size;
      if (const uint64_t size = file_size(input, has_no_size); !has_no_size) sizes_.emplace_back(input, size);
    }
  }

  // Once the input is read. No reader can tell a file that was cut between two events from a short one.
  void count_loss(RunSummary& summary) const {
    for (const auto& [input, before] : sizes_) {
      std::error_code missing;
      if (const uint64_t now = file_size(input, missing); !missing && now < before) {
        complaints.damage(
            fmt::format("{}: it shrank from {} to {} bytes during the run", input.string(), before, now));
      }
    }
    summary.input_faults = loss.faults;
    summary.skipped_bytes = loss.skipped_bytes;
  }

  // Says how many faults went untold, and returns the exit status.
  [[nodiscard]] int conclude(const RunSummary& summary) const {
    if (loss.faults > most_told)
      tell(fmt::format("and {} more faults in the input", loss.faults - most_told));
    if (summary.interrupted) return Interruption::exit_status();
    return loss.faults > 0 || summary.input_faults > 0 ? 1 : 0;
  }

  ProgressBar progress;
  InputLoss loss;
  // An interruption cuts a pipe short, in an event that is then left unread. That is no fault.
  const Complaints complaints{[this](const std::string& message) {
                                if (!Interruption::requested && ++loss.faults <= most_told) tell(message);
                              },
                              [this](const std::string& message) { tell("warning: " + message); },
                              [this](uint64_t bytes) {
                                if (!Interruption::requested) loss.skipped_bytes += bytes;
                              }};

 private:
  static constexpr uint64_t most_told = 100;

  void tell(const std::string& message) const {
    progress.erase();
    fmt::print(stderr, "sluice: {}\n", message);
  }

  std::vector<std::pair<std::filesystem::path, uint64_t>> sizes_;
};

}  // namespace sluice
