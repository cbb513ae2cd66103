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

constexpr const char *flagged_file = "flagged.csv", *candidates_file = "candidates.csv";
// Names the files of the dump, so that the next one can tell them from the user's.
constexpr const char* contents_file = ".dumped";

// One cell, which a spreadsheet does not take for a formula.
std::string as_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return text.find_first_of("\",; ") == std::string::npos ? cell : '"' + cell + '"';
}

void append_value(fmt::memory_buffer& line, const std::string& text) { line.append(as_cell(text)); }

// A list of hits is their names, with spaces between them.
void append_cell(fmt::memory_buffer& line, const Tables::Column& column, size_t row) {
  const size_t begin = column.offsets.empty() ? row : column.offsets[row];
  const size_t end = column.offsets.empty() ? row + 1 : column.offsets[row + 1];
  const auto append = [&](const auto& values) {
    for (size_t item = begin; item < end; ++item) {
      if (item > begin) line.push_back(' ');
      append_value(line, values[item]);
    }
  };
  std::visit(append, column.values);
}

// A line's name may hold any sign.
std::string file_of(const Tables::Table& table) {
  std::string name;
  for (const char c : table.name) name += c == '/' ? "%2F" : (c == '%' ? "%25" : std::string(1, c));
  return name + ".csv";
}

std::set<std::string> dumped_names(const Tables& tables, bool with_candidates) {
  std::set<std::string> names;
  if (with_candidates) names.insert(candidates_file);
  for (const Tables::Table& table : tables.tables) names.insert(file_of(table));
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

std::vector<std::filesystem::path> Dump::files(const Sequence& sequence, const std::filesystem::path& folder,
                                               const std::vector<std::string>& only, const Detector* truth) {
  std::set<std::string> names =
      dumped_names(Tables(sequence, only, truth), only.empty() && !sequence.lines.empty());
  names.merge(dumped_earlier(folder));
  std::vector<std::filesystem::path> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) paths.push_back(folder / name);
  return paths;
}

Dump::Dump(const Sequence& sequence, const std::filesystem::path& folder,
           const std::vector<std::string>& only, const Detector* truth,
           std::function<void(const std::string&)> on_damage)
    : tables_(sequence, only, truth, std::move(on_damage)),
      folder_(made(folder)),
      names_(dumped_names(tables_, only.empty() && !sequence.lines.empty())) {
  for (const Tables::Table& table : tables_.tables) {
    TextFile& file = files_.emplace_back(folder / file_of(table));
    for (const Tables::Column& column : table.columns)
      file.print("{}{}", as_cell(column.name), &column == &table.columns.back() ? '\n' : ',');
  }
  if (!names_.contains(candidates_file)) return;
  candidates_.emplace(folder / candidates_file).write("event,line,values\n");
  for (const Line& line : sequence.lines) {
    if (line.candidates >= 0)
      line_candidates_.emplace_back(as_cell(line.name), TableView(sequence, line.candidates));
  }
}

void Dump::write_candidates(const EventResult& result) {
  for (const auto& [name, table] : line_candidates_) {
    for (int row = 0; candidates_ && row < table.rows(result); ++row) {
      line_.clear();
      for (const TableView::Column& column : table.columns) {
        fmt::format_to(fmt::appender(line_), "{}{}=", column.before > 0 ? " " : "", column.name);
        table.visit(result, column, [&](auto values) { append_value(line_, values[row]); });
      }
      candidates_->print("{},{},{}\n", result.position, name, std::string_view(line_.data(), line_.size()));
    }
  }
}

void Dump::event(const EventResult& result) {
  write_candidates(result);
  tables_.event(result);
  for (size_t t = 0; t < files_.size(); ++t) {
    const Tables::Table& table = tables_.tables[t];
    for (size_t row = 0; row < table.rows(); ++row) {
      line_.clear();
      for (const Tables::Column& column : table.columns) {
        append_cell(line_, column, row);
        line_.push_back(&column == &table.columns.back() ? '\n' : ',');
      }
      files_[t].write({line_.data(), line_.size()});
    }
  }
  tables_.clear();
}

void Dump::close(Ending ending) {
  std::vector<TextFile*> files;
  if (candidates_) files.push_back(&*candidates_);
  for (TextFile& file : files_) files.push_back(&file);
  // The tables go together: none of an earlier dump is replaced by an interrupted or fruitless one.
  if (!may_replace_older(ending) && exists(folder_ / flagged_file)) {
    for (TextFile* file : files) file->close_as_partial();
    return;
  }

  std::set<std::string> names = names_;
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
