#include "stream/pipeline.h"

#include <latch>
#include <thread>
#include <utility>

namespace sluice {

Pipeline::Pipeline(std::deque<Batch>& ring, Feeder& feeder, Accountant& accountant, Timed timed)
    : ring_(ring),
      feeder_(feeder),
      accountant_(accountant),
      timed_(timed),
      places_(ring.size()),
      readers_left_(feeder.readers()) {}

void Pipeline::start_clock() {
  if (timed_threads_++ == 0) started_ = Clock::now();
}

void Pipeline::stop_clock() {
  if (--timed_threads_ == 0) elapsed_ += Clock::now() - started_;
}

template <class Work>
void Pipeline::guarded(Work work) {
  try {
    work();
  } catch (...) {
    const Lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    for (auto* change : {&for_reader_, &for_streams_, &for_writer_}) change->notify_all();
  }
}

template <class Work>
void Pipeline::unlocked(Lock& lock, bool timed, Clock::duration& busy, Work work) {
  if (timed) start_clock();
  lock.unlock();
  const Clock::time_point start = Clock::now();
  work();
  lock.lock();
  busy += Clock::now() - start;
  if (timed) stop_clock();
}

template <class Ready>
bool Pipeline::await(Lock& lock, std::condition_variable& change, Ready ready) {
  change.wait(lock, [&] { return failure_ || ready(); });
  return !failure_;
}

void Pipeline::count_reading(bool is_on) {
  if (is_on) {
    reading_since_ = Clock::now();
  } else {
    reading_ += Clock::now() - reading_since_;
  }
  if (timed_.reading) is_on ? start_clock() : stop_clock();
}

bool Pipeline::has_room() {
  const Lock lock(mutex_);
  return opened_ - written_ < ring_.size();
}

Batch* Pipeline::open(int& index) {
  Lock lock(mutex_);
  count_reading(false);
  const bool is_sound = await(lock, for_reader_, [&] { return opened_ - written_ < ring_.size(); });
  count_reading(true);
  if (!is_sound) return nullptr;
  index = static_cast<int>(opened_++ % ring_.size());
  lock.unlock();
  Batch& batch = ring_[index];
  batch.events.clear();
  batch.slices.clear();
  batch.sliced_bytes = batch.offsets[0] = 0;
  batch.results.opened = Clock::now();
  return &batch;
}

void Pipeline::hand_on(int index, double progress) {
  const Lock lock(mutex_);
  places_[index].is_filled = true;
  places_[index].progress = progress;
  while (std::exchange(places_[filled_ % ring_.size()].is_filled, false)) ++filled_;
  for_streams_.notify_all();
}

void Pipeline::read(int reader) {
  feeder_.feed(reader, *this);
  const Lock lock(mutex_);
  if (--readers_left_ > 0) return;
  count_reading(false);
  input_ended_ = true;
  for_streams_.notify_all();
  for_writer_.notify_one();
}

// The parts of a split batch share its result buffers, so each waits until the writer has taken the last.
bool Pipeline::process_part(Lock& lock, Stream& stream, size_t at, Range events) {
  Batch& batch = ring_[at];
  if (!await(lock, for_streams_, [&] { return !places_[at].finished; })) return false;
  bool fitted = false;
  unlocked(lock, true, running_, [&] { fitted = stream.attempt(batch, events.begin, events.end); });
  if (fitted) {
    places_[at].finished = true;
    for_writer_.notify_one();
    return true;
  }
  if (events.size() == 1) throw std::logic_error("an algorithm took more memory than it declared");
  ++batch.results.overflows;
  const int middle = events.begin + events.size() / 2;
  return process_part(lock, stream, at, {events.begin, middle}) &&
         process_part(lock, stream, at, {middle, events.end});
}

void Pipeline::process(Stream& stream, int index, int device) {
  Lock lock(mutex_);
  uint64_t& next = next_of_[device];
  while (await(lock, for_streams_, [&] { return next < filled_ || input_ended_; }) && next < filled_) {
    const size_t at = next % ring_.size();
    next += next_of_.size();
    ++taken_;
    ring_[at].results.stream = index;
    process_part(lock, stream, at, {0, ring_[at].size()});
  }
}

void Pipeline::write() {
  constexpr auto quiet = std::chrono::milliseconds(50);
  Lock lock(mutex_);
  for (bool is_live = false;;) {
    const size_t at = written_ % ring_.size();
    const auto ready = [&] { return places_[at].finished || (input_ended_ && written_ == filled_); };
    while (is_live && !for_writer_.wait_for(lock, quiet, [&] { return failure_ || ready(); })) {
      is_live = written_ < filled_;
      if (!is_live) unlocked(lock, false, writing_, [&] { accountant_.pause(); });
    }
    if (!await(lock, for_writer_, ready) || !places_[at].finished) return;
    Batch& batch = ring_[at];
    batch.results.queued = static_cast<int>(filled_ - taken_);
    batch.results.is_latest = written_ + 1 == filled_;
    unlocked(lock, timed_.writing, writing_, [&] { accountant_.add(batch, places_[at].progress); });
    is_live = places_[at].progress < 0;
    places_[at].finished = false;
    batch.results.overflows = 0;
    if (batch.results.end < batch.size()) {
      for_streams_.notify_all();
    } else {
      ++written_;
      for_reader_.notify_one();
    }
  }
}

void Pipeline::run(std::deque<Stream>& streams, int devices, const Placement& placement) {
  for (int device = 0; device < devices; ++device) next_of_.push_back(device);
  const int each = static_cast<int>(streams.size()) / devices;
  // With nothing to leave out, the time is plain wall-clock, gaps between threads included.
  const bool wall_clock = timed_.reading && timed_.writing;
  if (wall_clock) start_clock();
  const Clock::time_point start = Clock::now();
  {
    // Binding allocates, so no event flows before every stream is in its place.
    std::latch in_place(std::ssize(streams));
    std::vector<std::jthread> threads;
    guarded([&] {
      for (int s = 0; s < static_cast<int>(streams.size()); ++s) {
        threads.emplace_back([&, s] {
          placement.bind(s / each, s % each);
          in_place.count_down();
          guarded([&] { process(streams[s], s, s / each); });
        });
      }
      in_place.wait();
      // Starting a thread allocates too, so the readers wait for each other.
      Lock lock(mutex_);
      for (int reader = 0; reader < feeder_.readers(); ++reader) {
        threads.emplace_back([&, reader] {
          mutex_.lock();
          mutex_.unlock();
          guarded([&] { read(reader); });
        });
      }
      count_reading(true);
      lock.unlock();
      write();
    });
  }
  if (failure_) std::rethrow_exception(failure_);
  if (wall_clock) stop_clock();
  RunSummary& summary = accountant_.summary;
  summary.seconds = std::chrono::duration<double>(elapsed_).count();
  const std::chrono::duration<double> whole = Clock::now() - start;
  summary.readers = feeder_.readers();
  summary.busy = {reading_ / whole, running_ / whole / static_cast<double>(streams.size()), writing_ / whole};
}

}  // namespace sluice
