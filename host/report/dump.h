// Writes every collection of a run as CSV.
#pragma once

#include <deque>

#include "host/io/text_file.h"
#include "stream/results.h"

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
    Table(int of, std::vector<int> refers_to, const std::filesystem::path& path)
        : slot(of), lists(std::move(refers_to)), file(path) {}
    int slot;
    std::vector<int> lists;  // by column: the slot that a Range refers to
    TextFile file;
  };

  void write_decisions(const EventResult& result);
  void write_row(const Table& table, const EventResult& result, int row);

  const Sequence& sequence_;
  std::filesystem::path folder_;
  TextFile flagged_;
  std::deque<Table> tables_;
  std::optional<TextFile> decisions_, candidates_;  // with lines
  std::vector<std::string> line_cells_;
  fmt::memory_buffer line_;
};

}  // namespace sluice
