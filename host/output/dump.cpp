#include "host/output/dump.h"

#include <fstream>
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

void append_value(fmt::memory_buffer& line, auto value) { fmt::format_to(fmt::appender(line), "{}", value); }
void append_value(fmt::memory_buffer& line, Range range) {
  fmt::format_to(fmt::appender(line), "{}:{}", range.begin, range.end);
}

// A list of hits is their names, with spaces between them.
void append_cell(fmt::memory_buffer& line, const TableView& table, const EventResult& result,
                 const TableView::Column& column, int row) {
  if (column.list < 0)
    return table.visit(result, column, [&](auto values) { append_value(line, values[row]); });
  const Range range = table.values<Range>(result, column)[row];
  TableView::visit_listed(result, column, [&](auto names) {
    for (int item = range.begin; item < range.end; ++item) {
      if (item > range.begin) line.push_back(' ');
      append_value(line, names[item]);
    }
  });
}

constexpr const char *flagged_file = "flagged.csv", *decisions_file = "decisions.csv",
                     *candidates_file = "candidates.csv";
// Names the files of the dump, so that the next one can tell them from the user's.
constexpr const char* contents_file = ".dumped";

// One cell, which a spreadsheet does not take for a formula.
std::string as_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return text.find_first_of("\",; ") == std::string::npos ? cell : '"' + cell + '"';
}

// A line's name may hold any sign.
std::string line_file(const Line& line) {
  std::string name = "line.";
  for (const char c : line.name) name += c == '/' ? "%2F" : (c == '%' ? "%25" : std::string(1, c));
  return name + ".csv";
}

std::set<std::string> dumped_names(const Sequence& sequence) {
  std::set<std::string> names{flagged_file};
  if (!sequence.lines.empty()) names.insert({decisions_file, candidates_file});
  for (const TableView& table : tables_of(sequence)) names.insert(table.name + ".csv");
  for (const Line& line : sequence.lines) names.insert(line_file(line));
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
  const auto add_table = [&](const TableView& view, const std::string& name) {
    TextFile& file = tables_.emplace_back(view, folder / name).file;
    file.write("event");
    for (const TableView::Column& column : view.columns) file.print(",{}", column.name);
    file.write("\n");
  };
  for (const TableView& view : tables_of(sequence)) add_table(view, view.name + ".csv");
  if (sequence.lines.empty()) return;
  candidates_.emplace(folder / candidates_file).write("event,line,values\n");
  decisions_.emplace(folder / decisions_file).write("event");
  for (const Line& line : sequence.lines) {
    decisions_->print(",{}", line_cells_.emplace_back(as_cell(line.name)));
    line_candidates_.emplace_back();
    if (line.candidates >= 0) {
      add_table(line_candidates_.back().emplace(sequence, line.candidates), line_file(line));
    } else {
      plain_lines_.emplace_back(folder / line_file(line)).write("event\n");
    }
  }
  decisions_->write("\n");
}

void Dump::write_decisions(const EventResult& result) {
  decisions_->print("{}", result.position);
  auto plain = plain_lines_.begin();
  for (size_t l = 0; l < sequence_.lines.size(); ++l) {
    decisions_->write(result.decision.passed[l] ? ",1" : ",0");
    const std::optional<TableView>& table = line_candidates_[l];
    if (!table && result.decision.fired[l]) plain->print("{}\n", result.position);
    if (!table) ++plain;
    for (int row = 0; table && row < table->rows(result); ++row) {
      line_.clear();
      for (const TableView::Column& column : table->columns) {
        fmt::format_to(fmt::appender(line_), "{}{}=", column.before > 0 ? " " : "", column.name);
        table->visit(result, column, [&](auto values) { append_value(line_, values[row]); });
      }
      candidates_->print("{},{},{}\n", result.position, line_cells_[l],
                         std::string_view(line_.data(), line_.size()));
    }
  }
  decisions_->write("\n");
}

void Dump::event(const EventResult& result) {
  if (result.flag) {
    flagged_.print("{},{},{}\n", result.position, name_of(result.flag.cause),
                   as_cell(sequence_.explain(result.flag)));
  }
  if (decisions_) write_decisions(result);
  for (Table& table : tables_) {
    for (int row = 0; row < table.view.rows(result); ++row) {
      line_.clear();
      append_value(line_, result.position);
      for (const TableView::Column& column : table.view.columns) {
        line_.push_back(',');
        append_cell(line_, table.view, result, column, row);
      }
      line_.push_back('\n');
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
  for (TextFile& file : plain_lines_) files.push_back(&file);
  files.push_back(&flagged_);
  // The tables go together: none of an earlier dump is replaced by an interrupted or fruitless one.
  if (!may_replace_older(ending) && exists(folder_ / flagged_file)) {
    for (TextFile* file : files) file->close_as_partial();
    return;
  }

  std::set<std::string> names = dumped_names(sequence_);
  for (const std::string& name : dumped_earlier(folder_)) {
    if (!names.contains(name)) remove(folder_ / name);
  }
  if (ending != Ending::whole) {
    const bool is_interrupted = ending == Ending::interrupted;
    const char* name = is_interrupted ? "interrupted.txt" : "damaged.txt";
    TextFile note(folder_ / name);
    note.write(is_interrupted ? "The run was interrupted, so these tables lack its later events.\n"
                              : "The input was damaged, so these tables may lack events.\n");
    note.close();
    names.insert(name);
  }
  TextFile contents(folder_ / contents_file);
  for (const std::string& name : names) contents.print("{}\n", name);
  contents.close();
  for (TextFile* file : files) file->close();
}

}  // namespace sluice
