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
    for_banks(block, n, [&](const Record* records, Range rows) {
      int faults = 0;
      block.for_each(rows.size(), [&](int i) { faults += ones(!take(rows.begin + i, Record(records[i]))); });
      return faults == 0;
    });
  }

  // The same for take(Lanes, words), where a record has eight. Idle lanes repeat a record.
  template <class Take>
  SLUICE_DEVICE void unpack_in_lanes(Block& block, int n, Take take) const {
    static_assert(sizeof(Record) == 8 * sizeof(float));
    for_banks(block, n, [&](const Record* records, Range rows) {
      Mask has_fault = false;
      block.for_lanes(rows.size(), [&](Lanes at) {
        Float words[8];
        at.load_eight(reinterpret_cast<const float*>(records), words);
        has_fault = !take(at.moved_by(rows.begin), words) || has_fault;
      });
      return !any(has_fault);
    });
  }

 private:
  template <class IsSound>
  SLUICE_DEVICE void for_banks(Block& block, int n, IsSound is_sound) const {
    const Range mine = block.share(n);
    for (int begin = mine.begin; begin < mine.end;) {
      const Bank bank = banks[begin / full];
      const int end = min(begin + full - begin % full, mine.end);
      if (!is_sound(reinterpret_cast<const Record*>(bank.words) + begin % full, Range{begin, end}))
        block.flag(Cause::channel, bank);
      begin = end;
    }
  }
};

}  // namespace sluice
