// The names of a TrackML event's files: event000001000-hits.csv, event000001000-truth.csv.gz and so on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace sluice::trackml {

// "hits", "truth", "particles", "cells", "spacepoint" or "spacepoints", if the name ends so before its
// extensions. Otherwise empty.
std::string_view kind_of(const std::filesystem::path& file);

// The same event's file of another kind, as plain CSV.
std::filesystem::path name_beside(const std::filesystem::path& file, std::string_view kind);
// That file or its gzipped form. Throws ConfigurationError if there is neither; `asker` is for its message.
std::filesystem::path find_beside(const std::filesystem::path& file, std::string_view kind,
                                  std::string_view asker);

// The digits after "event".
std::optional<int64_t> event_number(const std::filesystem::path& file);

}  // namespace sluice::trackml
