// ECAL banks into a digit per cell, and the cells above a threshold into hits for CLUE.
#include "device/clue/collections.h"
#include "device/ecal/collections.h"
#include "device/ecal/recorded_bank.h"
#include "stream/kernel.h"

namespace sluice {

struct EcalDecode {
  static constexpr int unread = -ecal::long_offset - 1;  // below every count
  // A card's place is its bank, then the number of its pattern word there.
  static constexpr int word_bits = 14;

  static constexpr LaunchShape shape{.threads = 128, .shared_bytes = 14 << 10, .registers = 48};

  struct Counts : Scratch {
    int* places = take(ecal::cards);
    int* copies = take(ecal::cards);
    uint16_t* adc = take(ecal::cells);  // by cell: its count above `unread`
  };

  struct Lists : Scratch {
    int* read = take(ecal::cells);
    int* above_threshold = take(ecal::cells);
  };

  Banks raw;
  Constants<EcalGeometry> geometry;
  Constants<EcalCards> cards;
  Histogram occupancy;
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
    raw = {ecal::bank, ecal::recorded_bank, {12000, 65536}};
    d.banks(raw, "ECAL");
    d.constants(geometry);
    d.constants(cards);
    d.hits_per_source(occupancy, "ecal", ecal::cards);
    const Size n{1200, ecal::cells};
    d.output(digits, "digits", {skips_digits != 0 ? 0 : ecal::cells, ecal::cells});
    d.output(hits, "hits", n);
    d.output(hit_cells, "hit_cells", n);
    d.auxiliary(sizes, "sizes", n);
    d.scratch<Counts>();
    d.scratch<Lists>();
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
    if (bank.type == ecal::recorded_bank) return ecal::walk_recorded(bank, detector, found);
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

  // The counts of the lanes' channels. `block` begins with the pattern word.
  SLUICE_DEVICE static Int unpack(const int* block, Lanes at) {
    const Mask is_long = (Int(block[0]) >> at.index() & 1) == 1;
    const Int bits = choose(is_long, ecal::long_bits, ecal::short_bits);
    const int start = first_bit(block[0], at.first());
    const Int bit = running_sum(bits) - bits + (start & 31);
    const auto word_of = [&](Int place) { return Lanes::gather_near(block + 1 + (start >> 5), place >> 5); };
    // The half word in which a channel begins, and the next.
    const Int low = word_of(bit);
    const Int both = choose((bit & 16) == 0, low, (low >> 16 & 0xFFFF) | word_of(bit + bits - 1) << 16);
    const Int value = both >> (bit & 15);
    return choose(is_long, (value & ((1 << ecal::long_bits) - 1)) - ecal::long_offset,
                  (value & ((1 << ecal::short_bits) - 1)) - ecal::short_offset);
  }

  // Some cards serve only the monitoring, and are not in every event.
  SLUICE_DEVICE static bool reads_cells(const EcalGeometry& detector, int card) {
    for (int channel = 0; detector.has_card[card] && channel < ecal::channels; ++channel) {
      if (detector.cell_of[card][channel] >= 0) return true;
    }
    return false;
  }

  // Ask block.failed() afterwards.
  SLUICE_DEVICE void read_cards(Block& block, const Counts& counts) const {
    const EcalGeometry& detector = block.read(geometry);
    const BankList banks = block.read(raw);
    block.for_each(ecal::cards, [&](int card) { counts.places[card] = counts.copies[card] = 0; });
    block.fill(counts.adc, ecal::cells, uint16_t{0});
    block.for_each(banks.size, [&](int b) {
      const Cause cause = walk(banks[b], detector, [&](int card, int word) {
        // The last copy of a repeated card wins, so that every back end names the same bank.
        Block::atomic_max(counts.places[card], b << word_bits | word);
        Block::atomic_add(counts.copies[card], 1);
      });
      if (cause != Cause::none) block.flag(cause, banks[b]);
      if (ecal::has_other_byte_order(banks[b], banks[0])) block.flag(Cause::bank_version, banks[b]);
    });
    if (block.failed()) return;

    // Most channels are stored short, and then cannot reach a usual threshold.
    const bool skips_short =
        skips_digits != 0 && to_float(ecal::short_offset - 1) - detector.pedestal <= threshold;
    block.for_each(ecal::cards, [&](int card) {
      if (counts.copies[card] == 0) {
        // The detector's cabling says whether an event may do without the ECAL altogether.
        if (banks.size > 0 && reads_cells(detector, card))
          block.flag(Cause::missing_card, {banks.type, 0, ecal::first_card + card, 0, nullptr});
        return;
      }
      const Bank bank = banks[counts.places[card] >> word_bits];
      if (counts.copies[card] > 1) block.flag(Cause::repeated_bank, bank);
      const int* words = bank.words + (counts.places[card] & ((1 << word_bits) - 1));
      const auto keep = [&](int channel, int count) {
        const int cell = detector.cell_of[card][channel];
        if (cell >= 0) counts.adc[cell] = static_cast<uint16_t>(count - unread);
      };
      if (bank.type == ecal::recorded_bank) {
        if (!ecal::unpack_recorded(bank.version, words, detector.cell_of[card], keep))
          block.flag(Cause::missing_card, {banks.type, 0, ecal::first_card + card, 0, nullptr});
        return;
      }
      if (skips_short) return for_long_channels(reinterpret_cast<const uint32_t*>(words), keep);
      for_window(0, ecal::channels, [&](Lanes at) {
        PerLane<int> each(unpack(words, at));
        for_passed(true, [&](int lane) { keep(at.first() + lane, each[lane]); });
      });
    });
  }

  // Calls keep(channel, count) for those of a card that are stored long.
  template <class Keep>
  SLUICE_DEVICE static void for_long_channels(const uint32_t* block, Keep keep) {
    int longer = 0;  // than if all before were short
    for (uint32_t left = block[0]; left != 0;
         left &= left - 1, longer += ecal::long_bits - ecal::short_bits) {
      const int channel = lowest_bit(static_cast<int>(left)), first = ecal::short_bits * channel + longer;
      const uint64_t both =
          uint64_t{block[1 + ((first + ecal::long_bits - 1) >> 5)]} << 32 | block[1 + (first >> 5)];
      keep(channel,
           static_cast<int>(both >> (first & 31) & ((1U << ecal::long_bits) - 1)) - ecal::long_offset);
    }
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto lists = block.global_scratch<Lists>();
    if (block.failed()) return;
    block.with_shared<Counts>()([&](const Counts& counts) {
      read_cards(block, counts);
      if (!block.failed() && skips_digits == 0) write_digits(block, counts.adc, lists.read);
      if (!block.failed()) write_hits(block, counts.adc, lists.above_threshold);
    });
  }

  SLUICE_DEVICE void write_digits(Block& block, const uint16_t* adc, int* cells) const {
    const EcalGeometry& detector = block.read(geometry);
    const auto out =
        block.reserve(digits, block.select(ecal::cells, cells, [&](Lanes at) { return at.load(adc) > 0; }));
    if (block.failed()) return;
    block.for_lanes(out.size, [&](Lanes at) {
      const Int cell = at.load(cells);
      const auto of_cell = [&](const auto* column) {
        return out.size == ecal::cells ? at.load(column) : at.gather(column, cell);
      };
      const Int count = of_cell(adc) + int{unread};
      at.store(out, {.cell = cell,
                     .adc = count,
                     .energy = of_cell(detector.gain) * (to_float(count) - detector.pedestal)});
    });
  }

  SLUICE_DEVICE void write_hits(Block& block, const uint16_t* adc, int* cells) const {
    const EcalGeometry& detector = block.read(geometry);
    const float pedestal = detector.pedestal;
    const int n = block.select(ecal::cells, cells, [&](Lanes at) {
      return to_float(at.load(adc) + int{unread}) - pedestal > threshold;
    });
    const auto out = block.reserve(hits, n);
    const auto origins = block.reserve(hit_cells, n);
    const auto widths = block.reserve(sizes, n);
    if (block.failed()) return;
    block.for_each(n, [&](int i) {
      const int cell = cells[i];
      const float energy = detector.gain[cell] * (to_float(adc[cell] + unread) - pedestal);
      put(out, i, {detector.x[cell], detector.y[cell], 0, energy});
      put(origins, i, {.hit = i, .cell = cell});
      widths.fraction[i] = detector.fraction[cell];
      block.enter_hits(occupancy, block.read(cards).of_cell[cell], 1);
    });
  }
};

SLUICE_ALGORITHM(EcalDecode, "ecal_decode",
                 "Decodes the ECAL's cells, and lists those above a threshold as hits.");

}  // namespace sluice
