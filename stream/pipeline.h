// The event loop: reader threads, a thread per stream, and the caller as the writer, round a ring of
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

class Pipeline final : private Ring {
 public:
  Pipeline(std::deque<Batch>& ring, Feeder& feeder, Accountant& accountant, Timed timed);

  // Puts the time taken into the accountant's summary. Stops all threads at the first exception, and rethrows
  // it. The streams are by device, and batches go to those in turn. So a batch's buffers always serve one
  // device.
  void run(std::deque<Stream>& streams, int devices, const Placement& placement);

 private:
  struct Place {
    bool is_filled = false;  // but perhaps not yet an earlier one
    bool finished = false;   // results wait for the writer
    double progress = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  Batch* open(int& index) override;
  bool has_room() override;
  void hand_on(int index, double progress) override;

  void read(int reader);
  void process(Stream& stream, int index, int device);
  bool process_part(Lock& lock, Stream& stream, size_t at, Range events);
  void write();

  template <class Work>
  void guarded(Work work);
  template <class Work>
  void unlocked(Lock& lock, bool timed, Clock::duration& busy, Work work);
  // False if the run has failed.
  template <class Ready>
  bool await(Lock& lock, std::condition_variable& change, Ready ready);
  void count_reading(bool is_on);
  void start_clock();
  void stop_clock();

  std::deque<Batch>& ring_;
  Feeder& feeder_;
  Accountant& accountant_;
  Timed timed_;

  std::mutex mutex_;
  std::condition_variable for_reader_, for_streams_, for_writer_;
  std::vector<Place> places_;
  uint64_t opened_ = 0, filled_ = 0, taken_ = 0, written_ = 0;  // batches so far
  std::vector<uint64_t> next_of_;                               // by device: its next batch
  int readers_left_;
  bool input_ended_ = false;
  std::exception_ptr failure_;
  int timed_threads_ = 0;
  Clock::time_point started_;
  Clock::duration elapsed_{};
  Clock::duration reading_{}, running_{}, writing_{};  // the first without its waits for a batch
  Clock::time_point reading_since_;
};

}  // namespace sluice
