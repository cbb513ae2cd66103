// The summary of a sound job, which a later one is held against.
#pragma once

#include <filesystem>
#include <map>
#include <vector>

namespace sluice {

struct Reference {
  struct LineCount {
    double fired, passed;
    double prescale;  // negative if its runs differ in it
  };

  Reference() = default;
  // Throws ConfigurationError.
  explicit Reference(const std::filesystem::path& summary);

  double events = 0;                                  // in one pass, as the lines count them
  std::map<std::string, LineCount> lines;             // by name
  std::map<std::string, std::map<int, double>> hits;  // per event, by algorithm and source
  std::string json = "null";                          // its events, lines and histograms, for a page
};

}  // namespace sluice
