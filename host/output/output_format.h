// What one file of kept events holds, beyond the events' own banks.
#pragma once

#include <array>
#include <optional>

#include "stream/results.h"

namespace sluice {

struct OutputFormat {
  static constexpr int routing_bits = 32;

  // LHCb's readers must find an event in every record, and no bank type that they do not know.
  bool is_for_lhcb = false;
  uint32_t key = 0, tck = 0;
  std::array<LineBits, routing_bits> routing{};  // the lines that set each bit
  std::optional<LineBits> only{};                // for a stream, its lines

  // Nothing tells which stream a flagged event belongs to, so each has it.
  [[nodiscard]] bool keeps(const EventResult& result) const {
    return result.decision.is_kept && (!only || result.flag || (result.decision.passed & *only).any());
  }
};

}  // namespace sluice
