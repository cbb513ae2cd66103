// The decision reports and routing bits that LHCb's tools read, and the table of names that goes with them.
#pragma once

#include "host/output/output_format.h"

namespace sluice {

// Physics for lines with candidates, and else unbiased events or readout errors.
std::array<LineBits, OutputFormat::routing_bits> usual_routing(const Sequence& sequence);

// Allocates nothing if `banks` has room.
void append_lhcb_reports(std::vector<std::byte>& banks, const OutputFormat& format, const Decision& decision,
                         size_t lines);

// As JSON.
std::string table_of_names(const Sequence& sequence);

}  // namespace sluice
