// UT banks into hits, in sector groups sorted by y.
#include "device/common/channel_mask.h"
#include "device/ut/collections.h"
#include "device/ut/geometry.h"
#include "device/ut/recorded_bank.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

struct UtMask : ChannelMask {
  static constexpr const char* name = "ut_mask";
};

struct UtDecode {
  // A key is a hit's sector, then its place there in quarters of a strip.
  static constexpr int place_bits = 11;
  static constexpr int place_mask = (1 << place_bits) - 1;
  static constexpr LaunchShape shape{.threads = 128, .shared_bytes = 24 << 10, .registers = 56};

  struct Keys : Scratch {
    int hits;
    int* unsorted = take(hits);
    int* sorted = take(hits);
  };

  Banks raw;
  Constants<UtGeometry> geometry;
  Constants<UtMask> mask;
  Histogram occupancy;
  Output<UtHits> hits;
  Output<UtIndex> index;

  void declare(Declaration& d) {
    int max_hits = 0;
    // Search windows hold hit numbers in 16 bits.
    d.parameter(max_hits, "max_hits", 40000, {1, 65535}, "An event with more hits is flagged.");
    const Size n{2500, max_hits};
    // A hit is two bytes, and pulse heights follow.
    raw = {ut::bank, 0,
           Size{2 * n.typical, 16 * n.limit} + ut::boards * (sizeof(BankEntry) + 2 * sizeof(int))};
    d.banks(raw, "UT");
    d.constants(geometry);
    d.constants(mask);
    d.hits_per_source(occupancy, "ut", 2 * ut::boards);
    d.output(hits, "hits", n);
    d.auxiliary(index, "index", {ut::sectors + 1, ut::sectors + 1});
    d.scratch<int>(Size{ut::boards + 1, raw.size.limit / int64_t{sizeof(BankEntry)} + 1});
    d.scratch<Keys>(n);
    d.scratch<Sort>(n, ut::sectors);
  }

  SLUICE_DEVICE static int count_hits(Block& block, const Bank& bank) {
    const int n = bank.bytes >= 4 ? bank.words[0] & 0xFFFF : 0;
    if (bank.version != ut::bank_version) {
      block.flag(Cause::bank_version, bank);
    } else if (bank.source >= ut::boards) {
      block.flag(Cause::bank_source, bank);
    } else if (bank.bytes < 4 + 2 * n || (n == 0 && bank.bytes % 4 != 0)) {
      block.flag(Cause::bank_length, bank);
    }
    return n;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const BankList banks = block.read(raw);
    if (usual_version(banks) == ut::recorded_version) return decode<true>(block, banks);
    decode<false>(block, banks);
  }

  // Recorded banks follow the others.
  template <bool is_recorded>
  SLUICE_DEVICE void enter_hits(const Block& block, const Bank& bank, int n) const {
    const int board = is_recorded ? ut::RecordedBank{bank}.board() : bank.source;
    if (board >= 0 && board < ut::boards)
      block.enter_hits(occupancy, board + (is_recorded ? ut::boards : 0), n);
  }

  // Closes the ranks of the other keys, and returns their number.
  template <bool is_recorded>
  SLUICE_DEVICE int drop_masked(const Block& block, const BankList& banks, const int* offsets,
                                const Keys& keys) const {
    block.for_each(keys.hits, [&](int i) {
      const int key = keys.sorted[i] = keys.unsorted[i];
      if (!block.read(mask).has_channel(block.read(geometry).sectors[key >> place_bits].first_id +
                                        ((key & place_mask) >> 2)))
        return;
      keys.sorted[i] = -1;
      int b = 0;
      for (int step = 128; step > 0; step /= 2)
        b += b + step < banks.size && offsets[b + step] <= i ? step : 0;
      enter_hits<is_recorded>(block, banks[b], -1);
    });
    return block.compact(
        keys.hits, [&](Lanes at) { return at.load(keys.sorted) >= 0; },
        [&](Lanes at, const Keep& keep) { keep(keys.unsorted, at.load(keys.sorted)); });
  }

  template <bool is_recorded>
  SLUICE_DEVICE void decode(Block& block, const BankList& banks) const {
    const UtGeometry& detector = block.read(geometry);
    int* offsets = block.global_scratch<int>(banks.size + 1);
    if (block.failed()) return;
    block.for_each(banks.size, [&](int b) {
      offsets[b] = is_recorded ? ut::RecordedBank{banks[b]}.count(block) : count_hits(block, banks[b]);
      enter_hits<is_recorded>(block, banks[b], offsets[b]);
    });
    if (block.failed()) return;
    auto out = block.reserve(hits, block.exclusive_scan(offsets, banks.size));
    const auto starts = block.reserve(index, ut::sectors + 1);
    const auto keys = block.global_scratch<Keys>(out.size);
    if (block.failed()) return;

    block.for_runs(banks.size, offsets, [&](int b) {
      return [&, bank = banks[b], first = offsets[b]](Lanes at) {
        const Int word = is_recorded ? ut::RecordedBank{bank}.channels(at)
                                     : at.load(reinterpret_cast<const uint16_t*>(bank.words + 1));
        const int board = is_recorded ? ut::RecordedBank{bank}.board() : bank.source;
        const Int slot = word >> place_bits & 7;
        const Int sector = at.gather(detector.sector_of_slot[board], min(slot, Int(ut::slots_per_board - 1)));
        if (any(at.valid() && (slot >= ut::slots_per_board || sector < 0))) block.flag(Cause::channel, bank);
        at.store(keys.unsorted + first, sector << place_bits | (word & place_mask));
      };
    });
    if (block.failed()) return;
    if (block.read(mask).is_set != 0)
      out = block.trim(hits, drop_masked<is_recorded>(block, banks, offsets, keys));
    block.with_shared<Sort>(out.size, ut::sectors)([&](const Sort& sort) {
      sort.by_key(
          block, [&](int i) { return keys.unsorted[i] >> place_bits; },
          [&](int i) { return keys.unsorted[i]; },
          [&](int i, int row) { keys.sorted[row] = keys.unsorted[i]; });
      block.copy(starts.first, sort.offsets, ut::sectors + 1);
    });
    if (block.failed()) return;

    block.for_each(out.size, [&](int i) {
      const UtGeometry::Sector sector = detector.sectors[keys.sorted[i] >> place_bits];
      const int quarters = keys.sorted[i] & place_mask;
      const int backwards = is_recorded ? 4 * detector.last_strip[keys.sorted[i] >> place_bits] : 0;
      const float strip = 0.25F * to_float(quarters ^ backwards);
      const float y = fma(strip, sector.sy, sector.y0);
      put(out, i,
          {.lhcb_id = sector.first_id + (quarters >> 2),
           .layer = sector.layer,
           .xAtYEq0 = fma(strip, sector.sx, sector.x0),
           .zAtYEq0 = fma(strip, sector.sz, sector.z0),
           .yBegin = y,
           .yEnd = y + sector.dy,
           .weight = sector.weight});
    });
  }
};

SLUICE_ALGORITHM(UtDecode, "ut_decode", "Decodes UT hits into sector groups sorted by y.");

}  // namespace sluice
