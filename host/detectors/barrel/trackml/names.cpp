#include "host/detectors/barrel/trackml/names.h"

#include <fmt/format.h>

#include "host/io/text/numbers.h"
#include "stream/error.h"

namespace sluice::trackml {
namespace {

std::string bare_name(const std::filesystem::path& file) {
  return (file.extension() == ".gz" ? file.stem() : file).stem();
}

}  // namespace

std::string_view kind_of(const std::filesystem::path& file) {
  const std::string name = bare_name(file);
  for (const std::string_view kind : {"hits", "truth", "particles", "cells", "spacepoint", "spacepoints"})
    if (name == kind || name.ends_with(fmt::format("-{}", kind))) return kind;
  return {};
}

std::filesystem::path name_beside(const std::filesystem::path& file, std::string_view kind) {
  std::string name = bare_name(file);
  const std::string_view own = kind_of(file);
  name.resize(name.size() - own.size());
  return file.parent_path() / fmt::format("{}{}{}.csv", name, own.empty() ? "-" : "", kind);
}

std::filesystem::path find_beside(const std::filesystem::path& file, std::string_view kind,
                                  std::string_view asker) {
  std::filesystem::path plain = name_beside(file, kind), gzipped = plain.string() + ".gz";
  std::error_code missing;
  if (exists(plain, missing)) return plain;
  if (exists(gzipped, missing)) return gzipped;
  throw ConfigurationError(fmt::format("{}: {} needs its {} file, but there is no {} or {}", file.string(),
                                       asker, kind, plain.string(), gzipped.filename().string()));
}

std::optional<int64_t> event_number(const std::filesystem::path& file) {
  constexpr std::string_view word = "event";
  const std::string name = file.filename();
  const size_t at = name.rfind(word);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(name).substr(at + word.size());
  return parse_field<int64_t>(rest.substr(0, rest.find_first_not_of("0123456789")));
}

}  // namespace sluice::trackml
