#include "test/support/trial.h"

#include <cfloat>

#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "host/detectors/lhcb/lhcb.h"
#include "host/job/job.h"

namespace sluice::test {
namespace {

BackendChoice choice_of(const std::string& name) {
  if (name.starts_with("simt") && name != "simt")
    return {.name = "simt", .device = std::stoi(name.substr(4)), .plugins = {"test_algorithms"}};
  return {.name = name, .plugins = {"test_algorithms"}};
}

class Recorder final : public Sink {
 public:
  explicit Recorder(const Sequence& sequence) : sequence_(sequence) {}

  void event(const EventResult& result) override {
    EXPECT_EQ(result.position, outcomes.size());
    Outcome& outcome =
        outcomes.emplace_back(Outcome{result.flag.cause, sequence_.explain(result.flag), result.hash, {}});
    for (int s = 0; s < std::ssize(sequence_.slots); ++s) {
      if (!sequence_.slots[s].physics) continue;
      const Layout& layout = *sequence_.slots[s].layout;
      Outcome::Table& table = outcome.tables.emplace_back(Outcome::Table{layout.name, result.size(s), {}});
      ColumnCursor from = result.columns(s);
      for (int c = 0; c < layout.column_count && table.size > 0; ++c) {
        const size_t bytes = width(layout.columns[c].type);
        const std::byte* first = from.column + from.first_row * bytes;
        table.columns.insert(table.columns.end(), first, first + table.size * bytes);
        from.column += from.capacity * bytes;
        table.kinds.emplace_back(layout.columns[c].name, layout.columns[c].type);
      }
    }
  }

  std::vector<Outcome> outcomes;

 private:
  const Sequence& sequence_;
};

// LHCb with any geometry, or another detector. Events that are made hit by hit have few banks, so none is
// missed.
class TrialDetector final : public Detector {
 public:
  explicit TrialDetector(const Trial& trial) : trial_(trial) {}

  [[nodiscard]] Conditions conditions() const override {
    Conditions conditions =
        trial_.sequence.detector == "lhcb" ? lhcb_constants(*trial_.geometry) : real()->conditions();
    conditions.cabling = {.error_types = {}};
    return conditions;
  }
  [[nodiscard]] std::unique_ptr<Validation> validation(const Sequence& sequence,
                                                       const Complaints& complaints) const override {
    return real()->validation(sequence, complaints);
  }

 private:
  [[nodiscard]] std::unique_ptr<Detector> real() const {
    return make_detector(trial_.sequence.detector, trial_.geometry_folder, "test");
  }

  const Trial& trial_;
};

// Calls use(job).
template <class Use>
auto with_job(const Trial& trial, const Events& events, bool validates, Use use) {
  JobOptions options;
  options.setup.backend = choice_of(trial.backend);
  options.setup.engine = trial.engine;
  options.events = std::min<uint64_t>(events.size(), trial.options.max_events);
  options.repeat = trial.options.repeat;
  options.validate = validates;
  TrialDetector detector(trial);
  MemorySource source(events);
  Job job(options, {.keeps_collections = true,
                    .sequence = &trial.sequence,
                    .detector = &detector,
                    .events = &source,
                    .arena_fill = trial.options.arena_fill});
  return use(job);
}

}  // namespace

Backend open_backend(const std::string& name) { return Backend(choice_of(name)); }

SequenceFile sequence_of(const std::vector<std::string>& types) {
  SequenceFile file{"test", "lhcb", {}};
  for (const std::string& type : types) file.algorithms.push_back({type, type, "test"});
  return file;
}

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const ConfigurationError& error) {
    return error.what();
  }
  return "nothing was refused";
}

size_t Outcome::find(const Layout& layout) const {
  return std::ranges::find(tables, layout.name, &Table::type) - tables.begin();
}

ColumnCursor Outcome::cursor(const Table& table) {
  return {const_cast<std::byte*>(table.columns.data()), static_cast<size_t>(table.size), 0};
}

std::vector<Ids> Outcome::hit_lists(const Layout& layout, std::span<const Range> ranges) const {
  // An algorithm declares the hits right after their tracks.
  const Table& table = tables.at(find(layout) + 1);
  const TrackHits::View hits(cursor(table), table.size);
  std::vector<Ids> lists;
  for (const Range range : ranges) {
    if (range.begin < 0 || range.size() < 0 || range.end > hits.size)
      throw std::out_of_range("a track's hits");
    std::ranges::sort(lists.emplace_back(hits.id + range.begin, hits.id + range.end));
  }
  return lists;
}

std::vector<Ids> Outcome::velo_tracks() const { return hit_lists<VeloTracks>(); }
std::vector<Ids> Outcome::ut_tracks() const { return hit_lists<UtTracks>(); }

std::map<std::string, std::vector<float>> Outcome::Table::reals() const {
  std::map<std::string, std::vector<float>> all;
  const std::byte* column = columns.data();
  for (const auto& [name, kind] : kinds) {
    const auto* values = reinterpret_cast<const float*>(column);
    if (kind == ColumnType::real) all[name].assign(values, values + size);
    column += size * width(kind);
  }
  return all;
}

void expect_finite(const Outcome& outcome) {
  for (const Outcome::Table& table : outcome.tables) {
    if (table.type == "its_clusters")
      continue;  // their errors pass as they came, and a bad one fails its fit
    for (const auto& [name, values] : table.reals()) {
      if (name == "delta") continue;  // CLUE's is infinite where no point is higher
      const float least = name.ends_with("chi2") ? 0 : -FLT_MAX;
      for (const float value : values) {
        if (!(value >= least && value <= FLT_MAX)) FAIL() << table.type << '.' << name << " is " << value;
      }
    }
  }
}

void PrintTo(const Outcome& outcome, std::ostream* out) {
  *out << outcome.reason << ", hash " << outcome.hash;
  for (const Outcome::Table& table : outcome.tables) *out << ", " << table.size << ' ' << table.type;
}

Result Trial::run(const Events& events) const {
  return with_job(*this, events, false, [&](Job& job) {
    Recorder recorder(job.engine().sequence());
    const RunSummary summary = job.run({&recorder}).summary;
    EXPECT_EQ(recorder.outcomes.size(), std::min<uint64_t>(events.size(), options.max_events));
    EXPECT_EQ(summary.read, recorder.outcomes.size() * std::max<uint64_t>(options.repeat, 1));
    EXPECT_EQ(summary.read, summary.accepted + summary.rejected + summary.flagged);
    return Result{summary, std::move(recorder.outcomes)};
  });
}

nlohmann::ordered_json Trial::validate(const Events& events) const {
  const JobResult result = with_job(*this, events, true, [](Job& job) { return job.run(); });
  EXPECT_EQ(result.summary.flagged, 0);
  EXPECT_EQ(result.summary.input_faults, 0) << result.messages.at(0).text;
  return nlohmann::ordered_json::parse(result.json).at("validation");
}

void OnBackend::SetUp() {
  if (job.backend == "cpu" || job.backend.starts_with("simt")) return;
  if (std::ranges::count(built_targets(), job.backend) == 0)
    GTEST_SKIP() << "this build has no " << job.backend << " back end";
  try {
    const Backend probe({.name = job.backend, .plugins = {"test_algorithms"}});
  } catch (const ConfigurationError& error) {
    // The module must load even where there is no card for it.
    const bool lacks_card =
        std::string_view(error.what()).find("could not find a GPU") != std::string_view::npos &&
        !std::filesystem::exists(job.backend == "hip" ? "/dev/kfd" : "/dev/nvidia0");
    if (lacks_card) GTEST_SKIP() << error.what();
    FAIL() << error.what();
  }
}

}  // namespace sluice::test
