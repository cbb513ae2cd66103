#include "host/io/shipped_files.h"

#include <algorithm>

#include "stream/error.h"
#include "stream/modules.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

std::filesystem::path shipped_folder() { return shipped_file("sequences"); }

std::filesystem::path locate(const std::string& path_or_name) {
  std::filesystem::path path = path_or_name;
  std::error_code ignored;
  if (exists(path, ignored) && !is_directory(path, ignored)) return path;
  const std::vector<std::string> names = shipped_sequences();
  if (std::ranges::count(names, path_or_name) > 0) return shipped_folder() / (path_or_name + ".json");
  if (path.has_parent_path() || path.has_extension()) return path;
  throw ConfigurationError(unknown("sequence", path_or_name, names));
}

}  // namespace

std::filesystem::path shipped_file(const std::filesystem::path& name) {
  return (default_module_folder() / "../../share/sluice" / name).lexically_normal();
}

std::vector<std::string> shipped_sequences() {
  if (!is_directory(shipped_folder())) {
    throw ConfigurationError(
        shipped_folder().string() +
        " is missing. Sluice needs the folders bin, lib and share side by side, so copy all three");
  }
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(shipped_folder())) {
    if (entry.path().extension() == ".json") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

SequenceFile load_sequence(const std::string& path_or_name, const std::vector<std::string>& assignments) {
  SequenceFile sequence = read_sequence(locate(path_or_name));
  for (const std::string& assignment : assignments) sequence.set(assignment);
  return sequence;
}

}  // namespace sluice
