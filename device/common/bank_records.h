// An array of records that outgrows one bank and goes on under sources 1, 2 and so on.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

// Every bank but the last holds `full` records.
template <class Record, int full>
struct BankRecords {
  BankList banks;

  static constexpr Size bytes(Size n) { return n * sizeof(Record) + (n / full + 1) * sizeof(BankEntry); }

  // Flags the event if the banks do not make an array. All threads call it.
  SLUICE_DEVICE int count(Block& block, int version) const {
    constexpr int each = sizeof(Record);
    block.for_each(banks.size, [&](int b) {
      const Bank bank = banks[b];
      const int records = bank.bytes / each;
      if (bank.version != version) {
        block.flag(Cause::bank_version, bank);
      } else if (bank.source != b) {
        block.flag(Cause::bank_source, bank);
      } else if (bank.bytes % each != 0 || records > full || (records < full && b + 1 < banks.size)) {
        block.flag(Cause::bank_length, bank);
      }
    });
    return banks.size == 0 ? 0 : (banks.size - 1) * full + banks[banks.size - 1].bytes / each;
  }

  // Calls take(row, record) for this block's share of the n records. Where it says false, the event is
  // flagged.
  template <class Take>
  SLUICE_DEVICE void unpack(Block& block, int n, Take take) const {
    const Range mine = block.share(n);
    for (int begin = mine.begin; begin < mine.end;) {
      const Bank bank = banks[begin / full];
      const auto* records = reinterpret_cast<const Record*>(bank.words) + begin % full;
      const int size = min(full - begin % full, mine.end - begin);
      int faults = 0;
      block.for_each(size, [&](int i) { faults += ones(!take(begin + i, Record(records[i]))); });
      if (faults > 0) block.flag(Cause::channel, bank);
      begin += size;
    }
  }
};

}  // namespace sluice
