// Which banks a complete event has, and the count of those that did not come.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace sluice {

struct Cabling {
  struct Readout {
    uint8_t type = 0, version = 0;
    // Rising. Without any, the sources vary, and an event needs at least one bank.
    std::vector<uint16_t> sources;
    uint16_t source_bits = 0xFFFF;  // those that tell the boards apart
  };

  // For data whose sources vary: an event must have a bank of one of these types, if the sequence reads any.
  struct Need {
    std::vector<uint8_t> any_of;
    uint8_t only_with = 0;  // if set, only an event that has a bank of this type must
  };

  // Boards whose banks are neither needed nor read.
  struct Masked {
    uint8_t type;
    uint16_t source_bits;
    std::vector<uint16_t> sources;  // rising
  };

  std::vector<Masked> masked{};
  std::vector<Readout> readouts{};  // a type has one for each of its versions
  std::vector<Need> needs{};
  // The bank that names an event, which only the host reads. An event may do without, but not with a bad one.
  struct Name {
    uint8_t type = 0, first_version = 0, last_version = 0;
    uint32_t least_bytes = 0;
  } name{};
  // A board in trouble sends a bank of such a type in place of its data. These are MDF's own.
  std::vector<uint8_t> error_types{89, 90, 91, 92, 93, 94};
  // Rates leave out events with a bank of this type, and bandwidths leave out banks that no detector would
  // send.
  uint8_t signal_type = 221;
  std::vector<uint8_t> truth_types{32, 33, 200, 219, 220, 221, 222};

  void add_truth(std::initializer_list<uint8_t> types) { truth_types.insert(truth_types.end(), types); }
};

struct ReadoutFaults {
  struct Source {
    uint8_t type;
    uint16_t source;
    uint64_t events = 0;  // that lacked it
  };

  std::vector<Source> missing;        // sorted, with every source that was cabled
  std::vector<uint64_t> error_banks;  // by source

  // Adds it if it is new.
  Source& source(uint8_t type, uint16_t number) {
    const auto key = [](const Source& one) { return one.type << 16 | one.source; };
    const Source wanted{type, number};
    const auto found = std::ranges::lower_bound(missing, key(wanted), {}, key);
    return found != missing.end() && key(*found) == key(wanted) ? *found : *missing.insert(found, wanted);
  }
};

}  // namespace sluice
