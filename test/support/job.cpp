#include "test/support/job.h"

#include <cfloat>

#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "host/detectors/lhcb.h"

namespace sluice::test {
namespace {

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

Conditions conditions_of(const Job& job) {
  if (job.sequence.detector == "lhcb") return lhcb_conditions(*job.geometry);
  Conditions conditions = make_detector(job.sequence.detector, job.geometry_folder, "test")->conditions();
  conditions.cabling = {};  // events that are made hit by hit have few banks
  return conditions;
}

}  // namespace

Backend open_backend(const std::string& name) {
  return Backend({.name = name, .plugins = {"test_algorithms"}});
}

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

Result Job::run(const Events& events) const {
  const Backend opened = open_backend(backend);
  EngineOptions sized = engine;
  sized.job.events = events.size() * std::max<uint64_t>(options.repeat, 1);
  const Engine running(opened, sequence, sized);
  MemorySource source(events);
  Recorder recorder(running.sequence());
  const RunSummary summary = running.run(source, conditions_of(*this), options, {&recorder});
  EXPECT_EQ(recorder.outcomes.size(), std::min<uint64_t>(events.size(), options.max_events));
  EXPECT_EQ(summary.read, recorder.outcomes.size() * std::max<uint64_t>(options.repeat, 1));
  EXPECT_EQ(summary.read, summary.accepted + summary.rejected + summary.flagged);
  return {summary, std::move(recorder.outcomes)};
}

nlohmann::ordered_json Job::validate(const Events& events) const {
  const Backend opened = open_backend(backend);
  const Engine running(opened, sequence, engine);
  MemorySource source(events);
  const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
  const auto detector = make_detector(sequence.detector, geometry_folder, "test");
  const auto validation = detector->validation(running.sequence(), {complain, complain});
  const RunSummary summary =
      running.run(source, conditions_of(*this), {.keep_collections = true, .keep_whole_events = true},
                  {validation.get()});
  EXPECT_EQ(summary.flagged, 0);
  return validation->summary();
}

void OnBackend::SetUp() {
  if (job.backend == "cpu" || job.backend == "simt") return;
  if (std::string_view(SLUICE_BUILT_TARGETS).find(job.backend) == std::string_view::npos)
    GTEST_SKIP() << "this build has no " << job.backend << " back end";
  try {
    const Backend probe({.name = job.backend, .plugins = {"test_algorithms"}});
  } catch (const ConfigurationError& error) {
    // The module must load even where there is no card for it.
    const bool lacks_card =
        std::string_view(error.what()).find("could not find a GPU") != std::string_view::npos &&
        !std::filesystem::exists("/dev/nvidia0");
    if (lacks_card) GTEST_SKIP() << error.what();
    FAIL() << error.what();
  }
}

}  // namespace sluice::test
