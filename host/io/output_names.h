// What an output's name means, and the hidden names beside it.
#pragma once

#include <cctype>
#include <filesystem>
#include <optional>

#include "host/io/text/numbers.h"

namespace sluice {

// The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for.
inline std::optional<int> given_descriptor(const std::filesystem::path& path) {
  if (path == "/dev/stdout") return 1;
  if (path == "/dev/stderr") return 2;
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return std::nullopt;
  return parse_number<int>(path.filename().native());
}

inline bool is_standard_output(const std::filesystem::path& path) { return given_descriptor(path) == 1; }

// Under any name or link, and whether or not it exists yet.
inline bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  if (a.empty() || b.empty()) return false;
  std::error_code missing;
  if (equivalent(a, b, missing)) return true;
  const auto resolved = weakly_canonical(absolute(a), missing);
  return !missing && resolved == weakly_canonical(absolute(b), missing);
}

inline bool is_written_directly(const std::filesystem::path& output) {
  std::error_code missing;
  return given_descriptor(output) || (exists(output, missing) && !is_regular_file(output, missing));
}

// Such as ".mdf" for kept.MDF.gz.
inline std::string format_ending(const std::filesystem::path& output) {
  std::string ending = (output.extension() == ".gz" ? output.stem() : output).extension();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return ending;
}

// With "3", kept.mdf.gz becomes kept.3.mdf.gz.
inline std::filesystem::path name_with(const std::filesystem::path& output, const std::string& part) {
  const bool is_gzipped = output.extension() == ".gz";
  const std::filesystem::path name = is_gzipped ? output.stem() : output.filename();
  return output.parent_path() /
         (name.stem().string() + "." + part + name.extension().string() + (is_gzipped ? ".gz" : ""));
}

// An output for LHCb that has no event is empty, and this has the configuration and the end of its run.
inline std::filesystem::path run_file(std::filesystem::path output) { return output += ".run"; }

inline std::filesystem::path names_file(std::filesystem::path output) { return output += ".names.json"; }

inline std::filesystem::path hidden_name(const char* prefix, const std::filesystem::path& output) {
  std::error_code missing;
  const auto target = is_symlink(output, missing) ? weakly_canonical(output, missing) : output;
  return target.parent_path() / (prefix + target.filename().string());
}

// Where an output is written until it is complete.
inline std::filesystem::path partial_name(const std::filesystem::path& output) {
  return hidden_name(".partial.", output);
}

}  // namespace sluice
