// The VELO's clusters and tracks: on LHCb's sample, and for ideal particles.
#include <numbers>
#include <random>

#include "device/vertex/collections.h"
#include "test/device/lhcb_sample.h"

namespace sluice::test::velo_test {
namespace {

class VeloSample : public LhcbSample {};
class VeloChain : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(VeloChain);

TEST_F(VeloSample, RetinaClustersEqualAllens) {
  expect_hits<VeloClusters>("retina_truth", "velo_clusters_retina.csv.gz", 20652);
}

TEST_F(VeloSample, PixelClustersAreExact) {
  expect_hits<VeloClusters>("pixel_truth", "velo_clusters_pixel_exact.csv.gz", 20085);
}

TEST_F(VeloSample, VeloTracksAreAsGoodAsRequired) {
  const auto velo = figures("velo_tracks");
  EXPECT_GE(velo["efficiency"]["velo"].get<double>(), 0.987);
  EXPECT_GE(velo["efficiency"]["long"].get<double>(), 0.996);
  EXPECT_LE(velo["fake_rate"].get<double>(), 0.0085);
  EXPECT_LE(velo["clone_rate"].get<double>(), 0.014);
}

TEST_F(VeloSample, StatesAgreeWithAllensForTheSameHits) {
  const Result result = job.run(events("retina_truth"));
  std::map<std::pair<int64_t, Ids>, int> ours;
  for (int e = 0; e < std::ssize(result.events); ++e) {
    const std::vector<Ids> tracks = result.events[e].velo_tracks();
    for (int t = 0; t < std::ssize(tracks); ++t) ours[{e, tracks[t]}] = t;
  }
  const Csv allen(lhcb_data("reference/velo_tracks_retina.csv.gz"));
  std::map<std::string, std::vector<double>> differences;
  for (size_t row = 0; row < allen.size(); ++row) {
    Ids hits = allen.ids(row, "lhcb_ids");
    std::ranges::sort(hits);
    const auto same = ours.find({allen.integer(row, "event") - first_event, hits});
    if (same == ours.end()) continue;
    const auto v = result.events[same->first.first].read<VeloTracks>();
    const int t = same->second;
    const auto add = [&](const char* column, double value, double scale) {
      differences[column].push_back(std::abs(value - allen.number(row, column)) / scale);
    };
    // Positions and slopes in units of their errors.
    const double dz = allen.number(row, "z") - v.z[t];
    add("x", v.x[t] + dz * v.tx[t], std::sqrt(v.var_position[t]));
    add("y", v.y[t] + dz * v.ty[t], std::sqrt(v.var_position[t]));
    add("tx", v.tx[t], std::sqrt(v.var_slope[t]));
    add("ty", v.ty[t], std::sqrt(v.var_slope[t]));
    add("var_x", v.var_position[t], v.var_position[t]);
    add("backward", v.backward[t], 1);
    if (v.backward[t] != 0) continue;
    const double end_error = std::sqrt(v.var_slope[t]) * (velo::end_z - v.z[t]);
    add("end_x", v.end_x[t], end_error);
    add("end_y", v.end_y[t], end_error);
    add("end_tx", v.end_tx[t], std::sqrt(v.var_slope[t]));
    add("end_ty", v.end_ty[t], std::sqrt(v.var_slope[t]));
  }
  EXPECT_GT(differences["x"].size(), allen.size() * 3 / 4);
  // The hit errors and scattering are tuned apart, so the fits agree within their errors and not to the
  // digit.
  for (const auto& [column, values] : differences) {
    EXPECT_LT(value_at_share(values, 0.5), column == "var_x" ? 0.4 : 0.2) << column;
    EXPECT_LT(value_at_share(values, 0.95), 1) << column;
  }
}

using Pixels = std::set<std::array<int, 3>>;  // sensor, column, row
using Cluster = std::tuple<uint32_t, double, double>;

std::vector<Cluster> flood_fill(Pixels left) {
  const LhcbGeometry& geometry = nominal_geometry();
  std::vector<Cluster> clusters;
  while (!left.empty()) {
    std::vector members{left.extract(left.begin()).value()};
    const int sensor = members[0][0];
    double column = 0, row = 0;
    for (size_t next = 0; next < members.size(); ++next) {
      const auto [same, c, r] = members[next];
      column += c;
      row += r;
      for (int k = 0; k < 9; ++k) {
        const std::array neighbour{same, c + k / 3 - 1, r + k % 3 - 1};
        if (left.erase(neighbour) > 0) members.push_back(neighbour);
      }
    }
    column /= static_cast<double>(members.size());
    row /= static_cast<double>(members.size());
    const auto whole = static_cast<int>(column);
    const double x = geometry.column_x[whole] + (column - whole) * geometry.column_pitch[whole];
    const double y = (row + 0.5) * velo::pixel_size;
    const auto& [r, t] = geometry.velo_sensors[sensor];
    clusters.emplace_back(velo::lhcb_id_prefix | sensor << 18 | whole << 8 | static_cast<int>(row),
                          r[0] * x + r[1] * y + t[0], r[3] * x + r[4] * y + t[1]);
  }
  return clusters;
}

// Words come in any order, and half of them claim to be isolated.
Event pixel_event(const Pixels& pixels, std::mt19937& random) {
  std::map<std::array<int, 3>, int> blocks;
  for (const auto& [sensor, column, row] : pixels)
    blocks[{sensor, column / 2, row / 4}] |= 1 << (column % 2 * 4 + row % 4);
  Readout readout;
  for (const auto& [at, fired] : blocks) readout.add_super_pixel(at[0], at[1], at[2], fired);
  for (auto& [sensor, words] : readout.pixels) {
    std::ranges::shuffle(words, random);
    for (uint32_t& word : words) word |= random() % 2 << 31;
  }
  return readout.event();
}

std::vector<Pixels> pixel_patterns(int rounds, std::mt19937& random) {
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  std::vector<Pixels> patterns;
  const auto draw = [&](int size, const std::function<bool(int, int)>& is_fired) {
    Pixels& pixels = patterns.emplace_back();
    // Anywhere, and in opposite corners of sensors that follow each other.
    const int sensor = below(velo::sensors - 2);
    const int far_column = velo::sensor_columns - size, far_row = velo::sensor_rows - size;
    const std::array<int, 3> corners[]{
        {sensor, far_column, far_row}, {sensor + 1, 0, 0}, {sensor + 2, below(far_column), below(far_row)}};
    for (const auto& [s, column, row] : corners) {
      for (int i = 0; i < size * size; ++i) {
        if (is_fired(i / size, i % size)) pixels.insert({s, column + i / size, row + i % size});
      }
    }
  };
  for (int round = 0; round < rounds; ++round) {
    // Clusters span the whole square from 41% on.
    for (const int percent : {2, 15, 30, 41, 60, 100})
      draw(40, [&](int, int) { return below(100) < percent; });
    draw(41, [](int c, int r) { return std::lround(std::hypot(c - 20, r - 20)) % 5 == 0; });  // rings
    draw(40, [](int c, int r) { return c == r || c + r == 61; });
    draw(40, [](int c, int r) { return r % 2 == 0 || c == (r % 4 == 1 ? 0 : 39); });  // a snake
  }
  // Every pattern of one super-pixel, and a line round a whole sensor.
  Pixels& singles = patterns.emplace_back();
  for (int bit = 0; bit < 256 * 8; ++bit) {
    if ((bit / 8 >> bit % 8 & 1) != 0)
      singles.insert({bit / 8 % 200, bit / 8 * 2 + bit % 8 / 4, 8 + bit % 4});
  }
  for (int c = 0; c < velo::sensor_columns; ++c)
    singles.insert({{207, c, 0}, {207, c, 255}, {207, 767, c % 256}});
  return patterns;
}

TEST_P(VeloChain, PixelClustersEqualAFloodFill) {
  std::mt19937 random(1);
  const std::vector<Pixels> patterns = pixel_patterns(few_on_simt(4, 1), random);
  Events events;
  for (const Pixels& pixels : patterns) events.push_back(pixel_event(pixels, random));
  job.sequence = sequence_of({"velo_decode"});
  const Result result = job.run(events);
  for (size_t p = 0; p < patterns.size(); ++p) {
    const auto found = result.events[p].read<VeloClusters>();
    std::vector<Cluster> expected = flood_fill(patterns[p]);
    ASSERT_EQ(found.size, expected.size()) << "pattern " << p << ": " << result.events[p].reason;
    for (int i = 0; i < found.size; ++i) {
      const auto match = std::ranges::find_if(expected, [&](const Cluster& cluster) {
        const auto [id, x, y] = cluster;
        return static_cast<int>(id) == found.lhcb_id[i] && std::hypot(x - found.x[i], y - found.y[i]) < 1e-4;
      });
      ASSERT_TRUE(match != expected.end()) << "pattern " << p << ", cluster " << found.lhcb_id[i];
      expected.erase(match);
    }
  }
}

TEST_P(VeloChain, StraightTracksGiveTheirLinesAndTheirVertices) {
  struct Line {
    Vector3 origin;
    double tx, ty;
    bool backward;
  };
  const Vector3 origins[]{{0.02, -0.03, -40}, {-0.01, 0.02, 25.125}};
  constexpr int each = 20;
  Readout readout;
  std::map<Ids, Line> lines;
  for (int i = 0; i < 2 * each; ++i) {
    const double azimuth = 2 * std::numbers::pi * (i + 0.3) / (2 * each), slope = 0.07 + 0.013 * (i % 7);
    const Line line{origins[i % 2], slope * std::cos(azimuth), slope * std::sin(azimuth), i % 8 == 1};
    lines[readout.cross_velo(straight(line.origin, line.tx, line.ty, line.backward))] = line;
  }
  const Outcome outcome = job.run_one(readout.event());
  const auto v = outcome.read<VeloTracks>();
  ASSERT_EQ(v.size, lines.size());
  for (int t = 0; t < v.size; ++t) {
    const auto found = lines.find(outcome.velo_tracks()[t]);
    ASSERT_TRUE(found != lines.end()) << "track " << t << " has other hits than any particle";
    const auto [origin, tx, ty, backward] = found->second;
    // The only errors are from rounding to a quarter of a pixel, 0.014 mm.
    EXPECT_EQ(v.backward[t] != 0, backward);
    EXPECT_NEAR(v.tx[t], tx, 4e-4);
    EXPECT_NEAR(v.ty[t], ty, 4e-4);
    EXPECT_NEAR(v.x[t], origin.x + tx * (v.z[t] - origin.z), 0.04);
    EXPECT_NEAR(v.y[t], origin.y + ty * (v.z[t] - origin.z), 0.04);
    EXPECT_NEAR(v.x[t] * v.tx[t] + v.y[t] * v.ty[t], 0, 1e-5) << "not the point nearest the beam";
    EXPECT_LT(v.chi2[t], v.hits[t].size());
    if (backward) continue;
    EXPECT_NEAR(v.end_x[t], origin.x + tx * (velo::end_z - origin.z), 0.25);
    EXPECT_NEAR(v.end_y[t], origin.y + ty * (velo::end_z - origin.z), 0.25);
  }
  const auto vertices = outcome.read<Vertices>();
  ASSERT_EQ(vertices.size, 2);
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(vertices.tracks[i], each);
    EXPECT_NEAR(vertices.x[i], origins[i].x, 0.01);
    EXPECT_NEAR(vertices.y[i], origins[i].y, 0.01);
    EXPECT_NEAR(vertices.z[i], origins[i].z, 0.06);
  }
}

}  // namespace
}  // namespace sluice::test::velo_test
