#include "host/monitoring/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>

#include "host/monitoring/web_server.h"
#include "host/report/html_page.h"

namespace sluice {
namespace {

class MetricsSink final : public Sink {
 public:
  MetricsSink(const std::string& place, const WatchedJob& job)
      : sequence_(job.engine.sequence()), loss_(job.loss), live_(job) {
    auto& events = counters("sluice_events_total", "Events, by what became of them");
    accepted_ = &events.Add({{"outcome", "accepted"}});
    rejected_ = &events.Add({{"outcome", "rejected"}});
    flagged_ = &events.Add({{"outcome", "flagged"}});
    auto& fired = counters("sluice_line_fired_total", "Events in which a line fired");
    auto& passed =
        counters("sluice_line_passed_total", "Events in which a line fired and passed its prescale");
    for (const Line& line : sequence_.lines) {
      fired_.push_back(&fired.Add({{"line", line.name}}));
      passed_.push_back(&passed.Add({{"line", line.name}}));
    }
    gauge("sluice_arena_bytes", "The size of a stream's arena")
        .Set(static_cast<double>(job.engine.plan().arena_bytes));
    const std::string page = HtmlPage::live("report/live.html");
    server_.emplace(
        place,
        std::map<std::string, WebServer::Answer>{
            {"/",
             {"text/html; charset=utf-8", [this, page] { return HtmlPage::with_data(page, live_.json()); }}},
            {"/live.json", {"application/json", [this] { return live_.json(); }}},
            {"/metrics", {"text/plain; version=0.0.4; charset=utf-8", [this] { return text(); }}}});
  }

  void event(const EventResult& result) override {
    live_.event(result);
    const Decision& decision = result.decision;
    (result.flag ? flagged_ : (decision.is_kept ? accepted_ : rejected_))->Increment();
    if (result.flag) counter_of(result.flag).Increment();
    for (size_t line = 0; line < fired_.size(); ++line) {
      if (decision.fired[line]) fired_[line]->Increment();
      if (decision.passed[line]) passed_[line]->Increment();
    }
  }

  void batch(const BatchResults& results, double progress) override {
    live_.batch(results, progress);
    faults_.Increment(static_cast<double>(loss_.faults) - faults_.Value());
    skipped_.Increment(static_cast<double>(loss_.skipped_bytes) - skipped_.Value());
    queued_.Set(results.queued);
    arena_peak_.Set(std::max(arena_peak_.Value(), static_cast<double>(results.bytes_in_use)));
    latency_.Observe(std::chrono::duration<double>(Clock::now() - results.opened).count());
  }

 private:
  [[nodiscard]] std::string text() const {
    std::vector<prometheus::MetricFamily> families = registry_->Collect();
    std::ranges::move(live_.metrics(), std::back_inserter(families));
    return prometheus::TextSerializer().Serialize(families);
  }

  prometheus::Family<prometheus::Counter>& counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry_);
  }
  prometheus::Gauge& gauge(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(*registry_).Add({});
  }

  prometheus::Counter& counter_of(Flag flag) {
    const bool names_bank =
        flag.bank_type != 0 && flag.cause != Cause::too_many_bytes && flag.detail != Flag::every_source;
    flag.detail = names_bank ? flag.source() : 0;
    // Corrupt data can name any source, and each would be a series for ever.
    constexpr size_t most_series = 256;
    constexpr uint32_t other = UINT32_MAX;
    if (names_bank && by_flag_.size() >= most_series && !by_flag_.contains(flag.word())) flag.detail = other;
    prometheus::Counter*& counter = by_flag_[flag.word()];
    if (counter == nullptr) {
      const std::string source = flag.detail == other ? "other" : std::to_string(flag.detail);
      counter = &flags_.Add({{"cause", name_of(flag.cause)},
                             {"algorithm", flag.launch == 0 ? "" : sequence_.stages[flag.stage()].name},
                             {"bank_type", flag.bank_type == 0 ? "" : std::to_string(flag.bank_type)},
                             {"source", names_bank ? source : ""}});
    }
    return *counter;
  }

  const Sequence& sequence_;
  const InputLoss& loss_;
  std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  prometheus::Counter *accepted_, *rejected_, *flagged_;
  std::vector<prometheus::Counter*> fired_, passed_;
  prometheus::Family<prometheus::Counter>& flags_ =
      counters("sluice_flagged_events_total", "Flagged events, by cause and source");
  std::map<uint64_t, prometheus::Counter*> by_flag_;
  prometheus::Counter& faults_ = counters("sluice_input_faults_total", "Faults found in the input").Add({});
  prometheus::Counter& skipped_ =
      counters("sluice_skipped_bytes_total", "Bytes of the input that held no readable record").Add({});
  prometheus::Gauge& queued_ = gauge("sluice_queued_batches", "Batches that wait for a stream");
  prometheus::Gauge& arena_peak_ =
      gauge("sluice_arena_peak_bytes", "The most that a batch has used of its arena");
  prometheus::Histogram& latency_ =
      prometheus::BuildHistogram()
          .Name("sluice_batch_latency_seconds")
          .Help("From a batch's first event until its results are handed on")
          .Register(*registry_)
          .Add({}, std::vector{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0});
  LiveState live_;
  std::optional<WebServer> server_;
};

}  // namespace

std::unique_ptr<Sink> serve_metrics(const std::string& place, const WatchedJob& job) {
  return std::make_unique<MetricsSink>(place, job);
}

}  // namespace sluice
