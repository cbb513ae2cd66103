// SciFi banks into hits, sorted by layer, half and x.
#include "device/common/bank_versions.h"
#include "device/scifi/bank.h"
#include "device/scifi/collections.h"
#include "device/scifi/index.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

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
    d.output(hits, "hits", n);
    d.auxiliary(index, "index", n + scifi::Index::words_without_hits);
    d.scratch<int>(Size{scifi::boards + 1, raw.size.limit / int64_t{sizeof(BankEntry)} + 1});
    d.scratch<Codes>(n);
    d.scratch<Sort>(n, scifi::bins);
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
    });
    if (block.failed()) return;
    const auto out = block.reserve(hits, block.exclusive_scan(offsets, banks.size));
    if (block.failed()) return;
    const scifi::IndexOf<int> lookup{block.reserve(index, out.size + scifi::Index::words_without_hits).word};
    const auto codes = block.global_scratch<Codes>(out.size);
    const auto sort = block.global_scratch<Sort>(out.size, scifi::bins);
    if (block.failed()) return;

    block.for_each(banks.size, [&](int b) {
      int i = offsets[b];
      scifi::for_hits(banks[b], detector,
                      [&](int place, int is_wide) { codes.unsorted[i++] = 2 * place + is_wide; });
    });
    block.for_each(out.size, [&](int i) {
      const int code = codes.unsorted[i], m = scifi::mat_of(code >> 2);
      if (m < 0 || m >= scifi::mats || detector.mats[m].half_pitch == 0) [[unlikely]] {
        int b = 0;
        while (offsets[b + 1] <= i) ++b;
        return block.flag(Cause::channel, banks[b]);
      }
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

    block.for_lanes(scifi::bins + 1, [&](Lanes at) { at.store(lookup.first, at.load(sort.offsets)); });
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
