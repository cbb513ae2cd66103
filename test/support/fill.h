// Jobs with conditions, and what they make of each event.
#pragma once

#include <fstream>

#include "host/commands/commands.h"
#include "host/io/scratch_folder.h"
#include "host/output/table_view.h"
#include "test/support/trial.h"

namespace sluice::test {

struct Fill {
  using Row = std::map<std::string, double>;

  struct Seen : Sink {
    void event(const EventResult& one) override {
      hashes.push_back(one.hash);
      for (const TableView& table : views) {
        std::vector<Row>& all = rows[table.algorithm];
        const size_t first = all.size();
        sizes[table.algorithm].push_back(table.rows(one));
        all.resize(first + table.rows(one));
        for (const TableView::Column& column : table.columns) {
          table.visit(one, column, [&](auto values) {
            if constexpr (std::is_arithmetic_v<typename decltype(values)::value_type>) {
              for (size_t i = 0; i < values.size(); ++i) all[first + i][column.name] = values[i];
            }
          });
        }
      }
    }

    std::vector<TableView> views;
    std::vector<uint64_t> hashes;
    std::map<std::string, std::vector<Row>> rows;  // of all events, by algorithm
    std::map<std::string, std::vector<int>> sizes;
    JobResult result;
    nlohmann::json summary;
  };

  [[nodiscard]] std::filesystem::path file(const std::string& name, const std::string& text) const {
    std::ofstream(folder / name) << text;
    return folder / name;
  }
  // `entries` is what stands in the list of runs.
  [[nodiscard]] std::filesystem::path conditions(const std::string& entries,
                                                 const std::string& name = "conditions.json") const {
    return file(name, R"({"version": 1, "runs": [)" + entries + "]}");
  }
  [[nodiscard]] JobOptions job(const std::string& sequence, const std::string& entries = "") const {
    JobOptions options;
    options.setup = {
        .sequence = sequence.starts_with('{') ? file("sequence.json", sequence).string() : sequence,
        .assignments = {},
        .backend = {.name = backend},
        .engine = {.streams = 1, .batch_events = 4}};
    if (!entries.empty()) options.conditions = conditions(entries);
    return options;
  }

  // It keeps the rows of the outputs that are named, as ALGORITHM.OUTPUT.
  static Seen run(const JobOptions& options, const std::vector<std::string>& outputs = {}) {
    Job job(options, {.keeps_collections = !outputs.empty()});
    const Sequence& sequence = job.engine().sequence();
    Seen seen;
    for (int slot = 0; slot < std::ssize(sequence.slots); ++slot) {
      if (std::ranges::count(outputs, sequence.label(slot)) > 0) seen.views.emplace_back(sequence, slot);
    }
    EXPECT_EQ(seen.views.size(), outputs.size());
    seen.result = job.run({&seen});
    seen.summary = nlohmann::json::parse(seen.result.json);
    seen.views.clear();
    return seen;
  }

  // Under the conditions of these entries, if there are any.
  [[nodiscard]] std::filesystem::path simulate(const std::string& detector, const std::string& entries,
                                               const SimulationOptions& options,
                                               const std::string& name = "events.mdf") const {
    EXPECT_EQ(sluice::simulate({detector,
                                options.events,
                                {},
                                folder / name,
                                options,
                                entries.empty() ? "" : conditions(entries, "simulated.json")}),
              0);
    return folder / name;
  }

  ScratchFolder folder;
  std::string backend = "cpu";
};

inline nlohmann::json histogram_of(const nlohmann::json& summary, const std::string& algorithm,
                                   const std::string& name) {
  for (const nlohmann::json& one : summary.at("histograms")) {
    if (one["algorithm"] == algorithm && one["name"] == name) return one;
  }
  ADD_FAILURE() << "no histogram " << algorithm << '.' << name;
  return {};
}

}  // namespace sluice::test
