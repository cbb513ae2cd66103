// A job's results as columns that grow event by event, for dumps and for Python.
#pragma once

#include <variant>

#include "host/detectors/detector.h"
#include "host/output/table_view.h"

namespace sluice {

class Tables final : public Sink {
 public:
  struct Column {
    std::string name, unit;
    std::variant<std::vector<float>, std::vector<int32_t>, std::vector<Range>, std::vector<int64_t>,
                 std::vector<uint64_t>, std::vector<std::string>>
        values;
    std::vector<int64_t> offsets{};  // only for lists: where each row's values start, and the last one's end
  };
  // Its first column is `event`, and its last are `run` and `event_number`.
  struct Table {
    std::string name;
    std::vector<Column> columns;

    [[nodiscard]] size_t rows() const {
      return std::get<std::vector<int64_t>>(columns.front().values).size();
    }
  };

  // The tables that `only` names, or all, with `flagged` whatever it says. With a detector, they get its
  // truth. Throws ConfigurationError.
  Tables(const Sequence& sequence, const std::vector<std::string>& only, const Detector* truth = nullptr,
         std::function<void(const std::string&)> on_damage = {});

  // Those that the job must keep.
  [[nodiscard]] std::vector<int> slots() const;
  void event(const EventResult& result) override;
  // Removes the rows, and keeps the memory.
  void clear();

  Table events;  // a row for each
  std::vector<Table> tables;

 private:
  struct Source {
    enum class Kind : uint8_t { collection, line, decisions, flagged, particles, vertices };
    Kind kind;
    std::optional<TableView> view{};
    size_t line = 0;
    bool is_matched = false;
  };

  void add(const std::string& name, Source source, std::vector<Column> columns = {});
  void choose(const std::vector<std::string>& only);
  void read_truth(const EventResult& result);
  // Returns the number of new rows.
  size_t fill(Table& table, const Source& source, const EventResult& result) const;

  const Sequence& sequence_;
  std::function<void(const std::string&)> on_damage_;
  std::vector<Source> sources_;  // by table
  std::vector<TruthReader> readers_;
  std::vector<bool> is_matched_;  // by slot
  EventTruth truth_;
};

}  // namespace sluice
