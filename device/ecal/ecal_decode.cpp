// ECAL banks into a digit per cell, and the cells above a threshold into hits for CLUE.
#include "device/clue/collections.h"
#include "device/ecal/collections.h"
#include "device/ecal/geometry.h"
#include "stream/kernel.h"

namespace sluice {

struct EcalDecode {
  static constexpr int unread = -ecal::long_offset - 1;  // below every count
  // A card's place is its bank, then the number of its pattern word there.
  static constexpr int word_bits = 14;

  Banks raw;
  Constants<EcalGeometry> geometry;
  Output<EcalDigits> digits;
  Output<CaloHits> hits;
  Output<EcalHitCells> hit_cells;
  Output<CellSizes> sizes;
  float threshold;
  int skips_digits;

  void declare(Declaration& d) {
    d.parameter(threshold, "threshold", 10, {0, 4096}, "counts",
                "A cell further above the pedestal is a hit. A count is about 2.5 MeV of transverse energy.");
    d.choice(skips_digits, "digits", {"all", "none"},
             "With none that output stays empty, and only the hits are unpacked.");
    raw = {ecal::bank, 0, {12000, 65536}};
    d.banks(raw, "ECAL");
    d.constants(geometry);
    const Size n{1200, ecal::cells};
    d.output(digits, "digits", {skips_digits != 0 ? 0 : ecal::cells, ecal::cells});
    d.output(hits, "hits", n);
    d.output(hit_cells, "hit_cells", n);
    d.auxiliary(sizes, "sizes", n);
    constexpr int bytes = 2 * (4 * (ecal::cells + ecal::cards) + 2 * scratch_padding);
    d.scratch({bytes, bytes});
  }

  // Where a channel's bits begin, or with 32 where the card's end.
  SLUICE_DEVICE static int first_bit(uint32_t pattern, int channel) {
    const auto before = static_cast<uint32_t>(pattern & ((uint64_t{1} << channel) - 1));
    return ecal::short_bits * channel +
           (ecal::long_bits - ecal::short_bits) * count_bits(static_cast<int>(before));
  }

  // Calls found(card, pattern word's number) for each block, and returns what is wrong with the bank.
  template <class Found>
  SLUICE_DEVICE static Cause walk(const Bank& bank, const EcalGeometry& detector, Found found) {
    if (bank.version != ecal::bank_version) return Cause::bank_version;
    if (bank.bytes == 0 || bank.bytes % 4 != 0) return Cause::bank_length;
    const int words = bank.bytes / 4;
    for (int at = 0; at < words;) {
      const int header = bank.words[at];
      const int pattern = at + 1 + ((header & 127) + 3) / 4;  // past the trigger's bytes
      if (pattern >= words) return Cause::bank_length;
      at = pattern + 1 + (first_bit(bank.words[pattern], ecal::channels) + 31) / 32;
      if (at > words) return Cause::bank_length;
      const int card = (header >> ecal::card_shift & 511) - ecal::first_card;
      if (card < 0 || card >= ecal::cards || !detector.has_card[card]) return Cause::channel;
      found(card, pattern);
    }
    return Cause::none;
  }

  // `block` begins with the pattern word.
  SLUICE_DEVICE static int unpack(const uint32_t* block, int channel) {
    const bool is_long = (block[0] >> channel & 1) != 0;
    const int bits = is_long ? ecal::long_bits : ecal::short_bits;
    const int first = first_bit(block[0], channel);
    const uint64_t both = uint64_t{block[1 + (first + bits - 1) / 32]} << 32 | block[1 + first / 32];
    const auto value = static_cast<int>(both >> first % 32 & ((1U << bits) - 1));
    return value - (is_long ? ecal::long_offset : ecal::short_offset);
  }

  // The same for a channel in each lane, from `first` on.
  SLUICE_DEVICE static Int unpack_lanes(const uint32_t* block, int first) {
#ifdef SLUICE_VECTORS
    const Mask is_long =
        (Int(hn::Shr(Int(static_cast<int>(block[0])).raw, Lanes::full(first).index().raw)) & 1) == 1;
    const Int bits = choose(is_long, ecal::long_bits, ecal::short_bits);
    const int start = first_bit(block[0], first);
    const Int bit = running_sum(bits) - bits + start % 32;
    const Int words = Lanes::full(1 + start / 32).load(reinterpret_cast<const int*>(block));
    const auto word = [&](Int at) {
      return Int(hn::TableLookupLanes(words.raw, hn::IndicesFromVec(Tag<int>(), at.raw)));
    };
    // The half word in which a channel begins, and the next.
    const Int low = word(bit >> 5);
    const Int both = choose((bit & 16) == 0, low, (low >> 16 & 0xFFFF) | word((bit >> 5) + 1) << 16);
    const Int value = hn::Shr(both.raw, (bit & 15).raw);
    return choose(is_long, (value & ((1 << ecal::long_bits) - 1)) - ecal::long_offset,
                  (value & ((1 << ecal::short_bits) - 1)) - ecal::short_offset);
#else
    return unpack(block, first);
#endif
  }

  SLUICE_DEVICE void run(Block& block) const {
    const EcalGeometry& detector = block.read(geometry);
    const BankList banks = block.read(raw);
    int* places = block.scratch<int>(ecal::cards);
    int* copies = block.scratch<int>(ecal::cards);
    int* adc = block.scratch<int>(ecal::cells);
    int* chosen = block.scratch<int>(ecal::cells);
    if (block.failed()) return;
    block.for_each(ecal::cards, [&](int card) { places[card] = copies[card] = 0; });
    block.fill(adc, ecal::cells, int{unread});

    block.for_each(banks.size, [&](int b) {
      const Cause cause = walk(banks[b], detector, [&](int card, int word) {
        // The last copy of a repeated card wins, so that every back end names the same bank.
        block.atomic_max(places[card], b << word_bits | word);
        block.atomic_add(copies[card], 1);
      });
      if (cause != Cause::none) block.flag(cause, banks[b]);
    });
    if (block.failed()) return;

    // Most channels are stored short, and then cannot reach a usual threshold.
    const bool skips_short =
        skips_digits != 0 && to_float(ecal::short_offset - 1) - detector.pedestal <= threshold;
    block.for_each(ecal::cards, [&](int card) {
      if (copies[card] == 0) return;
      const Bank bank = banks[places[card] >> word_bits];
      if (copies[card] > 1) block.flag(Cause::repeated_bank, bank);
      const auto* words = reinterpret_cast<const uint32_t*>(bank.words) + places[card] % (1 << word_bits);
      const auto keep = [&](int channel, int count) {
        const int cell = detector.cell_of[card][channel];
        if (cell >= 0) adc[cell] = count;
      };
      if (skips_short) {
        for (uint32_t left = words[0]; left != 0; left &= left - 1) {
          const int channel = lowest_bit(static_cast<int>(left));
          keep(channel, unpack(words, channel));
        }
        return;
      }
      for (int first = 0; first < ecal::channels; first += Lanes::width) {
        int counts[Lanes::width]{};
        Lanes::full(0).store(counts, unpack_lanes(words, first));
        for (int lane = 0; lane < Lanes::width; ++lane) keep(first + lane, counts[lane]);
      }
    });
    if (block.failed()) return;

    const auto all =
        block.reserve(digits, block.select(skips_digits != 0 ? 0 : ecal::cells, chosen,
                                           [&](Lanes at) { return at.load(adc) > int{unread}; }));
    if (block.failed()) return;
    block.for_lanes(all.size, [&](Lanes at) {
      const Int cell = at.load(chosen);
      const auto of_cell = [&](const auto* column) {
        return all.size == ecal::cells ? at.load(column) : at.gather(column, cell);
      };
      const Int counts = of_cell(adc);
      at.store(all.cell, cell);
      at.store(all.adc, counts);
      at.store(all.energy, of_cell(detector.gain) * (to_float(counts) - detector.pedestal));
    });

    const int n = block.select(ecal::cells, chosen, [&](Lanes at) {
      return to_float(at.load(adc)) - detector.pedestal > threshold;
    });
    const auto out = block.reserve(hits, n);
    const auto cells = block.reserve(hit_cells, n);
    const auto widths = block.reserve(sizes, n);
    if (block.failed()) return;
    block.for_each(n, [&](int i) {
      const int cell = chosen[i];
      out.x[i] = detector.x[cell];
      out.y[i] = detector.y[cell];
      out.layer[i] = 0;
      out.weight[i] = detector.gain[cell] * (to_float(adc[cell]) - detector.pedestal);
      cells.hit[i] = i;
      cells.cell[i] = cell;
      widths.fraction[i] = detector.fraction[cell];
    });
  }
};

SLUICE_ALGORITHM(EcalDecode, "ecal_decode",
                 "Decodes the ECAL's cells, and lists those above a threshold as hits.");

}  // namespace sluice
