// Probes of shapes, sub-groups, rows, short lists and claims. Each exists in every shape, under one name.
#include "device/common/claims.h"
#include "device/common/math.h"
#include "stream/backend/bit_map.h"
#include "stream/backend/lane_windows.h"
#include "stream/kernel.h"
#include "test/plugin/probes.h"

namespace sluice::test {

// Runs Body::run(block, words, n, result) in the shape that a parameter picks.
template <class Body>
struct InAnyShape {
  template <int threads, int shared_bytes>
  struct Shaped {
    static constexpr LaunchShape shape{.threads = threads, .shared_bytes = shared_bytes, .registers = 128};
  };

  Banks raw;
  Output<Numbers> result;
  int shape;  // no LaunchShape, and so not taken for one

  void declare(Declaration& d) {
    d.parameter(shape, "shape", 0, {0, probe_shapes - 1}, "Which launch shape to take.");
    raw = {probe_bank, 0, Size{1 << 14, 1 << 16}};
    d.banks(raw, "probe");
    d.output(result, "result", {4096, 1 << 20});
    d.scratch<typename Body::Memory>(Size{1 << 10, 1 << 14});
  }
  void enqueue(Launcher& launcher) const {
    if (shape == 0) launcher.launch<Shaped<LaunchShape::one_sub_group, 2048>>(*this);
    if (shape == 1) launcher.launch<Shaped<64, 0>>(*this);
    if (shape == 2) launcher.launch<Shaped<256, 8192>>(*this);
  }
  template <class Step>
  SLUICE_DEVICE void run(Block& block, Step /*step*/) const {
    const Bank bank = block.read(raw)[0];
    block.with_shared<typename Body::Memory>(bank.bytes / 4)(
        [&](const typename Body::Memory& memory) { Body::run(block, bank.words, memory, result); });
  }
};

struct BySubGroup {
  using Memory = ScratchArray<int>;

  SLUICE_DEVICE static void run(Block& block, const int* words, const Memory& memory,
                                const Output<Numbers>& result) {
    const auto out = block.reserve(result, 4 * memory.size);
    if (block.failed()) return;
    const SubGroup group = block.sub_group();
    block.for_each_by_sub_group(memory.size, [&](int item) {
      int odd = 0, sum = 0, last_offset = 0, highest = 0;
      for (int first = 0; first <= item; first += group.width()) {
        const int i = first + group.lane(), word = i <= item ? words[i] : 0;
        int total = 0;
        const int before = group.scan(word, total);
        last_offset = sum + group.shuffle(before, min(item - first, group.width() - 1));
        sum += total;
        odd += count_bits(group.ballot(word % 2 != 0));
        highest = max(highest, group.reduce(word, [](int a, int b) { return a > b ? a : b; }));
      }
      group.for_each(4, [&](int k) {
        out.value[4 * item + k] = k == 0 ? odd : (k == 1 ? sum : (k == 2 ? last_offset : highest));
      });
    });
  }
};
using SubGroups = InAnyShape<BySubGroup>;
SLUICE_ALGORITHM(SubGroups, "probe_sub_groups",
                 "Up to each word: the odd ones, the sum, the sum without it, the highest.");

SLUICE_ROW(Halved, (int32_t, index), (float, half), (int32_t, word));

struct ByRows {
  struct Memory : Scratch {
    int size;
    Table<Halved> rows = take(size);
  };

  SLUICE_DEVICE static void run(Block& block, const int* words, const Memory& memory,
                                const Output<Numbers>& result) {
    const int even = block.collect(memory.size, memory.rows, [&](Lanes at) {
      const Int word = at.load(words);
      return Sifted<Halved>{(word & 1) == 0, {at.index(), to_float(word) * 0.5F, word}};
    });
    const int kept = block.collect(even, memory.rows, [&](Lanes at) {
      return Sifted<Halved>{(at.load(memory.rows).word & 4) == 0, at.load(memory.rows)};
    });
    const auto out = block.reserve(result, kept);
    if (block.failed()) return;
    block.for_lanes(kept, [&](Lanes at) {
      const Halved<Float> row = at.gather(memory.rows, Int(kept - 1) - at.index());
      at.store(out, {.value = row.index * 1000 + to_int(row.half, 0, 999)});
    });
  }
};
using Rows = InAnyShape<ByRows>;
SLUICE_ALGORITHM(Rows, "probe_rows",
                 "From the last word without bits 0 and 2: 1000 times its index plus its half.");

struct BySifting {
  struct Memory : Scratch {
    int size;
    ShortLists<Halved> lists{take(ShortLists<Halved>::rows_for(size, most_sifted)), take(size), most_sifted};
  };

  SLUICE_DEVICE static void run(Block& block, const int* words, const Memory& memory,
                                const Output<Numbers>& result) {
    const int n = memory.size;
    const auto out = block.reserve(result, n * (most_sifted + 1));
    if (block.failed()) return;
    block.fill(memory.lists.sizes, n, 0);
    const auto prepare = [&](int list) {
      return [=](Lanes at) {
        return Sifted<Halved>{(at.load(words) & 3) == (words[list] & 3), {at.index(), 0.F, 0}};
      };
    };
    block.sift(n, memory.lists, [&](int i) { return Range{i, min(i + words[i] % 50, n)}; }, prepare);
    block.sift(n, memory.lists, [&](int i) { return Range{max(i + 1 - words[i] % 4, 0), i}; }, prepare);
    block.for_each(out.size, [&](int i) {
      const int list = i / (most_sifted + 1), row = i % (most_sifted + 1), size = memory.lists.sizes[list];
      out.value[i] = row == most_sifted ? size : (row < size ? memory.lists[list][row].index : -1);
    });
  }
};
using Sifting = InAnyShape<BySifting>;
SLUICE_ALGORITHM(Sifting, "probe_sift",
                 "For each word, the first in two windows that end in the same two bits, and their number.");

struct ByPairs {
  using Memory = ScratchArray<int>;

  SLUICE_DEVICE static void run(Block& block, const int* words, const Memory& memory,
                                const Output<Numbers>& result) {
    const auto out = block.reserve(result, memory.size);
    if (block.failed()) return;
    block.fill(out.value, out.size, 0);
    block.for_pairs(
        out.size, [&](int item) { return words[item] % 7; }, [&](int item) { return words[item] % 11; },
        [&](int item, int i, int j) { Block::atomic_add(out.value[item], square(11 * i + j + 1)); });
  }
};
using Pairs = InAnyShape<ByPairs>;
SLUICE_ALGORITHM(Pairs, "probe_pairs", "A sum over the pairs of numbers below two remainders of each word.");

// A word's low bits say how far before it its window starts, and its high ones how long that is.
struct ByWindows {
  struct Memory : Scratch {
    int size;
    int bits = 8 * size + 64;
    Table<Halved> rows = take(size);
    int* map = take(BitMap<int>::words_for(bits));
  };

  SLUICE_DEVICE static void run(Block& block, const int* words, const Memory& memory,
                                const Output<Numbers>& result) {
    const int n = memory.size;
    const auto out = block.reserve(result, 3 * n);
    if (block.failed()) return;
    int *walked = out.value, *sifted = walked + n, *neighbours = sifted + n;
    const BitMap map(memory.map);
    map.clear(block, memory.bits);
    block.for_each(n, [&](int i) {
      put(memory.rows, i, {i, 0.F, words[i]});
      sifted[i] = 0;
      map.set(16 + 8 * i + words[i] % 7);
    });
    const SubGroup group = block.sub_group();
    block.for_lanes_together(n, [&](Lanes at, Mask is_own) {
      // Windows lie close together in events of an even size.
      const Int word = at.load(words), begin = max(at.index() - (word & (n % 2 == 0 ? 3 : 255)), Int(0));
      const Int end = min(begin + (word >> 5), Int(n));
      Int sum = 0;
      for_own_window(at, memory.rows, begin, end, [&](Mask is_inside, Int item, const Halved<Float>& row) {
        sum = sum + unless(!is_inside, row.word * (item - begin + 1));
      });
      if (any(is_own)) {
        at.store(walked, sum);
        at.store(neighbours, map.from(at, (begin << 3) + (word & 15), 100) & 0x1FFFF);
      }
      sift_windows(
          group, at, {begin, choose(is_own, end, begin)},
          [words, own = GroupValue(group, word)](int lane, Lanes others) {
            return ((others.load(words) + own.integer(lane)) & 1) != 0;
          },
          [&](int owner, int item) { Block::atomic_add(sifted[owner], item); });
    });
  }
};
using OwnWindows = InAnyShape<ByWindows>;
SLUICE_ALGORITHM(OwnWindows, "probe_windows",
                 "Two sums over a window before each word, and some bits of a map there.");

template <class Word>
struct ByClaims {
  struct Memory : Scratch {
    int size;
    Claims<Word> owners{take(claimed_hits)};
  };

  SLUICE_DEVICE static void run(Block& block, const int* words, const Memory& memory,
                                const Output<Numbers>& result) {
    const auto out = block.reserve(result, memory.size);
    if (block.failed()) return;
    const auto bid = [&](int i) { return Claims<Word>::bid(words[i] % 3, i); };
    memory.owners.clear(block, claimed_hits);
    block.for_each(out.size, [&](int i) { memory.owners.claim(words[i] % claimed_hits, bid(i)); });
    block.for_each(out.size,
                   [&](int i) { out.value[i] = ones(memory.owners.holds(words[i] % claimed_hits, bid(i))); });
  }
};
using NarrowClaims = InAnyShape<ByClaims<int>>;
using WideClaims = InAnyShape<ByClaims<uint64_t>>;
SLUICE_ALGORITHM(NarrowClaims, "probe_claims",
                 "Whether each word, ranked by one remainder, wins the hit of another.");
SLUICE_ALGORITHM(WideClaims, "probe_wide_claims", "The same with bids of 64 bits.");

}  // namespace sluice::test
