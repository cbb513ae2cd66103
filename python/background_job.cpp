#include "python/background_job.h"

#include <utility>

#include "main/options.h"

namespace sluice {
namespace {

JobOptions parse_run(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"sluice", "run"});
  std::vector<char*> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  const auto count = static_cast<int>(words.size());
  // Plugins add to the list of detectors.
  static std::mutex registry;
  const std::scoped_lock lock(registry);
  load_named_plugins(count, words.data());
  CLI::App app;
  JobOptions options;
  add_run(app, options);
  try {
    app.parse(count, words.data());
  } catch (const CLI::ParseError& error) {
    throw ConfigurationError(error.what());
  }
  return options;
}

}  // namespace

BackgroundJob::BackgroundJob(std::vector<std::string> arguments, std::optional<std::string> sequence,
                             size_t chunk)
    : chunk_(chunk) {
  thread_ = std::thread([this, arguments = std::move(arguments), sequence = std::move(sequence)] {
    std::optional<std::string> failure;
    bool is_refused = false;
    try {
      run(arguments, sequence);
    } catch (const ConfigurationError& error) {
      failure = error.what(), is_refused = true;
    } catch (const std::bad_alloc&) {
      failure = "out of memory; ask for fewer collections, or use sluice.iterate";
    } catch (const std::exception& error) {
      failure = error.what();
    }
    const std::scoped_lock lock(mutex_);
    if (failure) news_.has_ended = true, news_.failure = failure, news_.is_refused = is_refused;
    changed_.notify_all();
  });
}

void BackgroundJob::run(std::vector<std::string> arguments, const std::optional<std::string>& sequence) {
  const JobOptions options = parse_run(std::move(arguments));
  std::optional<SequenceFile> file;
  if (sequence) {
    file = parse_sequence(*sequence, "sequence");
    for (const std::string& assignment : options.setup.assignments) file->set(assignment);
  }
  const auto tell = [this](const Message& message) {
    const std::scoped_lock lock(mutex_);
    news_.messages.push_back(message);
  };
  Job job(options,
          {.tell = tell, .stop = &stop_, .keeps_collections = true, .sequence = file ? &*file : nullptr});
  tables_ = std::make_unique<Tables>(job.engine().sequence(), options.only,
                                     options.with_truth ? &job.detector() : nullptr,
                                     [&](const std::string& fault) { tell({Message::Kind::fault, fault}); });
  JobResult result = job.run({this});
  {
    const std::scoped_lock lock(mutex_);
    news_.text = std::move(result.text), news_.json = std::move(result.json);
  }
  hand_over(true);
}

// A chunk waits for the next event, so that the last one is never empty and comes with the summary.
void BackgroundJob::event(const EventResult& result) {
  if (chunk_ > 0 && tables_->events.rows() == chunk_) hand_over(false);
  tables_->event(result);
}

void BackgroundJob::batch(const BatchResults& results, double progress) {
  const std::scoped_lock lock(mutex_);
  news_.events += results.end - results.begin;
  news_.progress = progress;
}

void BackgroundJob::hand_over(bool is_last) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return news_.tables.empty() || stop_; });
  news_.tables.clear();
  // A copy has no room to spare, and leaves the next chunk its memory.
  const auto take = [&](Tables::Table& table) {
    is_last ? news_.tables.push_back(std::move(table)) : news_.tables.push_back(table);
  };
  take(tables_->events);
  std::ranges::for_each(tables_->tables, take);
  if (!is_last) tables_->clear();
  news_.has_ended = is_last;
  changed_.notify_all();
}

BackgroundJob::News BackgroundJob::news() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(100),
                    [&] { return news_.has_ended || !news_.tables.empty(); });
  std::vector<Tables::Table> tables = std::exchange(news_.tables, {});
  News told = news_;
  told.tables = std::move(tables);
  news_.messages.clear();
  changed_.notify_all();
  return told;
}

void BackgroundJob::close() {
  {
    const std::scoped_lock lock(mutex_);
    stop_ = true;
  }
  changed_.notify_all();
  std::call_once(joined_, [&] { thread_.join(); });
}

}  // namespace sluice
