#include "host/monitoring/live_state.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "stream/json_file.h"

namespace sluice {
namespace {

// Its sum is that of the bins' middles, with the limits for values beyond them.
prometheus::ClientMetric::Histogram as_buckets(const Bins& bins, std::span<const uint64_t> counts) {
  prometheus::ClientMetric::Histogram buckets;
  const auto place = [&](double bin) { return bins.from + (bins.to - bins.from) * bin / bins.count; };
  for (int bin = 0; bin <= bins.count + 1; ++bin) {
    buckets.sample_count += counts[bin];
    buckets.sample_sum += static_cast<double>(counts[bin]) * std::clamp(place(bin - 0.5), bins.from, bins.to);
    buckets.bucket.push_back(
        {buckets.sample_count, bin > bins.count ? INFINITY : std::stod(fmt::format("{:.12g}", place(bin)))});
  }
  return buckets;
}

}  // namespace

LiveState::LiveState(WatchedJob job)
    : job_(std::move(job)),
      counting_(first_line + job_.engine.sequence().lines.size()),
      bins_(job_.engine.sequence().bin_count),
      latest_(counting_),
      history_(counting_) {
  history_.reserve(most_rows * counting_.size());
}

void LiveState::event(const EventResult& result) {
  counting_[run] = result.raw.run;
  ++counting_[events];
  counting_[kept] += result.decision.is_kept ? 1 : 0;
  counting_[flagged] += result.flag ? 1 : 0;
  for (size_t l = 0; first_line + l < counting_.size(); ++l)
    counting_[first_line + l] += result.decision.passed[l] ? 1 : 0;
}

void LiveState::batch(const BatchResults& results, double /*progress*/) {
  const size_t width = counting_.size();
  counting_[milliseconds] =
      std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_).count();
  const std::scoped_lock lock(mutex_);
  for (size_t bin = 0; bin < bins_.size(); ++bin) bins_[bin] += results.bins[bin];
  latest_ = counting_;
  if (counting_[milliseconds] < history_[history_.size() - width + milliseconds] + interval_ms_) return;
  if (history_.size() == most_rows * width) {
    for (size_t row = 1; row < most_rows / 2; ++row)
      std::copy_n(&history_[2 * row * width], width, &history_[row * width]);
    history_.resize(most_rows / 2 * width);
    interval_ms_ *= 2;
  }
  history_.insert(history_.end(), counting_.begin(), counting_.end());
}

std::string LiveState::json() const {
  using Json = nlohmann::ordered_json;
  std::unique_lock lock(mutex_);
  std::vector<uint64_t> rows = history_;
  rows.insert(rows.end(), latest_.begin(), latest_.end());
  const std::vector<uint64_t> bins = bins_;
  const size_t width = latest_.size();
  lock.unlock();
  // Time goes on while the input stalls.
  rows[rows.size() - width + milliseconds] =
      std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_).count();

  const Sequence& sequence = job_.engine.sequence();
  Json json{{"sequence", job_.name},
            {"input_rate_khz", job_.input_khz},
            {"lines", Json::array()},
            {"alarms", alarms_json(job_.alarms.raised())},
            {"histograms", histograms_json(sequence, job_.adjustable, bins)},
            {"reference", Json::parse(job_.reference.json)}};
  for (const Line& line : sequence.lines) json["lines"].push_back(line.name);
  for (size_t at = 0; at < rows.size(); at += width) {
    const std::span row = std::span(rows).subspan(at, width);
    json["history"].push_back({{"seconds", 1e-3 * static_cast<double>(row[milliseconds])},
                               {"run", row[run]},
                               {"events", row[events]},
                               {"kept", row[kept]},
                               {"flagged", row[flagged]},
                               {"passed", std::vector(row.begin() + first_line, row.end())}});
  }
  return json_text(json);
}

std::vector<prometheus::MetricFamily> LiveState::metrics() const {
  using prometheus::MetricType;
  std::unique_lock lock(mutex_);
  const std::vector<uint64_t> bins = bins_;
  const auto latest_run = static_cast<double>(latest_[run]);
  lock.unlock();

  prometheus::MetricFamily of_run{"sluice_run", "The run of the latest event", MetricType::Gauge, {}},
      values{"sluice_histogram", "The algorithms' histograms", MetricType::Histogram, {}},
      hits{"sluice_source_hits_total", "Hits, by their source", MetricType::Counter, {}},
      alarms{"sluice_alarm", "1 while an alarm is up, and 0 afterwards", MetricType::Gauge, {}},
      active{"sluice_alarms_active", "The alarms that are up", MetricType::Gauge, {}},
      raised{"sluice_alarms_total", "How often alarms were raised", MetricType::Counter, {}};
  const auto add = [](prometheus::MetricFamily& family, std::vector<prometheus::ClientMetric::Label> labels,
                      double value) -> auto& {
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = value;
    return metric;
  };
  add(of_run, {}, latest_run);
  const Sequence& sequence = job_.engine.sequence();
  for (const HistogramInfo& info : sequence.histograms) {
    const std::string& algorithm = sequence.stages[info.stage].name;
    const std::vector<SourceBins> numberings = numberings_in_use(info, job_.adjustable, bins);
    if (numberings.empty())
      add(values, {{"algorithm", algorithm}, {"name", info.name}}, 0).histogram =
          as_buckets(info.bins, std::span(bins).subspan(info.place.first));
    std::map<int, uint64_t> by_source;
    for (const SourceBins& one : numberings) {
      for (size_t s = 0; s < one.sources.size(); ++s) by_source[one.sources[s]] += bins[one.bins[s]];
    }
    for (const auto& [source, count] : by_source)
      add(hits, {{"algorithm", algorithm}, {"part", info.part}, {"source", std::to_string(source)}},
          static_cast<double>(count));
  }
  const std::vector<Alarm> all = job_.alarms.raised();
  for (const char* kind : AlarmBoard::kind_names) {
    double up = 0, times = 0;
    std::map<std::string, bool> by_subject;
    for (const Alarm& alarm : all) {
      if (alarm.kind != kind) continue;
      by_subject[alarm.subject] |= alarm.is_active;
      up += alarm.is_active ? 1 : 0, times += static_cast<double>(alarm.times);
    }
    for (const auto& [subject, is_up] : by_subject)
      add(alarms, {{"kind", kind}, {"subject", subject}}, is_up ? 1 : 0);
    add(active, {{"kind", kind}}, up);
    add(raised, {{"kind", kind}}, times);
  }
  return {of_run, values, hits, alarms, active, raised};
}

}  // namespace sluice
