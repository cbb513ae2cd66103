// All that a job is asked to write or serve, but for the kept events.
#pragma once

#include "host/job/job_log.h"
#include "host/output/dump.h"
#include "host/output/trace.h"
#include "host/report/html_report.h"
#include "host/report/metrics.h"

namespace sluice {

// Opened before the run, so that a wrong name is refused at once.
struct JobOutputs {
  JobOutputs(const JobOptions& options, const Detector& detector, const Engine& engine, JobLog& log,
             bool is_first_rank) {
    const Sequence& sequence = engine.sequence();
    if (options.validate) validation = detector.validation(sequence, log.complaints);
    if (options.metrics) metrics = serve_metrics(*options.metrics, sequence, engine.plan(), log.loss);
    if (!options.submission.empty())
      submission = detector.submission(sequence, options.submission, log.complaints);
    sinks = {&flagged, metrics.get(), validation.get(), submission.get()};
    std::erase(sinks, nullptr);
    if (!options.dump.empty()) sinks.push_back(&dump.emplace(sequence, options.dump));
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
