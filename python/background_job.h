// A job on a thread of its own. It never calls Python, which asks for its news and so can take Ctrl-C.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "host/job/job.h"
#include "host/output/tables.h"

namespace sluice {

class BackgroundJob final : Sink {
 public:
  struct News {
    uint64_t events = 0;
    double progress = -1;
    std::vector<Message> messages;
    std::vector<Tables::Table> tables;  // if a chunk is ready. The first has the events
    bool has_ended = false, is_refused = false;
    std::optional<std::string> failure;
    std::string text, json;
  };

  // `arguments` are those of `sluice run`. A `sequence` is JSON that takes the place of the one that they
  // name. With a `chunk` of 0, all events make one.
  BackgroundJob(std::vector<std::string> arguments, std::optional<std::string> sequence, size_t chunk);
  BackgroundJob(const BackgroundJob&) = delete;
  BackgroundJob& operator=(const BackgroundJob&) = delete;
  ~BackgroundJob() override { close(); }

  // Waits a moment for a chunk or the end.
  News news();
  // Lets the events under way finish, and waits for that.
  void close();

 private:
  void run(std::vector<std::string> arguments, const std::optional<std::string>& sequence);
  void event(const EventResult& result) override;
  void batch(const BatchResults& results, double progress) override;
  void hand_over(bool is_last);

  size_t chunk_;
  std::unique_ptr<Tables> tables_;
  std::atomic<bool> stop_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  News news_;
  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace sluice
