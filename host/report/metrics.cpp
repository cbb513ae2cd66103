#include "host/report/metrics.h"

#include <fmt/format.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <charconv>
#include <cstdlib>
#include <map>

#include "stream/error.h"

namespace sluice {
namespace {

std::optional<uint16_t> port_number(std::string_view text) {
  uint16_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

int rank_on_node() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const char* rank = std::getenv(name)) return port_number(rank).value_or(0);
  }
  return 0;
}

prometheus::Exposer listen_at(const std::string& place) {
  const size_t colon = place.rfind(':');
  const bool has_address = colon != std::string::npos;
  const std::string address = has_address ? place.substr(0, colon) : "127.0.0.1";
  const int first = port_number(has_address ? place.substr(colon + 1) : place).value_or(0);
  // The server would read a comma as a list of places.
  if (first == 0 || address.empty() || address.find(',') != std::string::npos)
    throw ConfigurationError(
        fmt::format("--metrics: '{}' is not PORT or ADDRESS:PORT, with a port from 1 to 65535", place));
  const std::string own = fmt::format("{}:{}", address, first + rank_on_node());
  try {
    return prometheus::Exposer(own);
  } catch (const std::runtime_error&) {
    throw ConfigurationError(
        fmt::format("--metrics: cannot listen on {}: the port is in use or not allowed, or the address is "
                    "not this machine's",
                    own));
  }
}

class MetricsSink final : public Sink {
 public:
  MetricsSink(const std::string& place, const Sequence& sequence, const MemoryPlan& plan,
              const InputLoss& loss)
      : sequence_(sequence), loss_(loss), server_(listen_at(place)) {
    auto& events = counters("sluice_events_total", "Events, by what became of them");
    accepted_ = &events.Add({{"outcome", "accepted"}});
    rejected_ = &events.Add({{"outcome", "rejected"}});
    flagged_ = &events.Add({{"outcome", "flagged"}});
    auto& fired = counters("sluice_line_fired_total", "Events in which a line fired");
    auto& passed =
        counters("sluice_line_passed_total", "Events in which a line fired and passed its prescale");
    for (const Line& line : sequence.lines) {
      fired_.push_back(&fired.Add({{"line", line.name}}));
      passed_.push_back(&passed.Add({{"line", line.name}}));
    }
    gauge("sluice_arena_bytes", "The size of a stream's arena").Set(static_cast<double>(plan.arena_bytes));
    server_.RegisterCollectable(registry_);
  }

  void event(const EventResult& result) override {
    const Decision& decision = result.decision;
    (result.flag ? flagged_ : (decision.is_kept ? accepted_ : rejected_))->Increment();
    if (result.flag) counter_of(result.flag).Increment();
    for (size_t line = 0; line < fired_.size(); ++line) {
      if (decision.fired[line]) fired_[line]->Increment();
      if (decision.passed[line]) passed_[line]->Increment();
    }
  }

  void batch(const BatchResults& results, double /*progress*/) override {
    faults_.Increment(static_cast<double>(loss_.faults) - faults_.Value());
    skipped_.Increment(static_cast<double>(loss_.skipped_bytes) - skipped_.Value());
    queued_.Set(results.queued);
    arena_peak_.Set(std::max(arena_peak_.Value(), static_cast<double>(results.bytes_in_use)));
    latency_.Observe(std::chrono::duration<double>(Clock::now() - results.opened).count());
  }

 private:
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
  prometheus::Exposer server_;
};

}  // namespace

std::unique_ptr<Sink> serve_metrics(const std::string& place, const Sequence& sequence,
                                    const MemoryPlan& plan, const InputLoss& loss) {
  return std::make_unique<MetricsSink>(place, sequence, plan, loss);
}

}  // namespace sluice
