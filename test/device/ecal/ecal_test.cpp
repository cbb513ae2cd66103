// The ECAL: its geometry file, its banks sound and damaged, and its clusters on LHCb's sample.
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>
#include <set>

#include "device/clue/collections.h"
#include "device/ecal/collections.h"
#include "host/io/scratch_folder.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::ecal_test {
namespace {

using Words = std::vector<uint32_t>;

// A card's block, written bit by bit. The nominal card 129 + k reads cells 32 k to 32 k + 31.
Words card(uint32_t code, const std::vector<int>& adc = std::vector(32, 0), uint32_t trigger_bytes = 0) {
  Words words{code << 14 | trigger_bytes};
  words.resize(1 + (trigger_bytes + 3) / 4, ~0U);
  uint32_t pattern = 0;
  std::vector<bool> bits;
  for (size_t i = 0; i < 32; ++i) {
    const bool wide = adc[i] < -8 || adc[i] > 7;
    if (wide) pattern |= 1U << i;
    for (int b = 0; b < (wide ? 12 : 4); ++b) bits.push_back(((adc[i] + (wide ? 256 : 8)) >> b & 1) != 0);
  }
  words.push_back(pattern);
  for (size_t b = 0; b < bits.size(); ++b) {
    if (b % 32 == 0) words.push_back(0);
    if (bits[b]) words.back() |= 1U << b % 32;
  }
  return words;
}

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

OwnedBank bank_of(int source, const Words& words) { return {21, 2, source, bytes_of(words)}; }

// The nominal cards from that code on, without a signal.
Words quiet_from(uint32_t first) {
  Words words;
  for (uint32_t code = first; code < 129 + 188; ++code) words = words + card(code);
  return words;
}

class Ecal : public OnBackend {
 protected:
  Ecal() { job.sequence = load_sequence("ecal", {}); }

  Result run_sample() {
    geometry = read_lhcb_geometry(lhcb_data("geometry"));
    job.geometry = &geometry;
    return job.run(read_events(lhcb_data("minbias_retina_truth.mdf")));
  }

  LhcbGeometry geometry{};
};
SLUICE_ON_EVERY_BACKEND(Ecal);

TEST_P(Ecal, DecodesWhatWasEncoded) {
  std::mt19937 random(1);
  std::vector<OwnedBank> banks;
  std::map<int, int> sent;
  for (int k = 0; k < 188; ++k) {
    std::vector<int> adc(32);
    for (int i = 0; i < 32; ++i) {
      const int draw = static_cast<int>(random() % 4096);
      const bool wide = static_cast<int>(random() % 4) < k % 5;
      adc[i] = sent[32 * k + i] = k == 4 ? (i % 2 == 0 ? -256 : 3839) : wide ? draw - 256 : draw % 16 - 8;
    }
    if (k % 7 == 0) banks.push_back(bank_of(200 - k, {}));
    std::ranges::copy(bytes_of(card(129 + k, adc, k % 128)), std::back_inserter(banks.back().payload));
  }
  const Outcome outcome = job.run_one(join(banks));
  const auto digits = outcome.read<EcalDigits>();
  const auto hits = outcome.read<CaloHits>();
  const auto cells = outcome.read<EcalHitCells>();
  const EcalGeometry& detector = *job.geometry->ecal.data;
  ASSERT_EQ(digits.size, sent.size()) << outcome.reason;
  ASSERT_EQ(hits.size, std::ranges::count_if(sent, [](const auto& one) { return one.second > 10; }));
  int row = 0, hit = 0;
  for (const auto& [cell, adc] : sent) {
    const float energy = detector.gain[cell] * (static_cast<float>(adc) - 0.4F);
    ASSERT_EQ(std::tuple(digits.cell[row], digits.adc[row], digits.energy[row]),
              std::tuple(cell, adc, energy));
    ++row;
    if (adc <= 10) continue;
    ASSERT_EQ(std::tuple(cells.hit[hit], cells.cell[hit], hits.x[hit], hits.y[hit], hits.layer[hit],
                         hits.weight[hit]),
              std::tuple(hit, cell, detector.x[cell], detector.y[cell], 0, energy));
    ++hit;
  }
}

TEST_P(Ecal, FlagsDamagedBanksAndSparesTheOtherEvents) {
  const OwnedBank sound = bank_of(1, quiet_from(129));
  Words cut = card(130);
  cut.pop_back();
  std::vector<std::pair<OwnedBank, Cause>> cases{
      {{21, 3, 7, bytes_of(card(130))}, Cause::bank_version},
      {bank_of(7, cut), Cause::bank_length},
      {bank_of(7, card(130) + Words{131 << 14}), Cause::bank_length},
      {bank_of(7, {130 << 14 | 127, 0, 0, 0, 0, 0}), Cause::bank_length},
      {bank_of(7, card(129)), Cause::repeated_bank},
      {bank_of(7, card(130) + card(130, std::vector(32, 99))), Cause::repeated_bank}};
  for (const uint32_t code : {0, 128, 129 + 188, 129 + 221, 511})
    cases.emplace_back(bank_of(7, card(code)), Cause::channel);
  for (const size_t bytes : {0, 1, 3, 5})
    cases.emplace_back(OwnedBank{21, 2, 7, std::vector<std::byte>(bytes)}, Cause::bank_length);

  Events events;
  for (const auto& [bank, cause] : cases) events.push_back(join({bank, sound}));
  events.push_back(join({sound}));
  events.push_back(join({bank_of(1, quiet_from(130))}));
  events.push_back(join({{16, 7, 0, {}}}));
  const Result result = job.run(events);
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(result.events.at(i).cause, cases[i].second) << i;
    EXPECT_CONTAINS(result.events[i].reason, "ECAL bank type 21, source 7");
  }
  EXPECT_EQ(result.events.at(cases.size()).read<EcalDigits>().size, ecal::cells);
  EXPECT_EQ(result.events.at(cases.size() + 1).reason, "ECAL: no bank holds card 129");
  EXPECT_EQ(result.events.back().cause, Cause::none);
  EXPECT_EQ(result.events.back().read<EcalDigits>().size, 0);
}

TEST_P(Ecal, OneCellOrEveryCellFired) {
  std::vector<int> one(32);
  one[5] = 3839;
  Words all;
  for (int k = 0; k < 188; ++k) all = all + card(129 + k, std::vector(32, 3839));
  const Events events{join({bank_of(1, card(129, one) + quiet_from(130))}), join({bank_of(1, all)})};
  const Result result = job.run(events);
  EXPECT_EQ(result.events[0].read<ClueClusters>().size, 1);
  EXPECT_EQ(result.events[1].read<CluePoints>().size, ecal::cells) << result.events[1].reason;
  EXPECT_EQ(result.events, (Trial{.sequence = job.sequence}.run(events).events));
  expect_finite(result.events[1]);
}

TEST_P(Ecal, SimulatedEventsGiveTheSameBitsAsOnTheCpu) {
  const Events events = simulated({.events = 3});
  const Result result = job.run(events);
  EXPECT_EQ(result.events, (Trial{.sequence = job.sequence}.run(events).events));
  for (const Outcome& outcome : result.events) {
    EXPECT_EQ(outcome.read<EcalDigits>().size, ecal::cells);
    EXPECT_GT(outcome.read<ClueClusters>().size, 10);
  }
}

TEST_P(Ecal, DigitsEqualTheReference) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const Csv reference(lhcb_data("reference/ecal_digits.csv.gz"));
  size_t row = 0;
  for (const Outcome& outcome : run_sample().events) {
    const auto digits = outcome.read<EcalDigits>();
    for (int i = 0; i < digits.size; ++i, ++row) {
      ASSERT_EQ(digits.cell[i], reference.integer(row, "cell"));
      ASSERT_EQ(digits.adc[i], reference.integer(row, "adc"));
    }
  }
  EXPECT_EQ(row, 60160);
}

// The method of docs/lhcb.md.
TEST_P(Ecal, ClustersMatchTheReference) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const Csv reference(lhcb_data("reference/ecal_clusters.csv.gz"));
  const Result result = run_sample();
  std::vector<size_t> rows(reference.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [&](size_t row) { return -reference.number(row, "energy"); });
  std::set<std::pair<int64_t, int>> taken;
  std::array<int, 3> missed{};
  std::vector<double> ratios, distances;
  for (const size_t row : rows) {
    const int64_t event = reference.integer(row, "event") - 6001, cell = reference.integer(row, "seed_cell");
    const int region = cell < ecal::first_middle_cell ? 0 : cell < ecal::first_inner_cell ? 1 : 2;
    const auto clusters = result.events.at(event).read<ClueClusters>();
    const double x = reference.number(row, "x"), y = reference.number(row, "y");
    double nearest = 121.9 / (region + 1);
    int match = -1;
    for (int c = 0; c < clusters.size; ++c) {
      const double distance = std::hypot(clusters.x[c] - x, clusters.y[c] - y);
      if (distance >= nearest || taken.contains({event, c})) continue;
      nearest = distance;
      match = c;
    }
    if (match < 0) {
      ++missed.at(region);
      continue;
    }
    taken.emplace(event, match);
    ratios.push_back(clusters.energy[match] / reference.number(row, "energy"));
    distances.push_back(nearest);
  }
  for (const int n : missed) EXPECT_LE(n, 4);
  std::ranges::sort(ratios);
  std::ranges::sort(distances);
  EXPECT_GT(ratios.at(ratios.size() * 16 / 100), 0.87);
  EXPECT_NEAR(ratios.at(ratios.size() / 2), 1, 0.02);
  EXPECT_LT(ratios.at(ratios.size() * 84 / 100), 1.15);
  EXPECT_LT(distances.at(distances.size() / 2), 6);
  int found = 0;
  for (const Outcome& outcome : result.events) found += outcome.read<ClueClusters>().size;
  EXPECT_LT(found - std::ssize(taken), 680);
}

TEST(EcalFile, AFaultStopsOnlyTheSequencesThatNeedIt) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const ScratchFolder folder;
  for (const auto& file : std::filesystem::directory_iterator(lhcb_data("geometry"))) {
    std::ofstream(folder / file.path().filename(), std::ios::binary) << read_text(file);
  }
  const uint64_t whole = fingerprint(read_lhcb_geometry(folder.path()));
  const auto expect_fault = [&](const std::string& cause) {
    const LhcbGeometry geometry = read_lhcb_geometry(folder.path());
    EXPECT_EQ(fingerprint(geometry), whole);
    EXPECT_EQ(Trial{.geometry = &geometry}.run_one(Readout().event()).cause, Cause::none);
    const Trial job{.sequence = load_sequence("ecal", {}), .geometry = &geometry};
    EXPECT_CONTAINS(refusal([&] { std::ignore = job.run({}); }), "ecal_geometry.bin: " + cause);
  };
  std::string bytes = read_text(folder / "ecal_geometry.bin");
  bytes.at(26) = 0;
  std::ofstream(folder / "ecal_geometry.bin", std::ios::binary) << bytes;
  expect_fault("byte 26: cell 0 is read twice");
  remove(folder / "ecal_geometry.bin");
  expect_fault("No such file");
}

TEST(EcalSimulation, LeavesTheOtherBanksAlone) {
  LhcbGeometry without = nominal_geometry();
  without.ecal = {};
  std::vector<OwnedBank> banks = split(simulated({.events = 2}).at(1));
  EXPECT_GT(std::erase_if(banks, [](const OwnedBank& bank) { return bank.type == ecal::bank; }), 0);
  LhcbSimulation simulation(without, {});
  EXPECT_TRUE(std::ranges::equal(join(banks), simulation.event(1).banks));
}

TEST(EcalSimulation, APhotonGivesOneClusterWhereItPoints) {
  const Trial job{.sequence = load_sequence("ecal", {})};
  EcalResponse response(*job.geometry->ecal.data, false);
  Random random(1, 0);
  // In each region, and on the border between two.
  for (const double x : {-3000.0, 1950.0, 1400.0, 600.0}) {
    const Vector3 target{x, 500, ecal::shower_z};
    Event event;
    response.append_banks(event, {Flight({pdg::photon, {}, 50000 * unit(target)}, 0)}, random);
    const Outcome outcome = job.run_one(event);
    const auto clusters = outcome.read<ClueClusters>();
    ASSERT_EQ(clusters.size, 1) << x;
    EXPECT_NEAR(clusters.energy[0], 50000, 3000) << x;
    EXPECT_LT(std::hypot(clusters.x[0] - x, clusters.y[0] - target.y), 50) << x;
  }
}

TEST(EcalDecoding, TheHitsAreTheSameWithoutTheDigits) {
  const Event event = simulated({.seed = 3, .events = 1}).at(0);
  for (const char* threshold : {"ecal_decode.threshold=2", "ecal_decode.threshold=10"}) {
    const Outcome all = Trial{.sequence = load_sequence("ecal", {threshold})}.run_one(event);
    Outcome none =
        Trial{.sequence = load_sequence("ecal", {threshold, "ecal_decode.digits=none"})}.run_one(event);
    EXPECT_EQ(none.tables[0].size, 0);
    none.tables[0] = all.tables[0];
    EXPECT_EQ(none.tables, all.tables);
  }
}

}  // namespace
}  // namespace sluice::test::ecal_test
