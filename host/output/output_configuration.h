// The configuration that travels with an output file.
#pragma once

#include "stream/sequence.h"

namespace sluice {

// JSON: the sequence with nothing left to a default, and the columns of its lines' candidates.
std::string describe_configuration(const std::string& detector, const Sequence& sequence);

// Whether a job begun with the first can go on with the second, although that comes from a later release.
// Such a release may have more parameters, and other limits.
bool can_go_on(const std::string& stored, const std::string& current);

uint64_t configuration_hash(std::string_view text);

struct StoredConfiguration {
  struct Column {
    std::string name;
    bool is_real;
  };
  struct StoredLine {
    std::string name;
    double prescale;
    std::vector<Column> columns{};
  };

  // Throws std::runtime_error.
  explicit StoredConfiguration(const std::string& text);

  uint64_t hash;
  std::string sequence;  // as a sequence file
  std::vector<StoredLine> lines;
};

}  // namespace sluice
