// The block's primitives against plain serial versions, and the faults that simt is there to catch.
#include <cmath>
#include <deque>
#include <numbers>
#include <numeric>
#include <random>

#include "stream/backend/gpu/collectives.h"
#include "stream/backend/simt/fibers.h"
#include "test/plugin/probes.h"
#include "test/support/trial.h"

namespace sluice::test::primitives_test {
namespace {

using Words = std::vector<int>;

template <class Word>
Event event_of(const std::vector<std::vector<Word>>& banks) {
  std::vector<OwnedBank> owned;
  owned.reserve(banks.size());
  for (int b = 0; b < std::ssize(banks); ++b) owned.push_back({probe_bank, 1, b, bytes_of(banks[b])});
  return join(owned);
}

Words numbers(const Outcome& outcome) {
  const auto rows = outcome.read<Numbers>();
  return {rows.value, rows.value + rows.size};
}

class Primitives : public OnBackend {
 protected:
  // Streams of simt differ in block size.
  Primitives() { job.engine = {.streams = 3, .batch_events = 4}; }

  int below(int bound) { return static_cast<int>(random() % bound); }

  Words random_words(int size, int bound = 1000) {
    Words words(size);
    for (int& word : words) word = below(bound);
    return words;
  }

  // Round the sizes of vectors, warps and blocks, and some others.
  std::vector<Words> inputs(int bound = 1000) {
    std::vector<Words> all;
    for (const int size : {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 127, 128, 129, 255, 256, 257})
      all.push_back(random_words(size, bound));
    for (int i = 0; i < 4; ++i) all.push_back(random_words(below(1500), bound));
    return all;
  }

  Result expect(const std::string& probe, const std::vector<Words>& all,
                const std::function<Words(const Words&)>& plain, const std::string& setting = "") {
    Events events;
    for (const Words& words : all) events.push_back(event_of<int>({words}));
    job.sequence = sequence_of({probe});
    if (!setting.empty()) job.sequence.set(setting);
    Result result = job.run(events);
    EXPECT_EQ(result.summary.flagged, 0);
    for (size_t i = 0; i < all.size(); ++i)
      EXPECT_EQ(numbers(result.events.at(i)), plain(all[i])) << all[i].size() << " words";
    return result;
  }

  // Some of the inputs fit shared memory, and some do not.
  void expect_in_every_shape(const std::string& probe, const std::function<Words(const Words&)>& plain,
                             int longest = 1500) {
    std::vector<Words> all = inputs();
    std::erase_if(all, [&](const Words& words) { return std::ssize(words) > longest; });
    for (int shape = 0; shape < probe_shapes; ++shape) {
      SCOPED_TRACE(shape);
      expect(probe, all, plain, probe + ".shape=" + std::to_string(shape));
    }
  }

  std::mt19937 random{1};
};
SLUICE_ON_EVERY_BACKEND(Primitives);
SLUICE_AT_EVERY_WIDTH(Primitives);

TEST_P(Primitives, ForLanesVisitsEachItemAndNoMore) {
  expect("probe_lanes", inputs(), [](Words words) {
    for (int i = 0; i < std::ssize(words); ++i) words[i] = 3 * words[i] + i;
    words.insert(words.end(), guard_rows, -1);
    return words;
  });
}

TEST_P(Primitives, ForRunsVisitsEachItemOfEachRun) {
  job.sequence = sequence_of({"probe_runs"});
  for (const int runs : {0, 1, 2, 15, 16, 17, 300}) {
    std::vector<Words> banks;
    Words expected;
    for (int run = 0; run < runs; ++run) {
      const Words& words = banks.emplace_back(random_words(below(20)));
      for (int i = 0; i < std::ssize(words); ++i) expected.push_back(words[i] + i * run);
    }
    EXPECT_EQ(numbers(job.run_one(event_of(banks))), expected) << runs << " runs";
  }
}

TEST_P(Primitives, SelectListsWhatPassesInOrder) {
  std::vector<Words> all = inputs();
  all.emplace_back(130, 0);
  all.emplace_back(130, 1);
  expect("probe_select", all, [](const Words& words) {
    Words even;
    for (int i = 0; i < std::ssize(words); ++i) {
      if (words[i] % 2 == 0) even.push_back(i);
    }
    return even;
  });
}

TEST_P(Primitives, ScanGivesOffsetsAndTotal) {
  expect("probe_scan", inputs(), [](const Words& words) {
    Words offsets{0};
    std::partial_sum(words.begin(), words.end(), std::back_inserter(offsets));
    offsets.push_back(offsets.back());
    return offsets;
  });
}

TEST_P(Primitives, SortIsStable) {
  std::vector<Words> all = inputs(5 * sort_bins);
  all.emplace_back(300, sort_bins - 1);
  // Bins on both sides of the size from which they count as crowded, and more than shared memory holds.
  for (const int size : {127, 128, 129, 700, 4000}) {
    Words& words = all.emplace_back(random_words(size, 90));
    for (int& word : words) word = word * sort_bins + (size < 4000 ? 5 : word % 11);
  }
  std::ranges::sort(all.emplace_back(random_words(200)));
  for (const bool has_keys : {true, false}) {
    expect(has_keys ? "probe_sort" : "probe_group", all, [&](const Words& words) {
      Words result(words.size());
      std::iota(result.begin(), result.end(), 0);
      std::ranges::stable_sort(
          result, {}, [&](int i) { return std::pair(words[i] % sort_bins, has_keys ? words[i] : 0); });
      for (int bin = 0; bin <= sort_bins; ++bin) {
        const auto is_before = [&](int word) { return word % sort_bins < bin; };
        result.push_back(static_cast<int>(std::ranges::count_if(words, is_before)));
      }
      return result;
    });
  }
}

TEST_P(Primitives, SubGroupsVoteShuffleScanAndReduce) {
  const auto plain = [](const Words& words) {
    Words result;
    int odd = 0, sum = 0, highest = 0;
    for (const int word : words) {
      odd += word % 2;
      sum += word;
      highest = std::max(word, highest);
      result.insert(result.end(), {odd, sum, sum - word, highest});
    }
    return result;
  };
  expect_in_every_shape("probe_sub_groups", plain, few_on_simt(129, 17));
}

// What HIP and SYCL give to the collectives that they share.
struct EmulatedWave {
  Crew* crew;
  int own;

  [[nodiscard]] int width() const { return crew->threads(); }
  [[nodiscard]] int lane() const { return own; }
  [[nodiscard]] uint64_t ballot(bool yes) const {
    const auto votes = crew->exchange(own, yes ? uint64_t{1} << own : 0);
    return std::accumulate(votes.begin(), votes.end(), uint64_t{0});
  }
  template <class T>
  [[nodiscard]] T shuffle(T value, int from) const {
    return static_cast<T>(crew->exchange(own, value)[from]);
  }
};
struct EmulatedThreads {
  Crew *block, *wave;
  uint64_t* shared;
  int number;

  [[nodiscard]] int thread() const { return number; }
  [[nodiscard]] int threads() const { return block->threads(); }
  [[nodiscard]] WarpOf<EmulatedWave> warp() const { return {{wave, number % wave->threads()}}; }
  void sync() const { block->sync(number); }
  [[nodiscard]] uint64_t* exchange() const { return shared; }
};

TEST(SharedCollectives, HoldAtEveryWidth) {
  const auto value_of = [](int thread) { return thread * 37 % 11 - 3; };
  for (const auto& [threads, width] : {std::pair{32, 8}, {128, 16}, {32, 32}, {64, 64}, {128, 64}}) {
    Fibers fibers;
    Crew block(threads, &fibers);
    std::deque<Crew> waves;
    for (int first = 0; first < threads; first += width) waves.emplace_back(width, &fibers);
    std::array<uint64_t, 8> words{};
    fibers.run(threads, [&, n = threads, w = width](int own) {
      const TeamOf<EmulatedThreads> team({&block, &waves[own / w], words.data(), own}, nullptr, 0);
      int before = 0, all = 0, positive_before = 0, positive = 0, total = 0;
      uint64_t mates = 0;
      for (int t = 0; t < n; ++t) {
        if (t == own) before = all, positive_before = positive;
        all += value_of(t), positive += value_of(t) > 0 ? 1 : 0;
        if (t / w == own / w && value_of(t) == value_of(own)) mates |= uint64_t{1} << t % w;
      }
      EXPECT_EQ(team.scan(value_of(own), total), before);
      EXPECT_EQ(total, all);
      EXPECT_EQ(team.count_before(value_of(own) > 0, total), positive_before);
      EXPECT_EQ(total, positive);
      EXPECT_EQ(team.total_of(value_of(own)), all);
      EXPECT_EQ(team.sum(uint64_t{1} << 40), static_cast<uint64_t>(n) << 40);
      EXPECT_EQ(team.broadcast(77 + own), 77);
      EXPECT_TRUE(team.vote(own == n - 1));
      EXPECT_FALSE(team.vote(false));
      EXPECT_EQ(team.warp().match(value_of(own)), mates);
    });
  }
}

TEST_P(Primitives, RowsAreCollectedInPlaceAndGathered) {
  expect_in_every_shape("probe_rows", [](const Words& words) {
    Words result;
    for (int i = static_cast<int>(words.size()) - 1; i >= 0; --i) {
      if ((words[i] & 5) == 0) result.push_back(1000 * i + words[i] / 2);
    }
    return result;
  });
}

TEST_P(Primitives, SiftKeepsTheFirstThatPassAndCountsAll) {
  const auto plain = [](const Words& words) {
    const auto n = static_cast<int>(words.size());
    Words result;
    for (int i = 0; i < n; ++i) {
      Words found;
      for (const Range window :
           {Range{i, std::min(i + words[i] % 50, n)}, {std::max(i + 1 - words[i] % 4, 0), i}}) {
        for (int j = window.begin; j < window.end; ++j) {
          if (words[j] % 4 == words[i] % 4) found.push_back(j);
        }
      }
      const auto size = static_cast<int>(found.size());
      found.resize(most_sifted, -1);
      result.insert(result.end(), found.begin(), found.end());
      result.push_back(size);
    }
    return result;
  };
  expect_in_every_shape("probe_sift", plain, few_on_simt(1500, 33));
}

TEST_P(Primitives, ForPairsVisitsEachPairOnce) {
  const auto plain = [](Words words) {
    for (int& word : words) {
      int sum = 0;
      for (int i = 0; i < word % 7; ++i) {
        for (int j = 0; j < word % 11; ++j) sum += (11 * i + j + 1) * (11 * i + j + 1);
      }
      word = sum;
    }
    return words;
  };
  expect_in_every_shape("probe_pairs", plain, few_on_simt(1500, 33));
}

TEST_P(Primitives, EachLaneSeesItsOwnWindowAndBits) {
  const auto plain = [](const Words& words) {
    const int n = static_cast<int>(words.size());
    std::vector<bool> map(8 * n + 64);
    for (int i = 0; i < n; ++i) map[16 + 8 * i + words[i] % 7] = true;
    Words sums(3 * words.size());
    for (int i = 0; i < n; ++i) {
      const int begin = std::max(i - words[i] % (n % 2 == 0 ? 4 : 256), 0);
      for (int j = begin; j < std::min(begin + words[i] / 32, n); ++j) {
        sums[i] += words[j] * (j - begin + 1);
        if ((words[i] + words[j]) % 2 != 0) sums[n + i] += j;
      }
      for (int bit = 0; bit < 17; ++bit)
        sums[2 * n + i] |= map[8 * begin + words[i] % 16 + bit] ? 1 << bit : 0;
    }
    return sums;
  };
  expect_in_every_shape("probe_windows", plain, few_on_simt(1500, 33));
}

TEST_P(Primitives, EachHitGoesToOneClaimEvenAmongEqualRanks) {
  for (const char* probe : {"probe_claims", "probe_wide_claims"}) {
    expect_in_every_shape(
        probe,
        [](const Words& words) {
          Words wins(words.size(), 1);
          for (size_t i = 0; i < words.size(); ++i) {
            for (size_t j = 0; j < words.size(); ++j) {
              const bool is_better = std::pair(words[j] % 3, j) < std::pair(words[i] % 3, i);
              if (is_better && words[j] % claimed_hits == words[i] % claimed_hits) wins[i] = 0;
            }
          }
          return wins;
        },
        257);
  }
}

TEST_P(Primitives, ScratchSpillsPastSharedMemory) {
  constexpr int fitting = LaunchShape{}.shared_bytes / sizeof(int);
  std::vector<Words> all;
  for (const int arrays : {3, 2, 1}) {
    for (const int more : {-40, -17, -16, 0, 1}) all.push_back(random_words(fitting / arrays + more));
  }
  all.insert(all.end(), 5, random_words(16000));
  expect("probe_spill", all, [](const Words& words) {
    Words sums = words;
    for (size_t i = 0; i < words.size(); ++i) sums[i] += 2 * words[words.size() - 1 - i];
    return sums;
  });
}

TEST_P(Primitives, LaunchesShareAnEventAndCountersAddUp) {
  std::vector<Words> all = inputs();
  all.insert(all.end(), 5, random_words(15000));  // discarded attempts must not count
  const RunSummary summary = expect("probe_launches", all, [](Words words) {
                               std::ranges::reverse(words);
                               for (int& word : words) ++word;
                               return words;
                             }).summary;
  uint64_t odd = 0;
  for (const Words& words : all) odd += std::ranges::count_if(words, [](int word) { return word % 2 != 0; });
  EXPECT_GT(summary.overflows, 0);
  EXPECT_EQ(summary.totals.back(), odd);
}

TEST_P(Primitives, DeclaredLimitsFlagTheEvent) {
  job.sequence = sequence_of({"probe_greedy"});
  const auto asking = [](int scratch, int rows) { return event_of<int>({{scratch, rows}}); };
  constexpr int most = max_probe_rows;
  const Result result =
      job.run({asking(most, most), asking(most + 1, most + 1), asking(9 * most, 1), asking(2, 2)});
  EXPECT_EQ(numbers(result.events[0]), Words(most, 1));
  EXPECT_EQ(result.events[1].cause, Cause::too_many_rows);
  EXPECT_CONTAINS(result.events[1].reason, "probe_greedy.result");
  EXPECT_EQ(result.events[2].cause, Cause::too_much_scratch);
  EXPECT_EQ(numbers(result.events[3]), Words(2, 1));
}

TEST_P(Primitives, ListsMeetTheirLimitAlikeAndAFlaggedEventSkipsTheirBody) {
  job.sequence = sequence_of({"probe_greedy_list"});
  const Result result =
      job.run({event_of<int>({{1000, 0}}), event_of<int>({{1500, 0}}), event_of<int>({{10, 1}})});
  EXPECT_EQ(result.events[0].cause, Cause::too_many_combinations);
  EXPECT_EQ(result.events[1].cause, Cause::too_much_scratch);
  EXPECT_EQ(result.events[2].cause, Cause::channel);
}

TEST_P(Primitives, DigestSeesEachValueAndItsPlace) {
  job.sequence = sequence_of({"probe_reals"});
  const auto of = [](const std::vector<float>& values) { return event_of<float>({values}); };
  std::vector<float> values(40);
  std::iota(values.begin(), values.end(), 1.F);
  Events events{of(values), of({}), of({0}), of({0, 0}), of({1, 2}), of({2, 1})};
  for (size_t i = 0; i < values.size(); ++i) {
    std::vector<float> changed = values;
    changed[i] = i % 2 == 0 ? std::nextafter(changed[i], 0.F) : -changed[i];
    events.push_back(of(changed));
  }
  std::set<uint64_t> hashes;
  for (const Outcome& outcome : job.run(events).events) hashes.insert(outcome.hash);
  EXPECT_EQ(hashes.size(), events.size());

  const auto digest = [&](const Events& some) { return job.run(some).summary.digest; };
  EXPECT_NE(digest({events[0], events[1]}), digest({events[1], events[0]}));
  EXPECT_NE(digest({events[0], events[1]}), digest({events.back(), events[1]}));
  EXPECT_EQ(digest({of({0.F, std::nanf("1")})}), digest({of({-0.F, -std::nanf("2")})}));
}

TEST_P(Primitives, FunctionsFollowLibm) {
  constexpr int n = 2000;
  constexpr double step = 2 * std::numbers::pi / n;
  std::vector<float> xy(size_t{2} * n);
  for (int i = 0; i < n; ++i) {
    const double radius = std::exp(below(30000) / 1000. - 15);
    xy[i] = static_cast<float>(radius * std::cos(i * step));
    xy[n + i] = static_cast<float>(radius * std::sin(i * step));
  }
  job.sequence = sequence_of({"probe_math"});
  const Outcome outcome = job.run_one(event_of<float>({xy}));
  const auto out = outcome.read<Functions>();
  ASSERT_EQ(out.size, n);
  EXPECT_NEAR(out.azimuth[0], 0, 1e-6);
  double worst_log = 0;
  for (int i = 0; i < n; ++i) {
    worst_log = std::max(worst_log, std::abs(out.log[i] - std::log(std::abs(double{xy[i]}))));
    const double per_radian = ((i + 1 < n ? out.azimuth[i + 1] : 4) - out.azimuth[i]) / step;
    ASSERT_NEAR(per_radian, 0.75, 0.251) << i * step;
  }
  EXPECT_LT(worst_log, 7e-4) << "the accuracy that math.h states";
  job.backend = "cpu";
  EXPECT_EQ(job.run_one(event_of<float>({xy})), outcome);
}

// One projection, by the textbook: predict, gain, update.
struct TextbookFilter {
  double position, slope = 0, c00 = 1e4, c01 = 0, c11 = 1, chi2 = 0;

  void add(double dz, double measured) {
    c11 += filter_scattering;
    position += slope * dz;
    c00 += 2 * dz * c01 + dz * dz * c11;
    c01 += dz * c11;
    const double variance = c00 + filter_hit_variance;
    const double k0 = c00 / variance, k1 = c01 / variance, residual = measured - position;
    position += k0 * residual;
    slope += k1 * residual;
    chi2 += residual * residual / variance;
    c11 -= k1 * c01;
    c01 -= k0 * c01;
    c00 -= k0 * c00;
  }
};

TEST_P(Primitives, LineFilterEqualsTheTextbookInDoublePrecision) {
  std::normal_distribution<double> normal;
  std::vector<std::vector<float>> tracks(203);
  for (std::vector<float>& hits : tracks) {
    const double tx = 0.05 * normal(random), ty = 0.05 * normal(random), way = below(2) == 0 ? 1 : -1;
    double z = 100 * normal(random);
    for (int left = 3 + below(20); left > 0; --left, z += way * (12 + below(40))) {
      for (const double value : {tx * z + 0.012 * normal(random), ty * z + 0.012 * normal(random), z})
        hits.push_back(static_cast<float>(value));
    }
  }
  job.sequence = sequence_of({"probe_filter"});
  const Outcome outcome = job.run_one(event_of(tracks));
  const auto out = outcome.read<Lines>();
  ASSERT_EQ(out.size, tracks.size());
  for (int t = 0; t < out.size; ++t) {
    const std::vector<float>& hits = tracks[t];
    TextbookFilter x{hits[0]}, y{hits[1]};
    for (size_t h = 0; h < hits.size(); h += 3) {
      const double dz = h == 0 ? 0 : static_cast<double>(hits[h + 2]) - hits[h - 1];
      x.add(dz, hits[h]);
      y.add(dz, hits[h + 1]);
    }
    EXPECT_NEAR(out.x[t], x.position, 3e-5);
    EXPECT_NEAR(out.y[t], y.position, 3e-5);
    EXPECT_NEAR(out.tx[t], x.slope, 1e-6);
    EXPECT_NEAR(out.ty[t], y.slope, 1e-6);
    EXPECT_NEAR(out.var_position[t] / x.c00, 1, 1e-4);
    EXPECT_NEAR(out.covariance[t] / x.c01, 1, 1e-4);
    EXPECT_NEAR(out.var_slope[t] / x.c11, 1, 1e-4);
    EXPECT_NEAR(out.chi2[t], x.chi2 + y.chi2, 0.01);
  }
}

// Any thread that runs ahead of another spoils an event, so among this many some are sure to be wrong.
int64_t wrongly_reversed(const std::string& backend) {
  Words words(240);
  std::iota(words.begin(), words.end(), 0);
  const Trial job{.backend = backend, .sequence = sequence_of({"probe_missing_barrier"})};
  const Result result = job.run(Events(200, event_of<int>({words})));
  std::ranges::reverse(words);
  return std::ranges::count_if(result.events, [&](const Outcome& event) { return numbers(event) != words; });
}

TEST(Threads, SimtCatchesAMissingBarrierThatCpuHides) {
  EXPECT_EQ(wrongly_reversed("cpu"), 0);
#ifdef SLUICE_THREAD_SANITIZER
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The sanitizer changes the exit status after a report.
  EXPECT_DEATH(std::exit(wrongly_reversed("simt") < 0), "ThreadSanitizer: data race");
#else
  EXPECT_GT(wrongly_reversed("simt"), 0);
#endif
}

TEST(Threads, SimtCatchesAReadOfUnwrittenScratchThatCpuHides) {
  Trial job{.sequence = sequence_of({"probe_unwritten"})};
  job.options.arena_fill = 0;
  const Event event = event_of<int>({{1, 2, 3}});
  EXPECT_EQ(numbers(job.run_one(event)), Words{6});
  job.backend = "simt";
  EXPECT_NE(numbers(job.run_one(event)), Words{6});
}

TEST(Threads, ARepetitionWithAnotherResultFailsTheRun) {
  Trial job{.sequence = sequence_of({"probe_unwritten"})};
  job.options.arena_fill = 0;
  job.options.repeat = 2;
  EXPECT_THROW(std::ignore = job.run_one(event_of<int>({{1, 2, 3}})), std::runtime_error);
}

}  // namespace
}  // namespace sluice::test::primitives_test
