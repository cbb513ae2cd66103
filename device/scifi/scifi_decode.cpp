// SciFi banks into hits, sorted by layer, half and x.
#include "device/common/bank_versions.h"
#include "device/common/channel_mask.h"
#include "device/scifi/bank.h"
#include "device/scifi/collections.h"
#include "device/scifi/index.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

struct ScifiMask : ChannelMask {
  static constexpr const char* name = "scifi_mask";
};

struct ScifiDecode {
  static constexpr LaunchShape shape{.threads = 128, .shared_bytes = 0, .registers = 48};

  // A code is the channel, then the half-channel bit, then whether the cluster is wide.
  struct Codes : Scratch {
    int hits;
    int* unsorted = take(hits);
    float* across = take(hits);  // its mat
    int* places = take(hits);
    int* order = take(hits);
  };

  Banks raw;
  Constants<ScifiGeometry> geometry;
  Constants<ScifiMask> mask;
  Histogram occupancy;
  Output<ScifiHits> hits;
  Output<ScifiIndex> index;

  void declare(Declaration& d) {
    int max_hits = 0;
    // The search holds hit numbers in 16 bits.
    d.parameter(max_hits, "max_hits", 60000, {1, 65535}, "An event with more hits is flagged.");
    const Size n{5000, max_hits};
    raw = {scifi::bank, 0,
           Size{2 * n.typical, 4 * n.limit} + scifi::boards * (sizeof(BankEntry) + 2 * sizeof(int))};
    d.banks(raw, "SciFi");
    d.constants(geometry);
    d.constants(mask);
    d.hits_per_source(occupancy, "scifi", 2 * scifi::boards);
    d.output(hits, "hits", n);
    d.auxiliary(index, "index", n + scifi::Index::words_without_hits);
    d.scratch<int>(Size{scifi::boards + 1, raw.size.limit / int64_t{sizeof(BankEntry)} + 1});
    d.scratch<Codes>(n);
    d.scratch<Sort>(n, scifi::bins);
  }

  // Banks that name their links follow the others.
  SLUICE_DEVICE void enter_hits(const Block& block, const Bank& bank, int n) const {
    const int first = bank.version >= scifi::first_with_links ? scifi::boards : 0;
    block.enter_hits(occupancy, first + scifi::board_of(bank, block.read(geometry)), n);
  }

  SLUICE_DEVICE static int bank_of(int hit, const BankList& banks, const int* offsets) {
    int b = 0;
    for (int step = 128; step > 0; step /= 2)
      b += b + step < banks.size && offsets[b + step] <= hit ? step : 0;
    return b;
  }

  // Closes the ranks of the other codes, and moves the banks' offsets with them. Returns their number.
  SLUICE_DEVICE int drop_masked(const Block& block, const BankList& banks, int* offsets,
                                const Codes& codes) const {
    block.for_each(codes.hits, [&](int i) {
      codes.order[i] = codes.unsorted[i];
      codes.places[i] = ones(
          !block.read(mask).has_channel(static_cast<int>(scifi::lhcb_id_prefix) + (codes.order[i] >> 2)));
      if (codes.places[i] == 0) enter_hits(block, banks[bank_of(i, banks, offsets)], -1);
    });
    const int left = block.compact(
        codes.hits, [&](Lanes at) { return at.load(codes.places) != 0; },
        [&](Lanes at, const Keep& keep) { keep(codes.unsorted, at.load(codes.order)); });
    block.scan_from(0, codes.places, codes.hits);
    block.for_each(banks.size + 1,
                   [&](int b) { offsets[b] = offsets[b] < codes.hits ? codes.places[offsets[b]] : left; });
    return left;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const ScifiGeometry& detector = block.read(geometry);
    const BankList banks = block.read(raw);
    int* offsets = block.global_scratch<int>(banks.size + 1);
    if (block.failed()) return;
    const int version = usual_version(banks);
    block.for_each(banks.size, [&](int b) {
      int n = 0;
      const Cause cause = scifi::for_hits(banks[b], detector, [&](int /*place*/, int /*is_wide*/) { ++n; });
      if (cause != Cause::none) block.flag(cause, banks[b]);
      if (banks[b].version != version && scifi::is_known(version)) block.flag(Cause::bank_version, banks[b]);
      offsets[b] = n;
      if (cause == Cause::none) enter_hits(block, banks[b], n);
    });
    if (block.failed()) return;
    auto out = block.reserve(hits, block.exclusive_scan(offsets, banks.size));
    if (block.failed()) return;
    const scifi::IndexOf<int> lookup{block.reserve(index, out.size + scifi::Index::words_without_hits).word};
    const auto codes = block.global_scratch<Codes>(out.size);
    if (block.failed()) return;

    block.for_each(banks.size, [&](int b) {
      int i = offsets[b];
      scifi::for_hits(banks[b], detector,
                      [&](int place, int is_wide) { codes.unsorted[i++] = 2 * place + is_wide; });
    });
    if (block.read(mask).is_set != 0) out = block.trim(hits, drop_masked(block, banks, offsets, codes));
    const auto sort = block.global_scratch<Sort>(out.size, scifi::bins);
    block.for_each(out.size, [&](int i) {
      const int code = codes.unsorted[i], m = scifi::mat_of(code >> 2);
      if (m < 0 || m >= scifi::mats || detector.mats[m].half_pitch == 0) [[unlikely]]
        return block.flag(Cause::channel, banks[bank_of(i, banks, offsets)]);
      const ScifiGeometry::Mat& mat = detector.mats[m];
      const float u = mat.u(code >> 2, code >> 1 & 1);
      const int place = scifi::place_of(m >> 6, fma(u, mat.xu, mat.x0));
      codes.across[i] = u;
      codes.places[i] = (place & ~1) | (code & 1);
    });
    if (block.failed()) return;
    sort.by_key(
        block, [&](int i) { return codes.places[i] >> scifi::bin_bits; },
        [&](int i) { return codes.places[i]; }, [&](int i, int row) { codes.order[row] = i; });

    block.copy(lookup.first, sort.offsets, scifi::bins + 1);
    block.for_lanes(scifi::map_words, [&](Lanes at) { at.store(lookup.map, Int(0)); });
    block.for_each(
        2, [&](int end) { lookup.place[end == 0 ? -1 : out.size] = end == 0 ? -(1 << 30) : 1 << 30; });
    block.for_each(out.size, [&](int row) {
      const int i = codes.order[row], code = codes.unsorted[i], channel = code >> 2;
      const ScifiGeometry::Mat& mat = detector.mats[scifi::mat_of(channel)];
      const float u = codes.across[i];
      put(out, row,
          {.lhcb_id = static_cast<int>(scifi::lhcb_id_prefix) + channel,
           .layer = scifi::mat_of(channel) >> 7,
           .xAtYEq0 = fma(u, mat.xu, mat.x0),
           .zAtYEq0 = fma(u, mat.zu, mat.z0),
           .yEnd = fma(u, mat.yu, mat.y0),
           .half = code >> 1 & 1});
      lookup.place[row] = codes.places[i];
      const int cell = codes.places[i] >> scifi::cell_bits;
      Block::atomic_or(lookup.map[cell >> 4], 1 << (cell & 15));
      Block::atomic_or(lookup.map[(cell >> 4) - 1], static_cast<int>(1U << (16 + (cell & 15))));
    });
  }
};

SLUICE_ALGORITHM(ScifiDecode, "scifi_decode",
                 "Decodes SciFi hits, and merges the two ends of wide clusters.");

}  // namespace sluice
