// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "host/commands/commands.h"
#include "host/commands/launched_ranks.h"

namespace sluice {
namespace {

constexpr size_t tuning_rounds = 3;

double seconds_after(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The first events of a source, to be read again for each trial.
class TuningSample final : public EventSource {
 public:
  TuningSample(EventSource& source, uint64_t most_events, double most_seconds) {
    constexpr size_t most_bytes = size_t{256} << 20;
    const auto start = Clock::now();
    for (size_t bytes = 0; events_.size() < most_events && bytes < most_bytes;) {
      std::optional<RawEvent> event = source.next();
      if (!event) break;
      bytes += event->banks.size();
      event->banks = banks_.emplace_back(event->banks.begin(), event->banks.end());
      events_.push_back(*event);
      if (seconds_after(start) > most_seconds) break;
    }
  }

  std::optional<RawEvent> next() override {
    if (next_ == events_.size()) return std::nullopt;
    return events_[next_++];
  }
  void rewind() { next_ = 0; }
  [[nodiscard]] size_t size() const { return events_.size(); }

 private:
  std::vector<RawEvent> events_;
  std::vector<std::vector<std::byte>> banks_;
  size_t next_ = 0;
};

// Stops the reading some time after the first batch began, which leaves start-up out.
struct TrialTimer final : Sink {
  explicit TrialTimer(double limit) : seconds(limit) {}
  void batch(const BatchResults& results, double /*progress*/) override {
    start = std::min(start, results.opened);
    if (seconds_after(start) >= seconds) is_over = true;
  }

  double seconds;
  Clock::time_point start = Clock::time_point::max();
  std::atomic<bool> is_over = false;
};

struct TunedSetting {
  int streams, batch;           // a batch of 0 is the default, which adapts to the events' size
  std::vector<double> rates{};  // sorted
  const char* excuse = "no time";

  [[nodiscard]] double median() const {
    return rates.empty() ? 0 : (rates[(rates.size() - 1) / 2] + rates[rates.size() / 2]) / 2;
  }
  [[nodiscard]] double spread() const {
    return rates.empty() ? 0 : (rates.back() - rates.front()) / median();
  }
};

// The defaults come first, then settings around them. What the user has set stays as it is.
std::vector<TunedSetting> settings_around(const EngineOptions& given, int streams, int batch) {
  std::set<int> all_streams{streams}, batches{batch};
  if (given.streams == 0) all_streams.insert({std::max(streams / 2, 1), std::min(2 * streams, 1024)});
  if (given.batch_events == 0)
    batches.insert({std::max(batch / 4, 1), std::max(batch / 2, 1), 2 * batch, 4 * batch});
  std::vector<TunedSetting> settings{{streams, given.batch_events}};
  for (const int s : all_streams) {
    for (const int b : batches) {
      if (s != streams || b != batch) settings.push_back({s, b});
    }
  }
  return settings;
}

void print_tuning(const std::vector<TunedSetting>& settings) {
  const TunedSetting& usual = settings.front();
  const TunedSetting& best = *std::ranges::max_element(settings, {}, &TunedSetting::median);
  fmt::print("\n  streams    batch     events/s  of best  spread  runs\n");
  for (const TunedSetting& one : settings) {
    fmt::print("  {:7}  {:>7}  ", one.streams, one.batch == 0 ? "default" : std::to_string(one.batch));
    if (one.rates.empty()) {
      fmt::print("{:>11}\n", one.excuse);
    } else {
      fmt::print("{:11.1f}  {:6.1f}%  {:>6}  {:4}\n", one.median(), 100 * one.median() / best.median(),
                 one.rates.size() > 1 ? fmt::format("{:.1f}%", 100 * one.spread()) : "-", one.rates.size());
    }
  }
  fmt::print("\nBest: --streams {}{}\n", best.streams,
             best.batch == 0 ? "" : fmt::format(" --batch {}", best.batch));
  const double gap = 1 - usual.median() / best.median();
  if (&best == &usual) {
    fmt::print("The defaults are the best.\n");
  } else {
    fmt::print("The defaults are {:.1f}% slower{}.\n", 100 * gap,
               gap <= std::max(usual.spread(), best.spread()) ? ", which is within the spread" : "");
  }
  if (std::min(usual.rates.size(), best.rates.size()) < tuning_rounds)
    fmt::print("There was no time for every run; more --seconds give a surer answer.\n");
}

}  // namespace

int tune(const TuneCommand& command) {
  const auto start = Clock::now();
  const EngineOptions& given = command.job.setup.engine;
  const Job reader(command.job, {.tell = print_message});
  const int takers = given.splits_events ? 1 : static_cast<int>(reader.backend().devices().size());
  TuningSample sample(reader.events(), command.job.events.value_or(reader.usual_events()),
                      command.seconds / 4);
  if (sample.size() == 0) throw ConfigurationError("there are no events to tune with");

  const auto options_for = [&](int streams, int batch) {
    JobOptions options;
    options.setup = command.job.setup;
    options.setup.engine.streams = streams;
    options.setup.engine.batch_events = batch;
    options.repeat = 1'000'000'000;
    return options;
  };
  const auto trial = [&](int streams, int batch, double seconds) {
    TrialTimer timer(seconds);
    sample.rewind();
    return Job(options_for(streams, batch),
               {.stop = &timer.is_over, .detector = &reader.detector(), .events = &sample})
        .run({&timer})
        .summary;
  };
  // The reader's own engine is sized for a job of a few events.
  const int all_streams =
      Job(options_for(given.streams, given.batch_events), {.detector = &reader.detector(), .events = &sample})
          .engine()
          .streams();
  // This warms the machine up, and shows how many such events a default batch holds.
  const RunSummary first = trial(given.streams, given.batch_events, command.seconds / 50);
  const auto batch = static_cast<int>(first.read / first.batches);
  std::vector<TunedSetting> settings = settings_around(given, all_streams / takers, batch);
  fmt::print("{} on {}: {} {} events, replayed for up to {:g} s\n", command.job.setup.sequence,
             reader.backend().name(), sample.size(), command.job.inputs.empty() ? "simulated" : "stored",
             command.seconds);
  std::fflush(stdout);

  // Every round tries every setting, so that a slow spell of the machine hits them alike.
  const size_t trials = tuning_rounds * settings.size();
  for (size_t done = 0; done < trials; ++done) {
    TunedSetting& setting = settings[done % settings.size()];
    const double left = command.seconds - seconds_after(start);
    // The batches that have been read when the time is over still run.
    const double draining = takers * (2.0 * setting.streams + 2) *
                            (setting.batch > 0 ? setting.batch : batch) / first.events_per_second();
    if (done > 0 && 2 * draining > left) continue;
    try {
      const double seconds = left / static_cast<double>(trials - done + 1) - draining;
      setting.rates.push_back(trial(setting.streams, setting.batch, seconds).events_per_second());
      std::ranges::sort(setting.rates);
    } catch (const std::bad_alloc&) {
      if (done == 0) throw;
      setting.excuse = "no memory";
    }
  }
  print_tuning(settings);
  return reader.faults() > 0 ? 1 : 0;
}

}  // namespace sluice
