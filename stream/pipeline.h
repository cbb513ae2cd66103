// The event loop: a reader thread, a thread per stream, and the caller as the writer, round a ring of
// batches.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>

#include "stream/feeder.h"
#include "stream/placement.h"
#include "stream/results.h"
#include "stream/stream.h"

namespace sluice {

class Pipeline {
 public:
  Pipeline(std::deque<Batch>& ring, Feeder& feeder, Accountant& accountant, Timed timed);

  // Returns the seconds taken. Stops all threads at the first exception, and rethrows it.
  // The streams are by device, and batches go to those in turn. So a batch's buffers always serve one device.
  double run(std::deque<Stream>& streams, int devices, const Placement& placement);

 private:
  struct Place {
    bool finished = false;  // results wait for the writer
    double progress = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  void read();
  void process(Stream& stream, int index, int device);
  bool process_part(Lock& lock, Stream& stream, size_t at, Range events);
  void write();

  template <class Work>
  void guarded(Work work);
  template <class Work>
  void unlocked(Lock& lock, bool timed, Work work);
  // False if the run has failed.
  template <class Ready>
  bool await(Lock& lock, std::condition_variable& change, Ready ready);
  void start_clock();
  void stop_clock();

  std::deque<Batch>& ring_;
  Feeder& feeder_;
  Accountant& accountant_;
  Timed timed_;

  std::mutex mutex_;
  std::condition_variable for_reader_, for_streams_, for_writer_;
  std::vector<Place> places_;
  uint64_t filled_ = 0, taken_ = 0, written_ = 0;  // batches so far
  std::vector<uint64_t> next_of_;                  // by device: its next batch
  bool input_ended_ = false;
  std::exception_ptr failure_;
  int timed_threads_ = 0;
  Clock::time_point started_;
  Clock::duration elapsed_{};
};

}  // namespace sluice
