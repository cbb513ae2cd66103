// Writes every collection of a run as CSV.
#pragma once

#include <deque>

#include "host/io/text/text_file.h"
#include "host/output/table_view.h"

namespace sluice {

class Dump final : public Sink {
 public:
  // Needs RunOptions::keep_collections.
  Dump(const Sequence& sequence, const std::filesystem::path& folder);

  // What a dump into that folder writes, or removes as an earlier dump's.
  static std::vector<std::filesystem::path> files(const Sequence& sequence,
                                                  const std::filesystem::path& folder);

  void event(const EventResult& result) override;
  void close(Ending ending = Ending::whole);

 private:
  struct Table {
    Table(TableView of, const std::filesystem::path& path) : view(std::move(of)), file(path) {}
    TableView view;
    TextFile file;
  };

  void write_decisions(const EventResult& result);

  const Sequence& sequence_;
  std::filesystem::path folder_;
  TextFile flagged_;
  std::deque<Table> tables_;
  std::deque<TextFile> plain_lines_;                // those without candidates
  std::optional<TextFile> decisions_, candidates_;  // with lines
  std::vector<std::string> line_cells_;
  std::vector<std::optional<TableView>> line_candidates_;
  fmt::memory_buffer line_;
};

}  // namespace sluice
