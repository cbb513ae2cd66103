#include "host/report/dump.h"

#include <fstream>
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

constexpr const char *flagged_file = "flagged.csv", *decisions_file = "decisions.csv",
                     *candidates_file = "candidates.csv", *interrupted_file = "interrupted.txt";
// Names the files of the dump, so that the next one can tell them from the user's.
constexpr const char* contents_file = ".dumped";

// One cell, which a spreadsheet does not take for a formula.
std::string as_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return text.find_first_of("\",; ") == std::string::npos ? cell : '"' + cell + '"';
}

// By slot.
std::map<int, std::string> table_files(const Sequence& sequence) {
  std::set<int> listed;  // these appear inside another table
  for (const Slot& slot : sequence.slots) {
    if (!slot.physics) continue;
    for (const int list : lists_of(sequence, slot)) listed.insert(list);
  }
  std::set<std::string> names{"flagged", "decisions", "candidates"};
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

std::set<std::string> dumped_names(const Sequence& sequence) {
  std::set<std::string> names{flagged_file};
  if (!sequence.lines.empty()) names.insert({decisions_file, candidates_file});
  for (const auto& [slot, name] : table_files(sequence)) names.insert(name);
  return names;
}

std::set<std::string> dumped_earlier(const std::filesystem::path& folder) {
  std::set<std::string> names;
  std::ifstream contents(folder / contents_file);
  for (std::string name; std::getline(contents, name);) {
    if (name.find('/') == std::string::npos && is_regular_file(folder / name)) names.insert(name);
  }
  return names;
}

}  // namespace

std::vector<std::filesystem::path> Dump::files(const Sequence& sequence,
                                               const std::filesystem::path& folder) {
  std::set<std::string> names = dumped_names(sequence);
  names.merge(dumped_earlier(folder));
  std::vector<std::filesystem::path> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) paths.push_back(folder / name);
  return paths;
}

Dump::Dump(const Sequence& sequence, const std::filesystem::path& folder)
    : sequence_(sequence), folder_(folder), flagged_(made(folder) / flagged_file) {
  flagged_.write("event,cause,reason\n");
  for (const auto& [s, name] : table_files(sequence)) {
    const Slot& slot = sequence.slots[s];
    TextFile& file = tables_.emplace_back(s, lists_of(sequence, slot), folder / name).file;
    file.write("event");
    for (int c = 0; c < slot.layout->column_count; ++c) file.print(",{}", slot.layout->columns[c].name);
    file.write("\n");
  }
  if (sequence.lines.empty()) return;
  candidates_.emplace(folder / candidates_file).write("event,line,values\n");
  decisions_.emplace(folder / decisions_file).write("event");
  for (const Line& line : sequence.lines)
    decisions_->print(",{}", line_cells_.emplace_back(as_cell(line.name)));
  decisions_->write("\n");
}

void Dump::write_decisions(const EventResult& result) {
  decisions_->print("{}", result.position);
  for (size_t l = 0; l < sequence_.lines.size(); ++l) {
    decisions_->write(result.decision.passed[l] ? ",1" : ",0");
    const int slot = sequence_.lines[l].candidates;
    for (int row = 0; slot >= 0 && row < result.size(slot); ++row) {
      const Layout& layout = *sequence_.slots[slot].layout;
      ColumnCursor cursor = result.columns(slot);
      line_.clear();
      for (int c = 0; c < layout.column_count; ++c) {
        fmt::format_to(fmt::appender(line_), "{}{}=", c > 0 ? " " : "", layout.columns[c].name);
        append(line_, layout.columns[c].type, cursor, row);
      }
      candidates_->print("{},{},{}\n", result.position, line_cells_[l],
                         std::string_view(line_.data(), line_.size()));
    }
  }
  decisions_->write("\n");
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
    flagged_.print("{},{},{}\n", result.position, name_of(result.flag.cause),
                   as_cell(sequence_.explain(result.flag)));
  }
  if (decisions_) write_decisions(result);
  for (Table& table : tables_) {
    for (int row = 0; row < result.size(table.slot); ++row) {
      line_.clear();
      write_row(table, result, row);
      table.file.write({line_.data(), line_.size()});
    }
  }
}

void Dump::close(Ending ending) {
  std::vector<TextFile*> files;
  for (auto* file : {&decisions_, &candidates_}) {
    if (*file) files.push_back(&**file);
  }
  for (Table& table : tables_) files.push_back(&table.file);
  files.push_back(&flagged_);
  // The tables go together: none of an earlier dump is replaced by an interrupted one.
  if (ending == Ending::interrupted && exists(folder_ / flagged_file)) {
    for (TextFile* file : files) file->close_as_partial();
    return;
  }

  std::set<std::string> names = dumped_names(sequence_);
  for (const std::string& name : dumped_earlier(folder_)) {
    if (!names.contains(name)) remove(folder_ / name);
  }
  if (ending == Ending::interrupted) {
    TextFile note(folder_ / interrupted_file);
    note.write("The run was interrupted, so these tables lack its later events.\n");
    note.close();
    names.insert(interrupted_file);
  }
  TextFile contents(folder_ / contents_file);
  for (const std::string& name : names) contents.print("{}\n", name);
  contents.close();
  for (TextFile* file : files) file->close(ending);
}

}  // namespace sluice
