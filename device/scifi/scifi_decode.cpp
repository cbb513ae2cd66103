// SciFi banks into hits, sorted by layer, half and x.
#include "device/common/bank_versions.h"
#include "device/common/channel_mask.h"
#include "device/scifi/collections.h"
#include "device/scifi/index.h"
#include "device/scifi/words.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

struct ScifiMask : ChannelMask {
  static constexpr const char* name = "scifi_mask";
};

struct ScifiDecode {
  static constexpr LaunchShape shape{.threads = 128, .shared_bytes = 21 << 10, .registers = 48};

  // A word's hits: the first one's code, and their number below that of the bank.
  SLUICE_ROW(Word, (int32_t, code), (int32_t, bank_and_size));
  static constexpr int size_bits = 6, size_mask = (1 << size_bits) - 1;
  // `place` is on the axis of the index.
  SLUICE_ROW(Hit, (int32_t, place), (int32_t, code));
  struct Words : Scratch {
    int size;
    Table<Word> rows = take(size);
  };
  struct Hits : Scratch {
    int most;
    int* size = take(1);
    Table<Hit> unsorted = take(most + 2 * widest_vector);
    int* codes = take(most);  // in their order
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
    d.scratch<Words>(Size{n.typical, raw.size.limit / 2});
    d.scratch<Hits>(n);
    d.scratch<Sort>(n, scifi::bins);
  }

  // Banks that name their links follow the others.
  SLUICE_DEVICE void enter_hits(const Block& block, const Bank& bank, int n) const {
    const int first = bank.version >= scifi::first_with_links ? scifi::boards : 0;
    block.enter_hits(occupancy, first + scifi::board_of(bank, block.read(geometry)), n);
  }

  // Where each bank's words begin among those of all. Ask block.failed() afterwards.
  SLUICE_DEVICE const int* check(Block& block, const BankList& banks) const {
    int* offsets = block.global_scratch<int>(banks.size + 1);
    if (block.failed()) return nullptr;
    const int version = usual_version(banks);
    block.for_each(banks.size, [&](int b) {
      const Cause cause = scifi::fault_of(banks[b], block.read(geometry));
      if (cause != Cause::none) block.flag(cause, banks[b]);
      if (banks[b].version != version && scifi::is_known(version)) block.flag(Cause::bank_version, banks[b]);
      offsets[b] = cause == Cause::none ? scifi::BankWords::size_of(banks[b]) : 0;
      if (cause == Cause::none) enter_hits(block, banks[b], offsets[b]);
    });
    block.exclusive_scan(offsets, banks.size);
    return offsets;
  }

  // Returns how many hits the words stand for.
  SLUICE_DEVICE int read_words(Block& block, const BankList& banks, const int* offsets,
                               const Words& words) const {
    const ScifiGeometry& detector = block.read(geometry);
    int surplus = 0;
    block.for_runs(banks.size, offsets, [&](int b) {
      return [&, b, bank = banks[b], board = scifi::board_of(banks[b], detector)](Lanes at) {
        const scifi::WordHits own =
            scifi::BankWords(bank).hits(at, offsets[b + 1] - offsets[b], detector, board);
        if (any(at.valid() && !own.is_sound)) block.flag(Cause::channel, bank);
        at.store(words.rows + offsets[b], {own.code, own.size | b << size_bits});
        if (!any(at.valid() && own.size != 1)) return;
        const int more = total(unless(!at.valid(), own.size - 1));
        enter_hits(block, bank, more);
        surplus += more;
      };
    });
    return words.size + block.total_of(surplus);
  }

  // Where a fibre crosses y = 0, and where it ends there.
  struct Fibre {
    Mask exists;
    Float x, z, y;
  };
  SLUICE_DEVICE Fibre fibre_of(const Block& block, Lanes at, Int code) const {
    const Int channel = code >> 2, mat = scifi::mat_of(channel),
              known = min(max(mat, Int(0)), Int(scifi::mats - 1));
    const Int first_word = known * int{sizeof(ScifiGeometry::Mat) / sizeof(float)};
    const auto* mats = reinterpret_cast<const float*>(block.read(geometry).mats);
    Float words[8];
    at.gather_eight(mats, first_word, words);
    const auto& [x0, xu, z0, zu, y0, yu, half_pitch, gap] = words;
    const Float sipm_pitch = at.gather_four(mats + 8, first_word)[0];
    const Float u = scifi::across_mat(channel, code >> 1 & 1, half_pitch, gap, sipm_pitch);
    return {mat == known && half_pitch > 0.F, fma(u, xu, x0), fma(u, zu, z0), fma(u, yu, y0)};
  }

  // The hit of each word that comes `rank` after its first, unless that is masked.
  SLUICE_DEVICE Sifted<Hit> hit_of(Block& block, const BankList& banks, Lanes at, const Word<Float>& word,
                                   int rank) const {
    const Int code = word.code + rank * scifi::WordHits::code_step, bank = word.bank_and_size >> size_bits;
    const Fibre fibre = fibre_of(block, at, code);
    Mask is_hit = (word.bank_and_size & size_mask) > rank;
    if (const ChannelMask& masked = block.read(mask); masked.is_set != 0) {
      const auto is_kept = [&](int is_there, int its_code, int b) {
        const bool is_masked =
            is_there != 0 && masked.has_channel(static_cast<int>(scifi::lhcb_id_prefix) + (its_code >> 2));
        if (is_masked) enter_hits(block, banks[b], -1);
        return unless(is_masked, is_there);
      };
      is_hit = for_each_lane(at, is_kept, ones(is_hit), code, bank) != 0;
    }
    for_passed(is_hit && !fibre.exists,
               [&](int lane) { block.flag(Cause::channel, banks[PerLane<int>(bank)[lane]]); });
    return {is_hit, {(scifi::place_of(scifi::mat_of(code >> 2) >> 6 & 31, fibre.x) & ~1) | (code & 1), code}};
  }

  // In an order that is left to chance. Returns how many there are.
  SLUICE_DEVICE int list_hits(Block& block, const BankList& banks, const Words& words,
                              const Hits& listed) const {
    const int firsts = block.collect(words.size, listed.unsorted, [&](Lanes at) {
      return hit_of(block, banks, at, at.load(words.rows), 0);
    });
    block.fill(listed.size, 1, firsts);
    block.for_lanes_once(words.size, [&](Lanes at) {
      const Word<Float> word = at.load(words.rows);
      SLUICE_SHORT_LOOP
      for (int rank = 1; any((word.bank_and_size & size_mask) > rank); ++rank) {
        const Sifted<Hit> hit = hit_of(block, banks, at, word, rank);
        OpenList{*listed.size, listed.most + Lanes::width}.add(
            at, hit.passed, [&](const Keep& keep) { keep(listed.unsorted, hit.row); });
      }
    });
    return *listed.size;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const BankList banks = block.read(raw);
    const int* offsets = check(block, banks);
    if (block.failed()) return;
    const auto words = block.global_scratch<Words>(offsets[banks.size]);
    if (block.failed()) return;
    const int most = read_words(block, banks, offsets, words);
    if (block.failed()) return;
    block.reserve(hits, most);
    if (block.failed()) return;
    const scifi::IndexOf<int> lookup{block.reserve(index, most + scifi::Index::words_without_hits).word};
    const auto listed = block.global_scratch<Hits>(most);
    if (block.failed()) return;
    const auto out = block.trim(hits, list_hits(block, banks, words, listed));
    const auto sort = block.scratch<Sort>(out.size, scifi::bins);
    if (block.failed()) return;

    // A bin is of one zone, so the low bits of a code set apart the hits of one place.
    constexpr int code_bits = 17;
    sort.by_key(
        block, [&](int i) { return listed.unsorted[i].place >> scifi::bin_bits; },
        [&](int i) {
          const Hit<float> hit = listed.unsorted[i];
          return (hit.place & ((1 << scifi::bin_bits) - 1)) << code_bits |
                 (hit.code & ((1 << code_bits) - 1));
        },
        [&](int i, int row) {
          const Hit<float> hit = listed.unsorted[i];
          lookup.place[row] = hit.place;
          listed.codes[row] = hit.code;
        });
    block.for_lanes(out.size, [&](Lanes at) {
      const Int code = at.load(listed.codes), channel = code >> 2;
      const Fibre fibre = fibre_of(block, at, code);
      at.store(out, {.lhcb_id = channel + static_cast<int>(scifi::lhcb_id_prefix),
                     .layer = scifi::mat_of(channel) >> 7,
                     .xAtYEq0 = fibre.x,
                     .zAtYEq0 = fibre.z,
                     .yEnd = fibre.y,
                     .half = code >> 1 & 1});
    });
    complete_index(block, lookup, sort);
  }

  // For one that has its places.
  SLUICE_DEVICE static void complete_index(const Block& block, const scifi::IndexOf<int>& lookup,
                                           const Sort& sort) {
    block.copy(lookup.first, sort.offsets, scifi::bins + 1);
    const BitMap map(lookup.map);
    map.clear(block, scifi::map_cells);
    block.for_each(
        2, [&](int end) { lookup.place[end == 0 ? -1 : sort.items] = end == 0 ? -(1 << 30) : 1 << 30; });
    block.for_each(sort.items, [&](int row) { map.set(lookup.place[row] >> scifi::cell_bits); });
  }
};

SLUICE_ALGORITHM(ScifiDecode, "scifi_decode",
                 "Decodes SciFi hits, and merges the two ends of wide clusters.");

}  // namespace sluice
