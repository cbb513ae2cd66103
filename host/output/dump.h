// Writes the tables of a run as CSV.
#pragma once

#include <deque>
#include <set>

#include "host/io/text/text_file.h"
#include "host/output/tables.h"

namespace sluice {

class Dump final : public Sink {
 public:
  // Needs RunOptions::keep_collections. The other arguments are as for Tables.
  Dump(const Sequence& sequence, const std::filesystem::path& folder,
       const std::vector<std::string>& only = {}, const Detector* truth = nullptr,
       std::function<void(const std::string&)> on_damage = {});

  // What a dump into that folder writes, or removes as an earlier dump's.
  static std::vector<std::filesystem::path> files(const Sequence& sequence,
                                                  const std::filesystem::path& folder,
                                                  const std::vector<std::string>& only,
                                                  const Detector* truth);

  void event(const EventResult& result) override;
  void close(Ending ending = Ending::whole);

 private:
  void write_candidates(const EventResult& result);

  Tables tables_;
  std::filesystem::path folder_;
  std::set<std::string> names_;
  std::deque<TextFile> files_;          // by table
  std::optional<TextFile> candidates_;  // of all lines together, in a whole dump
  std::vector<std::pair<std::string, TableView>> line_candidates_;
  fmt::memory_buffer line_;
};

}  // namespace sluice
