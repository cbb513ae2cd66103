#include "host/output/lhcb_reports.h"

#include <nlohmann/json.hpp>

#include "host/io/mdf/output_banks.h"

namespace sluice {

std::array<LineBits, OutputFormat::routing_bits> usual_routing(const Sequence& sequence) {
  constexpr int physics = 14, unbiased = 16, errors = 25;
  std::array<LineBits, OutputFormat::routing_bits> routing;
  for (size_t l = 0; l < sequence.lines.size(); ++l) {
    const Fires fires = sequence.lines[l].fires;
    routing[fires == Fires::with_candidates ? physics : (fires == Fires::always ? unbiased : errors)].set(l);
  }
  return routing;
}

void append_lhcb_reports(std::vector<std::byte>& banks, const OutputFormat& format, const Decision& decision,
                         size_t lines) {
  constexpr uint8_t reports_version = 3;
  constexpr uint32_t task = 1, one_candidate = 1 << 4, first_stage = 1 << 8;
  std::array<uint32_t, 3 + max_stages> reports{format.key, format.tck, task};
  for (uint32_t l = 0; l < lines; ++l)
    reports[3 + l] = (l + 1) << 16 | first_stage | one_candidate | uint32_t{decision.passed[l]};
  append_bank(banks, {bank::decision_reports, reports_version, bank::hlt1_source,
                      std::as_bytes(std::span(reports).first(3 + lines))});
  std::array<uint32_t, 3> bits{};
  for (int bit = 0; bit < OutputFormat::routing_bits; ++bit)
    bits[0] |= uint32_t{(format.routing[bit] & decision.passed).any()} << bit;
  append_bank(banks, {bank::routing_bits, 0, bank::hlt1_source, std::as_bytes(std::span(bits))});
}

std::string table_of_names(const Sequence& sequence) {
  nlohmann::ordered_json table;
  for (size_t l = 0; l < sequence.lines.size(); ++l)
    table["Hlt1SelectionID"][std::to_string(l + 1)] = sequence.lines[l].name + "Decision";
  table["InfoID"] = nlohmann::ordered_json::object();
  table["version"] = "0";
  return table.dump(2) + "\n";
}

}  // namespace sluice
