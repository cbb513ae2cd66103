// All that a job is asked to write or serve, but for the kept events.
#pragma once

#include "host/job/job_log.h"
#include "host/monitoring/metrics.h"
#include "host/output/dump.h"
#include "host/output/trace.h"
#include "host/report/html_report.h"

namespace sluice {

// Opened before the run, so that a wrong name is refused at once.
struct JobOutputs {
  JobOutputs(const JobOptions& options, const SequenceFile& file, const Detector& detector,
             const Engine& engine, JobLog& log, bool is_first_rank)
      : adjustable(detector.adjustable()),
        reference(options.reference.empty() ? Reference() : Reference(options.reference)),
        alarms(engine, adjustable, reference,
               [&log](const std::string& text) { log.announce(Message::Kind::warning, text); }) {
    const Sequence& sequence = engine.sequence();
    if (options.validate) validation = detector.validation(sequence, log.complaints);
    if (options.metrics)
      metrics = serve_metrics(*options.metrics, {std::filesystem::path(file.origin).stem(), engine,
                                                 adjustable, reference, alarms, log.loss, options.input_khz});
    if (!options.submission.empty())
      submission = detector.submission(sequence, options.submission, log.complaints);
    // Repetitions would show as one sample with too little spread.
    sinks = {&flagged,
             options.repeat > 1 || engine.feeds_only() || options.setup.engine.surveys ? nullptr : &alarms,
             metrics.get(), validation.get(), submission.get()};
    std::erase(sinks, nullptr);
    if (!options.dump.empty())
      sinks.push_back(&dump.emplace(sequence, options.dump, options.only,
                                    options.with_truth ? &detector : nullptr, log.complaints.damage));
    if (!options.trace.empty()) sinks.push_back(&trace.emplace(sequence, engine.streams(), options.trace));
    if (!options.report.empty())
      sinks.push_back(&page.emplace(sequence, options.report, options.validate ? &detector : nullptr));
    if (!options.json.empty() && is_first_rank) json.emplace(options.json);
  }

  // Those that need no summary.
  void close_listings(Ending ending) {
    if (submission) submission->close(!may_replace_older(ending));
    if (dump) dump->close(ending);
    if (trace) trace->close(ending);
  }

  const Adjustable adjustable;
  const Reference reference;
  Alarms alarms;
  std::vector<Sink*> sinks;
  FirstFlagged flagged;
  std::unique_ptr<Validation> validation;
  std::unique_ptr<Submission> submission;
  std::optional<Dump> dump;
  std::optional<Trace> trace;
  std::optional<TextFile> json;
  std::optional<HtmlReport> page;
  std::unique_ptr<Sink> metrics;
};

}  // namespace sluice
