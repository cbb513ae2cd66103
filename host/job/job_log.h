// What a job has to say while it goes on, and its count of the input's faults.
#pragma once

#include <fmt/format.h>

#include <mutex>

#include "host/io/input_loss.h"
#include "host/job/job.h"

namespace sluice {

class JobLog {
 public:
  JobLog(const std::vector<std::filesystem::path>& inputs, const JobContext& context) : context_(context) {
    for (const std::filesystem::path& input : inputs) {
      std::error_code has_no_size;
      if (const uint64_t size = file_size(input, has_no_size); !has_no_size) sizes_.emplace_back(input, size);
    }
  }

  void note(const std::string& text) { add({Message::Kind::note, text}); }

  // For what may come again and again in a long job. All are told, and the first are kept.
  void announce(Message::Kind kind, const std::string& text) { add({kind, text}, ++announced_ <= most_kept); }

  // Once the input is read. No reader can tell a file that was cut between two events from a short one.
  void count_loss(RunSummary& summary) {
    for (const auto& [input, before] : sizes_) {
      std::error_code missing;
      if (const uint64_t now = file_size(input, missing); !missing && now < before) {
        complaints.damage(
            fmt::format("{}: it shrank from {} to {} bytes during the run", input.string(), before, now));
      }
    }
    if (loss.faults > most_kept)
      note(fmt::format("and {} more faults in the input", loss.faults - most_kept));
    summary.input_faults = loss.faults;
    summary.skipped_bytes = loss.skipped_bytes;
  }

  std::vector<Message> messages;
  InputLoss loss;
  // A stop cuts a pipe short, in an event that is then left unread. That is no fault.
  const Complaints complaints{[this](const std::string& text) {
                                if (!is_stopped() && ++loss.faults <= most_kept)
                                  add({Message::Kind::fault, text});
                              },
                              [this](const std::string& text) {
                                if (++warnings_ <= most_kept) add({Message::Kind::warning, text});
                              },
                              [this](uint64_t bytes) { loss.skipped_bytes += is_stopped() ? 0 : bytes; }};

 private:
  static constexpr uint64_t most_kept = 100;

  [[nodiscard]] bool is_stopped() const { return context_.stop != nullptr && *context_.stop; }
  void add(const Message& message, bool is_kept = true) {
    const std::scoped_lock lock(mutex_);
    if (is_kept) messages.push_back(message);
    if (context_.tell) context_.tell(message);
  }

  const JobContext& context_;
  std::vector<std::pair<std::filesystem::path, uint64_t>> sizes_;
  std::atomic<uint64_t> warnings_ = 0, announced_ = 0;
  std::mutex mutex_;
};

}  // namespace sluice
