// The muon decoder, the identification and the dimuon line.
#include <fmt/format.h>

#include <set>

#include "device/kalman/collections.h"
#include "device/muon/collections.h"
#include "device/scifi/collections.h"
#include "test/support/trial.h"

namespace sluice::test::muon_test {
namespace {

class MuonChain : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(MuonChain);

const MuonGeometry& stations() { return *nominal_geometry().muon.data; }

// Some channels of the first board, which reads the inner regions of the first station.
TEST_P(MuonChain, HitsAreWhereStripsOverlap) {
  job.sequence = sequence_of({"muon_decode"});
  std::vector<uint16_t> words{0, 0, 0};
  std::vector<muon::Tile> fired;
  for (int channel = 0; channel < stations().channels[0]; channel += channel % 7 + 4) {
    words.push_back(channel);
    fired.push_back({stations().tile_of_channel[0][channel]});
  }
  words[2] = fired.size();
  words.resize(words.size() + 3);
  // In tenths of a millimetre.
  const auto key = [](float x, float y) { return std::pair(std::lround(10 * x), std::lround(10 * y)); };
  std::multiset<std::pair<long, long>> expected, found;
  for (const muon::Tile tile : fired) {
    const MuonGeometry::Place& a = stations().place(tile);
    bool is_crossed = false;
    for (const muon::Tile other : fired) {
      const MuonGeometry::Place& b = stations().place(other);
      if (other.name == tile.name || std::abs(a.x - b.x) > a.half_x + b.half_x - 1 ||
          std::abs(a.y - b.y) > a.half_y + b.half_y - 1)
        continue;
      is_crossed = true;
      if (a.half_x < b.half_x) expected.insert(key(a.x, b.y));
    }
    if (!is_crossed) expected.insert(key(a.x, a.y));
  }
  const Outcome outcome = job.run_one(join({{muon::bank, 2, 0, bytes_of(words)}}));
  const auto hits = outcome.read<MuonHits>();
  for (int h = 0; h < hits.size; ++h) found.insert(key(hits.x[h], hits.y[h]));
  EXPECT_GT(std::count(hits.crossed, hits.crossed + hits.size, 1), 50);
  EXPECT_EQ(found, expected);
}

TEST_P(MuonChain, ABadBankFlagsItsEvent) {
  job.sequence = sequence_of({"muon_decode"});
  const auto counted = [](int source, const std::vector<uint16_t>& words) {
    return OwnedBank{muon::bank, 2, source, bytes_of(words)};
  };
  const auto framed = [](int source, const std::vector<uint8_t>& bytes) {
    return OwnedBank{muon::bank, 3, source, bytes_of(bytes)};
  };
  constexpr int first = 13 << 11;
  const std::vector<std::pair<OwnedBank, Cause>> cases{
      {counted(0, {0, 0, 1, 5, 0, 0, 0}), Cause::none},
      {framed(first, {32, 0, 0, 1, 0x60, 0, 0, 0, 0, 0, 0x15}), Cause::none},
      {{muon::bank, 4, 0, Event(12)}, Cause::bank_version},
      {counted(10, {0, 0, 0, 0, 0, 0}), Cause::bank_source},
      {counted(0, {}), Cause::bank_length},
      {counted(0, {65535, 0, 0, 0, 0, 0}), Cause::bank_length},
      {counted(0, {0, 0, 9, 0, 0, 0}), Cause::bank_length},
      {counted(0, {0, 0, 1, 4000, 0, 0, 0}), Cause::channel},
      {framed(0, {16}), Cause::bank_source},
      {framed(first + 44, {16}), Cause::bank_source},
      {framed(first, {32, 0}), Cause::bank_length},
      {framed(first, {0, 0}), Cause::bank_length},
      {framed(first, {32, 0, 0, 1, 0x20, 0, 0}), Cause::bank_length},
      {framed(first, {32, 0, 0, 1, 0xF0, 0, 0, 0, 0, 0, 0}), Cause::bank_length}};
  Events events;
  for (const auto& [bank, cause] : cases) events.push_back(join({bank}));
  for (size_t e = 0; const Outcome& outcome : job.run(events).events) {
    const auto& [bank, cause] = cases[e++];
    EXPECT_EQ(outcome.cause, cause) << e;
    if (cause == Cause::none) {
      EXPECT_EQ(outcome.read<MuonHits>().size, 1);
    } else {
      EXPECT_CONTAINS(outcome.reason, fmt::format("muon bank type 13, source {}:", bank.source));
    }
  }
}

TEST(MuonIdentification, TheWindowsAreThoseOfAPlainSearch) {
  const MuonWindows& windows = *nominal_geometry().muon_windows.data;
  int muons = 0;
  for (const Outcome& outcome :
       Trial{.sequence = load_sequence("hlt1_pp", {})}.run(simulated({.seed = 2, .events = 12})).events) {
    const auto tracks = outcome.read<LongTracks>();
    const auto hits = outcome.read<MuonHits>();
    const auto ids = outcome.read<MuonIds>();
    for (int t = 0; t < tracks.size; ++t) {
      const double p = 1 / std::abs(double{tracks.qop[t]});
      const auto reach = [&](const MuonWindows::Width& w) {
        return 1.2 * (w.a + w.b * std::exp(-w.c * p / 1000));
      };
      std::array<bool, 4> has{};
      for (int h = 0; h < hits.size; ++h) {
        const int area = 4 * hits.station[h] + hits.region[h];
        const double dz = hits.z[h] - 9410;
        has[hits.station[h]] |=
            std::abs(tracks.x[t] + dz * tracks.tx[t] - hits.x[h]) < reach(windows.x[area]) * hits.half_x[h] &&
            std::abs(tracks.y[t] + dz * tracks.ty[t] - hits.y[h]) < reach(windows.y[area]) * hits.half_y[h];
      }
      EXPECT_EQ(ids.in_muon_windows[t], p >= 3000 && has[0] && has[1] &&
                                            (p < 6000 || (p < 10000 ? has[2] || has[3] : has[2] && has[3])));
      EXPECT_LE(ids.is_muon[t], ids.in_muon_windows[t]);
      EXPECT_EQ(outcome.read<FittedTracks>().is_muon[t], ids.is_muon[t]);
      muons += ids.is_muon[t];
    }
  }
  EXPECT_GT(muons, 5);
}

TEST(MuonPhysics, DimuonsFromBeautyHaveTheMassOfTheJPsi) {
  const Events events =
      simulated({.seed = 6, .events = 250, .pile_up = 0.5, .signal = {1, SignalKind::beauty}});
  std::vector<float> masses;
  SequenceFile sequence = load_sequence("hlt1_pp", {});
  sequence.lines = {{"dimuon", "dimuon", ""}};
  for (const Outcome& outcome : Trial{.sequence = sequence}.run(events).events)
    std::ranges::copy(
        std::ranges::find(outcome.tables, "dimuon_candidates", &Outcome::Table::type)->reals()["mass"],
        std::back_inserter(masses));
  const auto in_peak = std::ranges::count_if(masses, [](float mass) { return std::abs(mass - 3096.9) < 40; });
  EXPECT_GT(in_peak, 7);
  EXPECT_GT(in_peak, 0.7 * static_cast<double>(masses.size()));
}

}  // namespace
}  // namespace sluice::test::muon_test
