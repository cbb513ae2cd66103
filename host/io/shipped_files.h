#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "stream/sequence_file.h"

namespace sluice {

// Such as "configuration/its.json".
std::filesystem::path shipped_file(const std::filesystem::path& name);

std::vector<std::string> shipped_sequences();

// A file, or else a shipped sequence of that name, with each "ALGORITHM.PARAMETER=VALUE" applied.
SequenceFile load_sequence(const std::string& path_or_name, const std::vector<std::string>& assignments = {});

}  // namespace sluice
