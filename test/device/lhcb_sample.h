// What the tests of the VELO, the vertices and the UT share.
#pragma once

#include <cmath>

#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test {

inline double value_at_share(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<size_t>(share * static_cast<double>(values.size())));
}

class LhcbSample : public testing::Test {
 protected:
  static constexpr int first_event = 6001;  // as the reference files number them

  void SetUp() override {
    SLUICE_REQUIRE_REFERENCE_DATA();
    geometry = read_lhcb_geometry(lhcb_data("geometry"));
    job.geometry = &geometry;
  }
  static Events events(const std::string& kind) { return read_events(lhcb_data("minbias_" + kind + ".mdf")); }
  [[nodiscard]] nlohmann::ordered_json figures(const char* algorithm) const {
    return job.validate(events("retina_truth")).at(algorithm);
  }

  // Pairs each hit with the reference's by event and ID, and compares the other columns.
  template <class Hits>
  void expect_hits(const std::string& kind, const std::string& file, size_t count) const {
    const Csv reference(lhcb_data("reference/" + file));
    ASSERT_EQ(reference.size(), count);
    std::multimap<std::pair<int64_t, int64_t>, size_t> rows;
    for (size_t row = 0; row < count; ++row)
      rows.insert({{reference.integer(row, "event") - first_event, reference.integer(row, "lhcb_id")}, row});

    const Result result = job.run(events(kind));
    for (int e = 0; e < std::ssize(result.events); ++e) {
      const auto hits = result.events[e].read<Hits>();
      for (int h = 0; h < hits.size; ++h) {
        // Two clusters can have one ID.
        auto [row, end] = rows.equal_range({e, hits.lhcb_id[h]});
        while (row != end && distance(hits, h, reference, row->second) > 1e-3) ++row;
        ASSERT_TRUE(row != end) << "event " << e << ", hit " << hits.lhcb_id[h];
        rows.erase(row);
      }
    }
    EXPECT_EQ(rows.size(), 0);
  }
  static double distance(const VeloClusters::View& hits, int h, const Csv& csv, size_t row) {
    const auto off = [&](double value, const char* column) {
      return std::abs(value - csv.number(row, column));
    };
    return std::max(
        {off(hits.module[h], "module"), off(hits.x[h], "x"), off(hits.y[h], "y"), off(hits.z[h], "z")});
  }
  static double distance(const UtHits::View& hits, int h, const Csv& csv, size_t row) {
    const auto off = [&](double value, const char* column) {
      return std::abs(value - csv.number(row, column));
    };
    return std::max({off(hits.layer[h], "layer"), off(hits.xAtYEq0[h], "xAtYEq0"),
                     off(hits.zAtYEq0[h], "zAtYEq0"), off(hits.yBegin[h], "yBegin"),
                     off(hits.yEnd[h], "yEnd"), off(hits.weight[h], "weight")});
  }

  LhcbGeometry geometry{};
  Trial job;
};

}  // namespace sluice::test
