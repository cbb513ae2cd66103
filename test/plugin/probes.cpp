// Algorithms that each expose one primitive to the tests, and three that are wrong on purpose.
#include "test/plugin/probes.h"

#include <atomic>
#include <cstdlib>

#include "device/common/claims.h"
#include "device/common/line_filter.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice::test {

// Buffers are sized for small events, so that a batch of large ones overflows.
template <class Collection>
struct Probe {
  static constexpr Size rows{16, max_probe_rows};

  Banks raw;
  Output<Collection> result;

  void declare(Declaration& d) {
    raw = {probe_bank, 0, Size{1 << 16, 1 << 18}};
    d.banks(raw, "probe");
    d.output(result, "result", rows);
    d.scratch(rows * 8 * sizeof(int) + 4096);
  }

  struct Words {
    const int* data;
    int size;
  };
  [[nodiscard]] SLUICE_DEVICE Words words(const Block& block) const {
    const Bank bank = block.read(raw)[0];
    return {bank.words, bank.bytes / 4};
  }
  SLUICE_DEVICE void write(Block& block, const int* values, int n) const {
    const auto out = block.reserve(result, n);
    if (!block.failed()) block.for_each(n, [&](int i) { out.value[i] = values[i]; });
  }
};

struct CopyReals : Probe<Reals> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    const auto out = block.reserve(result, in.size);
    if (!block.failed()) block.for_each(in.size, [&](int i) { out.value[i] = as_float(in.data[i]); });
  }
};
SLUICE_ALGORITHM(CopyReals, "probe_reals", "Copies floats.");

struct ForLanes : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    const auto out = block.reserve(result, in.size + guard_rows);
    if (block.failed()) return;
    block.fill(out.value, out.size, -1);
    block.for_lanes(in.size, [&](Lanes at) { at.store(out.value, at.load(in.data) * 3 + at.index()); });
  }
};
SLUICE_ALGORITHM(ForLanes, "probe_lanes", "Three times each word, plus its index.");

struct ForRuns : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const BankList banks = block.read(raw);
    int* offsets = block.scratch<int>(banks.size + 1);
    if (block.failed()) return;
    block.for_each(banks.size, [&](int b) { offsets[b] = banks[b].bytes / 4; });
    const auto out = block.reserve(result, block.exclusive_scan(offsets, banks.size));
    if (block.failed()) return;
    block.for_runs(banks.size, offsets, [&](int b) {
      return [bank = banks[b], to = out.value + offsets[b]](Lanes at) {
        at.store(to, at.load(bank.words) + at.index() * bank.source);
      };
    });
  }
};
SLUICE_ALGORITHM(ForRuns, "probe_runs", "Each word, plus its index in its bank times the bank's source.");

struct Select : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    int* chosen = block.scratch<int>(in.size);
    if (block.failed()) return;
    // Idle lanes load zeros, which pass this test.
    write(block, chosen,
          block.select(in.size, chosen, [&](Lanes at) { return (at.load(in.data) & 1) == 0; }));
  }
};
SLUICE_ALGORITHM(Select, "probe_select", "The indices of the even words.");

struct Scan : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    const auto out = block.reserve(result, in.size + 2);
    if (block.failed()) return;
    block.for_each(in.size, [&](int i) { out.value[i] = in.data[i]; });
    const int total = block.exclusive_scan(out.value, in.size);
    if (block.thread() == block.threads() - 1) out.value[in.size + 1] = total;
  }
};
SLUICE_ALGORITHM(Scan, "probe_scan", "The offsets, then the total as the last thread got it.");

template <bool has_keys>
struct Sorting : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    const auto out = block.reserve(result, in.size + sort_bins + 1);
    if (block.failed()) return;
    block.with_shared<Sort>(in.size, sort_bins)([&](const Sort& sort) {
      const auto bin_of = [&](int i) { return in.data[i] % sort_bins; };
      const auto place = [&](int i, int row) { out.value[row] = i; };
      if (has_keys) {
        sort.by_key(block, bin_of, [&](int i) { return in.data[i] / sort_bins; }, place);
      } else {
        sort.by_bin(block, bin_of, place);
      }
      block.for_each(sort_bins + 1, [&](int b) { out.value[in.size + b] = sort.offsets[b]; });
    });
  }
};
using SortByKey = Sorting<true>;
using SortByBin = Sorting<false>;
SLUICE_ALGORITHM(SortByKey, "probe_sort",
                 "The order by remainder and then quotient, followed by the bins' offsets.");
SLUICE_ALGORITHM(SortByBin, "probe_group", "The same by remainder alone.");

struct Spill : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    int* a = block.scratch<int>(in.size);
    int* b = block.scratch<int>(in.size);
    int* c = block.scratch<int>(in.size);
    if (block.failed()) return;
    block.for_each(in.size, [&](int i) { a[i] = in.data[i]; });
    block.for_each(in.size, [&](int i) { b[i] = 2 * a[in.size - 1 - i]; });
    block.for_each(in.size, [&](int i) { c[i] = a[i] + b[i]; });
    write(block, c, in.size);
  }
};
SLUICE_ALGORITHM(Spill, "probe_spill",
                 "Each word plus twice its mirror image, through three scratch arrays.");

struct Greedy : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    int* array = block.scratch<int>(in.data[0]);
    if (block.failed()) return;
    block.fill(array, in.data[0], 1);
    write(block, array, in.data[1]);
  }
};
SLUICE_ALGORITHM(Greedy, "probe_greedy", "Takes as much scratch and as many rows as its two words say.");

struct GreedyList {
  Banks raw;

  void declare(Declaration& d) {
    raw = {probe_bank, 0, {64, 64}};
    d.banks(raw, "probe");
    d.scratch(Size{20000, 20000});
  }
  SLUICE_DEVICE void run(Block& block) const {
    const int* words = block.read(raw)[0].words;
    if (words[1] != 0 && block.thread() == 0) block.flag(Cause::channel);
    block.with_shared<Sort>(words[0],
                            16)([&](const Sort& /*sort*/) { block.flag(Cause::too_many_combinations); });
  }
};
SLUICE_ALGORITHM(GreedyList, "probe_greedy_list",
                 "Flags the event before it takes a sort's scratch, or once it has that.");

struct Launches : Probe<Numbers> {
  struct Reserve {};
  struct Copy {};
  struct Add {};
  Counter odd;

  void declare(Declaration& d) {
    Probe::declare(d);
    d.counter(odd, "odd", "Odd words.");
  }
  void enqueue(Launcher& launcher) const {
    launcher.launch<Reserve>(*this);
    launcher.launch<Copy>(*this, 5);
    launcher.launch<Add>(*this, 3);
  }

  SLUICE_DEVICE void run(Block& block, Reserve /*step*/) const { block.reserve(result, words(block).size); }
  SLUICE_DEVICE void run(Block& block, Copy /*step*/) const {
    const Words in = words(block);
    const auto out = block.reopen(result);
    const Range mine = block.share(in.size);
    block.for_each(mine.size(),
                   [&](int i) { out.value[in.size - 1 - mine.begin - i] = in.data[mine.begin + i]; });
  }
  SLUICE_DEVICE void run(Block& block, Add /*step*/) const {
    const auto out = block.reopen(result);
    const Range mine = block.share(out.size);
    int found = 0;
    block.for_each(mine.size(), [&](int i) { found += out.value[mine.begin + i]++ & 1; });
    block.tally(odd, found);
  }
};
SLUICE_ALGORITHM(Launches, "probe_launches", "The words reversed, plus one, from several blocks per event.");

struct Math : Probe<Functions> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    const auto out = block.reserve(result, in.size / 2);
    if (block.failed()) return;
    block.for_lanes(out.size, [&](Lanes at) {
      const Float x = as_float(at.load(in.data));
      at.store(out.log, rough_log(abs(x)));
      at.store(out.azimuth, pseudo_azimuth(x, as_float(at.load(in.data + out.size))));
    });
  }
};
SLUICE_ALGORITHM(Math, "probe_math", "From all x and then all y: the logarithm of |x|, and the azimuth.");

struct Filter : Probe<Lines> {
  SLUICE_DEVICE void run(Block& block) const {
    const BankList banks = block.read(raw);
    int* first = block.scratch<int>(banks.size);
    int* size = block.scratch<int>(banks.size);
    const auto out = block.reserve(result, banks.size);
    if (block.failed()) return;
    const int* all = banks[0].words;
    block.for_each(banks.size, [&](int b) {
      first[b] = static_cast<int>(banks[b].words - all);
      size[b] = banks[b].bytes / 12;
    });
    block.for_lanes(banks.size, [&](Lanes at) {
      const Int hits = at.load(size);
      const auto get = [&](int h, int axis) {
        return as_float(at.gather(all, at.load(first) + min(Int(h), hits - 1) * 3 + axis));
      };
      LineFilter<Float> line{get(0, 0), get(0, 1), get(0, 2), 0.F, 0.F};
      for (int h = 0; any(hits > h); ++h)
        line.add_hit(hits > h, get(h, 0), get(h, 1), get(h, 2), filter_hit_variance, filter_scattering);
      at.store(out.x, line.x);
      at.store(out.y, line.y);
      at.store(out.tx, line.tx);
      at.store(out.ty, line.ty);
      at.store(out.var_position, line.var_position);
      at.store(out.covariance, line.covariance);
      at.store(out.var_slope, line.var_slope);
      at.store(out.chi2, line.chi2);
    });
  }
};
SLUICE_ALGORITHM(Filter, "probe_filter", "Each bank's line, at its last hit.");

struct MissingBarrier : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    int* copy = block.scratch<int>(in.size);
    const auto out = block.reserve(result, in.size);
    if (block.failed()) return;
    for (int i = block.thread(); i < in.size; i += block.threads()) copy[i] = in.data[i];
    // block.sync() belongs here.
    block.for_each(in.size, [&](int i) { out.value[i] = copy[in.size - 1 - i]; });
  }
};
SLUICE_ALGORITHM(MissingBarrier, "probe_missing_barrier", "The words reversed, if there is only one thread.");

struct UnwrittenScratch : Probe<Numbers> {
  SLUICE_DEVICE void run(Block& block) const {
    const Words in = words(block);
    int* sum = block.scratch<int>(1);
    if (block.failed()) return;
    // block.fill(sum, 1, 0) belongs here.
    block.for_each(in.size, [&](int i) { Block::atomic_add(*sum, in.data[i]); });
    write(block, sum, 1);
  }
};
SLUICE_ALGORITHM(UnwrittenScratch, "probe_unwritten", "The sum of the words, if memory starts as zeros.");

struct Fault : Probe<Numbers> {
  void enqueue(Launcher& launcher) const {
    static std::atomic<int> batches;
    // Not a parameter, since a resumed job must have the same ones.
    const char* sound = std::getenv("SLUICE_TEST_SOUND_BATCHES");
    if (sound != nullptr && batches++ >= std::stoi(sound)) throw std::runtime_error("the device is lost");
    launcher.launch(*this);
  }
  SLUICE_DEVICE void run(Block& block) const { block.reserve(result, 0); }
};
SLUICE_ALGORITHM(Fault, "probe_fault", "Nothing, until it fails as a device would.");

}  // namespace sluice::test
