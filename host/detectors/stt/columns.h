// What the readers of straw tube tables share.
#pragma once

#include <fmt/format.h>

#include "device/stt/geometry.h"
#include "host/io/text/csv_table.h"

namespace sluice::stt {

inline constexpr float mm_per_cm = 10;

inline bool has_tube(const Straws& straws, int64_t tube) {
  return tube > 0 && tube < straws.id_count && straws.wires[tube].half_length > 0;
}

// Throws MalformedLine.
inline int known_tube_in(const CsvTable& table, size_t column, const Straws& straws) {
  const int64_t tube = table.integer(column, INT64_MIN, INT64_MAX);
  if (!has_tube(straws, tube))
    throw MalformedLine(fmt::format("unknown tube {}: it is not in the geometry", tube));
  return static_cast<int>(tube);
}

}  // namespace sluice::stt
