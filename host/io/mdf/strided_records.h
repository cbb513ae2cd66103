#pragma once

#include <optional>
#include <vector>

#include "host/io/mdf/mdf_header.h"
#include "host/io/reserved_memory.h"

namespace sluice {

// Walks the sound event records of a plain file by their headers, and reads only those that are wanted.
// Checksums are quick only side by side, so it reads ahead, expecting the last stride to go on.
class StridedRecords {
 public:
  struct Record {
    uint64_t offset = 0;
    MdfHeader header{};
    bool is_event = false;  // for certain, whatever its body holds
    Bytes bytes{};          // with the header; empty if it was not read
    uint32_t sum = 0;
  };

  StridedRecords();

  // The record at `offset`, valid until the following call. One that is not wanted is still read unless it
  // is an event for certain. Nothing for a packet, a header with any flaw, or the end of the file.
  std::optional<Record> take(int descriptor, uint64_t offset, bool is_wanted);
  // Before another file.
  void forget() { next_ = ahead_.size(); }

 private:
  void look_ahead(int descriptor, uint64_t offset, uint64_t until_wanted);

  ReservedMemory memory_;
  std::vector<Record> ahead_;
  size_t next_ = 0;
  uint64_t passed_ = 0, gap_ = 0;  // records not wanted: since the last that was, and before it
};

}  // namespace sluice
