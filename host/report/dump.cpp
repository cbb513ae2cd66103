#include "host/report/dump.h"

#include <map>
#include <set>

namespace sluice {
namespace {

std::filesystem::path made(const std::filesystem::path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (error)
    throw ConfigurationError(
        fmt::format("{}: cannot create the folder: {}", folder.string(), error.message()));
  return folder;
}

std::vector<int> lists_of(const Sequence& sequence, const Slot& slot) {
  std::vector<int> lists;
  for (int c = 0; c < slot.layout->column_count; ++c) {
    const ColumnInfo& column = slot.layout->columns[c];
    const int list = column.type == ColumnType::range ? sequence.find_output(slot.producer, column.name) : -1;
    lists.push_back(list >= 0 && sequence.slots[list].physics ? list : -1);
  }
  return lists;
}

// Appends one value and moves the cursor to the next column.
void append(fmt::memory_buffer& line, ColumnType type, ColumnCursor& cursor, int row) {
  if (type == ColumnType::real) {
    fmt::format_to(fmt::appender(line), "{}", cursor.next<float>()[row]);
  } else if (type == ColumnType::integer) {
    fmt::format_to(fmt::appender(line), "{}", cursor.next<int32_t>()[row]);
  } else {
    const Range range = cursor.next<Range>()[row];
    fmt::format_to(fmt::appender(line), "{}:{}", range.begin, range.end);
  }
}

constexpr const char* flagged_file = "flagged.csv";

// By slot.
std::map<int, std::string> table_files(const Sequence& sequence) {
  std::set<int> listed;  // these appear inside another table
  for (const Slot& slot : sequence.slots) {
    if (!slot.physics) continue;
    for (const int list : lists_of(sequence, slot)) listed.insert(list);
  }
  std::set<std::string> names{"flagged"};
  std::map<int, std::string> files;
  // A collection called "table:kind" has the first claim to table.csv.
  for (const bool with_kind : {true, false}) {
    for (int s = 0; s < static_cast<int>(sequence.slots.size()); ++s) {
      const Slot& slot = sequence.slots[s];
      if (!slot.physics || listed.contains(s) || sequence.is_of_a_line(s)) continue;
      const std::string label = slot.layout->name;
      const std::string table = label.substr(0, label.find(':'));
      if ((table != label) == with_kind)
        files[s] = (names.insert(table).second ? table : sequence.label(s)) + ".csv";
    }
  }
  return files;
}

}  // namespace

std::vector<std::filesystem::path> Dump::files(const Sequence& sequence,
                                               const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths{folder / flagged_file};
  for (const auto& [slot, name] : table_files(sequence)) paths.push_back(folder / name);
  return paths;
}

Dump::Dump(const Sequence& sequence, const std::filesystem::path& folder)
    : sequence_(sequence), flagged_(made(folder) / flagged_file) {
  flagged_.write("event,cause,reason\n");
  for (const auto& [s, name] : table_files(sequence)) {
    const Slot& slot = sequence.slots[s];
    TextFile& file = tables_.emplace_back(s, lists_of(sequence, slot), folder / name).file;
    file.write("event");
    for (int c = 0; c < slot.layout->column_count; ++c) file.print(",{}", slot.layout->columns[c].name);
    file.write("\n");
  }
}

void Dump::write_row(const Table& table, const EventResult& result, int row) {
  const Layout& layout = *sequence_.slots[table.slot].layout;
  ColumnCursor cursor = result.columns(table.slot);
  fmt::format_to(fmt::appender(line_), "{}", result.position);
  for (int c = 0; c < layout.column_count; ++c) {
    line_.push_back(',');
    const int list = table.lists[c];
    if (list < 0) {
      append(line_, layout.columns[c].type, cursor, row);
      continue;
    }
    const Range range = cursor.next<Range>()[row];
    for (int item = range.begin; item < range.end; ++item) {
      if (item > range.begin) line_.push_back(' ');
      ColumnCursor first_column = result.columns(list);
      append(line_, sequence_.slots[list].layout->columns[0].type, first_column, item);
    }
  }
  line_.push_back('\n');
}

void Dump::event(const EventResult& result) {
  if (result.flag) {
    flagged_.print("{},{},\"{}\"\n", result.position, name_of(result.flag.cause),
                   sequence_.explain(result.flag));
  }
  for (Table& table : tables_) {
    for (int row = 0; row < result.size(table.slot); ++row) {
      line_.clear();
      write_row(table, result, row);
      table.file.write({line_.data(), line_.size()});
    }
  }
}

void Dump::close() {
  flagged_.close();
  for (Table& table : tables_) table.file.close();
}

}  // namespace sluice
