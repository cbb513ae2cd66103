// Runs once per job, so it is not optimised.
#include "host/job/scan.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "host/io/shipped_files.h"
#include "host/io/text/numbers.h"
#include "host/report/mass_peaks.h"
#include "host/validation/line_validator.h"
#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

using ScanJson = nlohmann::ordered_json;

// One value of one parameter.
struct ScanPoint {
  size_t scan, line;  // its copy of the line follows the sequence's own, in the order of the points
  std::string parameter;
  double value;
};

void add_points(const std::string& text, size_t scan, size_t own_lines, SequenceFile& file,
                std::vector<ScanPoint>& points) {
  const std::string place = "--vary " + text;
  const size_t sign = text.rfind('='), dot = text.rfind('.', sign);
  std::vector<double> range;
  for (const auto part : std::views::split(std::string_view(text).substr(sign + 1), ':'))
    range.push_back(parse_field<double>(without_blanks({part.begin(), part.end()})).value_or(NAN));
  if (sign == std::string::npos || dot == std::string::npos || range.size() != 3 ||
      !std::isfinite(range[0] + range[1]))
    refuse(place, "write it as LINE.PARAMETER=FROM:TO:STEPS");
  const size_t room = max_stages - file.algorithms.size() - file.lines.size();
  if (!(range[2] >= 1 && range[2] <= static_cast<double>(room)) || range[2] != std::floor(range[2]))
    refuse(place,
           fmt::format("STEPS counts the values, from 1 to the {} that this sequence has room for", room));

  const std::string name = text.substr(0, dot), parameter = text.substr(dot + 1, sign - dot - 1);
  const std::vector<std::string> names = names_of(std::span(file.lines).first(own_lines));
  const size_t line = std::ranges::find(names, name) - names.begin();
  if (std::ranges::count(file.algorithms, name, &AlgorithmEntry::name) > 0)
    refuse(place, name + " is an algorithm, which runs only once; move the cut into a line");
  if (line == own_lines) refuse(place, unknown("line", name, names));
  for (int step = 0; step < range[2]; ++step) {
    // Rounded, so that the value in the table is the one that was tried.
    const double exact = std::lerp(range[0], range[1], step / std::max(range[2] - 1, 1.));
    const double value =
        std::stod(fmt::format("{:.9g}", std::abs(exact) < 1e-12 * std::abs(range[0]) ? 0 : exact));
    AlgorithmEntry copy = file.lines[line];
    copy.name = fmt::format("{} with {} = {}", name, parameter, value);
    (parameter == "prescale" ? copy.prescale : copy.parameters[parameter]) = {value, place};
    file.lines.push_back(copy);
    points.push_back({scan, line, parameter, value});
  }
}

void refuse_lines_with_readers(const Sequence& sequence, const std::vector<ScanPoint>& points,
                               size_t own_lines) {
  for (const ScanPoint& point : points) {
    const Line& varied = sequence.lines[point.line];
    for (const Line& line : std::span(sequence.lines).first(own_lines)) {
      if (std::ranges::count(sequence.stages[line.stage].inputs, varied.candidates, &Stage::InputPort::slot) >
          0)
        refuse("--vary", fmt::format("{} reads the candidates of {}; vary a cut of the former", line.name,
                                     varied.name));
    }
  }
}

struct ScanCounts {
  struct Point {
    uint64_t line = 0, own = 0, all = 0;  // passed by the line, by it on the signal itself, and by any line
  };
  uint64_t events = 0, counted = 0;
  std::vector<Point> points{};
};

class ScanSink final : public Sink {
 public:
  static constexpr const char* no_mark = "unmarked";

  ScanSink(const Job& job, const std::vector<ScanPoint>& points, size_t own_lines, bool is_signal)
      : peaks(job.engine().sequence(), job.engine().sequence().stages.size() - points.size()),
        lines(job.engine().sequence(), own_lines),
        job_(job),
        sequence_(job.engine().sequence()),
        points_(points),
        own_lines_(own_lines),
        is_signal_(is_signal) {}

  void event(const EventResult& result) override {
    if (result.raw.damage != Damage::none) return;
    const int first_copy = sequence_.lines[own_lines_].stage;
    if (result.flag && result.flag.stage() >= first_copy) too_loose.insert(result.flag.stage() - first_copy);
    const std::optional<SignalMark> mark = read_signal_mark(result.raw.banks);
    if (mark && !is_signal_) return;
    Decision own = result.decision;
    own.passed &= ~(~LineBits() << own_lines_);
    own.is_kept = result.flag || own.passed.any();
    lines.add(mark, own);
    SignalCandidates signal(job_.detector(), sequence_, result);
    peaks.add(result, is_signal_ ? &signal : nullptr);

    ScanCounts& counts = by_decay[mark ? mark->decay : no_mark];
    counts.points.resize(points_.size());
    ++counts.events;
    if (mark && !lines.counts(*mark)) return;
    ++counts.counted;
    for (size_t p = 0; p < points_.size(); ++p) {
      // Under the line's own name, so that the prescale picks the events that it would in a run.
      Line copy = sequence_.lines[own_lines_ + p];
      copy.name = sequence_.lines[points_[p].line].name;
      const bool passes =
          own.fired[own_lines_ + p] && passes_prescale(copy, copy.prescale, result.raw.run, result.number());
      counts.points[p].line += passes ? 1 : 0;
      counts.points[p].own += passes && is_signal_ && signal.fires(copy) ? 1 : 0;
      counts.points[p].all +=
          passes || result.flag || LineBits(own.passed).reset(points_[p].line).any() ? 1 : 0;
    }
  }

  // Events without a mark count only in a sample that has no other.
  ScanCounts total() {
    if (by_decay.size() > 1 && by_decay.contains(no_mark))
      left_out = by_decay.extract(no_mark).mapped().events;
    ScanCounts sum{.points = std::vector<ScanCounts::Point>(points_.size())};
    for (const auto& [decay, counts] : by_decay) {
      sum.events += counts.events, sum.counted += counts.counted;
      for (size_t p = 0; p < points_.size(); ++p) {
        for (const auto count : {&ScanCounts::Point::line, &ScanCounts::Point::own, &ScanCounts::Point::all})
          sum.points[p].*count += counts.points[p].*count;
      }
    }
    return sum;
  }

  std::set<size_t> too_loose;  // the points whose line has flagged an event
  std::map<std::string, ScanCounts> by_decay;
  uint64_t left_out = 0;
  MassPeaks peaks;
  LineValidator lines;

 private:
  const Job& job_;
  const Sequence& sequence_;
  const std::vector<ScanPoint>& points_;
  size_t own_lines_;
  bool is_signal_;
};

ScanJson efficiencies_at(const ScanCounts& counts, size_t point) {
  const auto share = [&](uint64_t passed) -> ScanJson {
    return {{"passed", passed},
            {"efficiency", as_json(ratio(passed, counts.counted))},
            {"error", as_json(share_error(passed, counts.counted))}};
  };
  const auto [line, own, all] = counts.points[point];
  return {{"line", share(line)}, {"on_signal", share(own)}, {"all_lines", share(all)}};
}

// Most signal of its own, then most signal, then least rate.
ScanJson best_value(const ScanJson& points, double most_khz) {
  const auto merit = [](const ScanJson& point) {
    return std::tuple(point["efficiency"]["on_signal"]["passed"].get<int64_t>(),
                      point["efficiency"]["line"]["passed"].get<int64_t>(),
                      -point["rate"]["line"]["count"].get<int64_t>());
  };
  const ScanJson* best = nullptr;
  for (const ScanJson& point : points) {
    if (point["rate"]["line"]["rate_khz"] <= most_khz && (best == nullptr || merit(point) > merit(*best)))
      best = &point;
  }
  return best != nullptr && (*best)["efficiency"]["line"]["passed"] > 0 ? (*best)["value"] : ScanJson();
}

// Nothing if some points have flagged events, which the others then have not seen. It takes those points out.
std::optional<ScanJson> try_scan(const ScanOptions& options, JobContext context, SequenceFile& file,
                                 std::vector<ScanPoint>& points) {
  const size_t own_lines = file.lines.size() - points.size();
  context.sequence = &file;
  context.keeps_collections = context.keeps_whole_events = true;
  JobOptions of_signal = options.job, of_background = options.job;
  of_signal.inputs = options.signal;
  of_background.inputs = options.background;
  Job signal_job(of_signal, context), background_job(of_background, context);
  refuse_lines_with_readers(signal_job.engine().sequence(), points, own_lines);
  ScanSink signal(signal_job, points, own_lines, true), background(background_job, points, own_lines, false);
  const RunSummary first = signal_job.run({&signal}).summary,
                   second = background_job.run({&background}).summary;
  const bool is_interrupted = first.interrupted || second.interrupted;
  signal.too_loose.merge(background.too_loose);
  for (const size_t p : std::views::reverse(signal.too_loose)) {
    const auto line = file.lines.begin() + static_cast<ptrdiff_t>(own_lines + p);
    const std::string cause = line->name + " is past the line's limit on combinations or candidates";
    if (std::ranges::count(points, points[p].scan, &ScanPoint::scan) == 1)
      refuse("--vary", cause + ", and no other value is left");
    if (context.tell) context.tell({Message::Kind::warning, cause + ", so the scan starts again without it"});
    file.lines.erase(line);
    points.erase(points.begin() + static_cast<ptrdiff_t>(p));
  }
  if (!signal.too_loose.empty()) return std::nullopt;
  const ScanCounts signals = signal.total(), others = background.total();
  if (others.events == 0 && !is_interrupted)
    refuse("--background", "it has no sound event without embedded signal");
  if (signals.events == 0 && !is_interrupted) refuse("--signal", "it has no sound event");

  ScanJson json{{"sequence", std::filesystem::path(file.origin).stem().string()},
                {"interrupted", is_interrupted},
                {"input_faults", first.input_faults + second.input_faults},
                {"flagged", first.flagged + second.flagged},
                {"input_rate_khz", options.job.input_khz},
                {"most_khz", as_json(options.most_khz)},
                {"background", {{"events", others.events}, {"mass_peaks", background.peaks.summary()}}},
                {"signal",
                 {{"events", signals.events},
                  {"reconstructible", signals.counted},
                  {"left_out", signal.left_out},
                  {"mass_peaks", signal.peaks.summary()},
                  {"lines", signal.lines.summary()}}}};
  if (is_interrupted) return json;
  for (const auto& [decay, counts] : signal.by_decay)
    json["signal"]["decays"][decay] = {{"events", counts.events}, {"reconstructible", counts.counted}};
  const auto rate = [&](uint64_t count) -> ScanJson {
    return {{"count", count},
            {"rate_khz", options.job.input_khz * *ratio(count, others.events)},
            {"error_khz", options.job.input_khz * *share_error(count, others.events)}};
  };
  for (size_t p = 0; p < points.size(); ++p) {
    ScanJson& scan = json["scans"][points[p].scan];
    scan["line"] = file.lines[points[p].line].name;
    scan["parameter"] = points[p].parameter;
    ScanJson point{
        {"value", points[p].value},
        {"rate", {{"line", rate(others.points[p].line)}, {"all_lines", rate(others.points[p].all)}}},
        {"efficiency", efficiencies_at(signals, p)}};
    for (const auto& [decay, counts] : signal.by_decay) point["decays"][decay] = efficiencies_at(counts, p);
    scan["points"].push_back(point);
  }
  for (ScanJson& scan : json["scans"])
    scan["best"] = options.most_khz ? best_value(scan["points"], *options.most_khz) : ScanJson();
  return json;
}

}  // namespace

ScanJson scan_lines(const ScanOptions& options, const JobContext& context) {
  SequenceFile file = load_sequence(options.job.setup.sequence, options.job.setup.assignments);
  const size_t own_lines = file.lines.size();
  std::vector<ScanPoint> points;
  for (size_t scan = 0; scan < options.varied.size(); ++scan)
    add_points(options.varied[scan], scan, own_lines, file, points);
  if (points.empty()) refuse("--vary", "a scan needs a parameter to vary");
  for (;;) {
    if (std::optional<ScanJson> json = try_scan(options, context, file, points)) return std::move(*json);
  }
}

}  // namespace sluice
