// A sequence as the user wrote it, before its algorithms are looked up.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace sluice {

inline constexpr int sequence_format_version = 1;
// Algorithms and lines together.
inline constexpr size_t max_stages = 256;

struct Setting {
  std::variant<double, std::string> value;
  std::string place;               // for messages: a file and JSON path, or an option
  std::filesystem::path folder{};  // where a file that it names is sought
};

// Of a column of one of an algorithm's outputs.
struct HistogramEntry {
  std::string place, output, column;  // without an output, the first that has this column
  int bins;
  double from, to;
};

struct AlgorithmEntry {
  std::string type;
  std::string name;
  std::string place;
  std::map<std::string, Setting> parameters{};
  std::map<std::string, std::string> inputs{};  // port -> "algorithm.output"
  Setting prescale{1., ""};                     // of a line
  std::vector<HistogramEntry> histograms{};
};

struct SequenceFile {
  std::string origin;
  std::string detector;
  std::vector<AlgorithmEntry> algorithms;
  std::vector<AlgorithmEntry> lines{};

  // Applies "ALGORITHM.PARAMETER=VALUE", or "LINE.prescale=VALUE".
  void set(const std::string& assignment);
  // `key` is what stands before the equals sign there.
  void set(const std::string& key, const Setting& setting);
};

// These throw ConfigurationError, naming `origin` and the JSON path.
SequenceFile parse_sequence(const std::string& text, const std::string& origin);
SequenceFile read_sequence(const std::filesystem::path& file);

}  // namespace sluice
