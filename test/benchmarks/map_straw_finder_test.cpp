#include "benchmarks/map_straw_finder.h"

#include <gmock/gmock.h>

#include <utility>

#include "host/detectors/stt/geometry.h"
#include "host/detectors/stt/nominal_geometry.h"
#include "host/detectors/stt/simulation/transport.h"
#include "test/support/reference.h"

namespace sluice::baseline::map_straw_finder_test {

// The method leaves some in fragments.
TEST(MapStrawFinder, FindsMostMuonsAndTheirRadius) {
  const auto straws = nominal_straws();
  const stt::Transport transport(*straws, 2, stt::Matter::none);
  const MapStrawFinder finder(*straws);
  Random random(1, 0);
  int found = 0;
  for (int muon = 0; muon < 20; ++muon) {
    const double phi = random.uniform(-1, 0.5);
    std::vector<stt::Isochrone> hits;
    for (const stt::Crossing& crossing :
         transport.follow({pdg::muon, {}, {300 * std::cos(phi), 300 * std::sin(phi), 100}}, random))
      hits.push_back({crossing.tube, 0});
    found += std::ranges::any_of(finder.find(hits).candidates, [&](const StrawCandidate& candidate) {
      return 2 * candidate.tubes.size() >= hits.size() && std::abs(candidate.circle->radius() - 50) < 10;
    });
  }
  EXPECT_GE(found, 10);
}

TEST(MapStrawFinder, HasTheReferenceStatesAndCandidates) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const std::filesystem::path folder = test::reference_data() / "stt";
  const auto straws = read_straws(folder);
  const MapStrawFinder finder(*straws);
  for (const auto& [sample, expected] : {std::pair<std::string, size_t>{"pbarp", 481}, {"muon", 60}}) {
    const test::Csv rows(folder / (sample + "_hits.csv.gz")), cells(folder / (sample + "_cells.csv.gz"));
    std::map<int64_t, std::vector<stt::Isochrone>> events;
    for (size_t row = 0; row < rows.size(); ++row)
      events[rows.integer(row, "event")].push_back({static_cast<int>(rows.integer(row, "tube_id")), 0});
    size_t row = 0, candidates = 0;
    for (const auto& [number, hits] : events) {
      StrawEvent event = finder.find(hits);
      candidates += event.candidates.size();
      for (const auto& [tube, neighbours] : event.states.neighbours) {
        ASSERT_EQ(tube, cells.integer(row, "tube_id"));
        ASSERT_EQ(std::ssize(neighbours), cells.integer(row, "degree"));
        ASSERT_EQ(event.states.tracklet.try_emplace(tube, -1).first->second, cells.integer(row, "tracklet"));
        ASSERT_TRUE(std::ranges::equal(event.states.touching[tube], cells.ids(row++, "touching"),
                                       [](int a, uint32_t b) { return std::cmp_equal(a, b); }));
      }
    }
    EXPECT_EQ(row, cells.size());
    EXPECT_EQ(candidates, expected);
  }
}

}  // namespace sluice::baseline::map_straw_finder_test
