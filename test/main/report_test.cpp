// The HTML report, as a user writes it and a browser shows it.
#include <fmt/format.h>

#include <fstream>

#include "test/support/program.h"

namespace sluice::test::report_test {
namespace {

#ifdef SLUICE_SANITIZED
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

class Report : public Program {
 protected:
  Report() {
    std::ofstream(folder / "lines.json") << R"({"detector": "lhcb",
      "algorithms": [{"type": "velo_decode"}, {"type": "velo_tracks"}, {"type": "vertices"}],
      "lines": [{"type": "no_bias", "name": "</script><b>"}, {"type": "no_bias", "name": "<!--<script>"}]})";
  }

  // From the first `from` up to the next `to`, without either.
  static std::string between(const std::string& page, const std::string& from, const std::string& to) {
    const size_t found = page.find(from);
    if (found == std::string::npos) return "";
    const size_t begin = found + from.size();
    return page.substr(begin, page.find(to, begin) - begin);
  }
};

TEST_F(Report, HoldsTheSummaryAndBoundedData) {
  ASSERT_EQ(sluice("run lines.json -n 8 --validate --json summary.json --report out.html"), 0) << err;
  const std::string data = between(text("out.html"), R"(type="application/json">)", "</script>");
  EXPECT_EQ(data.find('<'), std::string::npos);
  const auto json = nlohmann::json::parse(data);
  const auto summary = nlohmann::json::parse(text("summary.json"));
  EXPECT_EQ(json.at("summary").at("trigger"), summary.at("trigger"));
  EXPECT_EQ(json.at("events").size(), 5);
  EXPECT_EQ(json.at("events").at(0).at("lines").at(0), "</script><b>");

  const auto total = [](const nlohmann::json& counts) {
    int sum = 0;
    for (const int count : counts) sum += count;
    return sum;
  };
  const auto& clusters = json.at("details").at("occupancy").at(0);
  EXPECT_EQ(total(clusters.at("rows").at("counts")), 8);
  EXPECT_EQ(total(clusters.at("by_place").at("counts")),
            summary.at("algorithms").at(0).at("counts").at("clusters"));
  const auto& tracks = summary.at("validation").at("velo_tracks");
  EXPECT_EQ(total(tracks.at("binned").at("efficiency").at("eta").at("count")),
            tracks.at("categories").at("long").at("found"));
  EXPECT_EQ(total(tracks.at("binned").at("fake_rate").at("phi").at("count")), tracks.at("fakes"));
}

TEST_F(Report, DoesNotOverwriteWhatTheRunReads) {
  const std::string before = text("lines.json");
  EXPECT_EQ(sluice("run lines.json -n 1 --report lines.json"), 2);
  EXPECT_EQ(text("lines.json"), before);
}

TEST_F(Report, DrawsInChromium) {
  if (is_sanitized) GTEST_SKIP() << "the builds without sanitizers test the page";
  if (shell("command -v chromium") != 0) GTEST_SKIP() << "chromium is not installed";
  ASSERT_EQ(sluice("run lines.json -n 8 --validate --report out.html"), 0) << err;
  // Its sandbox does not start for root, as in a container.
  ASSERT_EQ(shell("chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
                  "--user-data-dir=profile --dump-dom out.html"),
            0)
      << err;
  const std::string& page = out;
  const std::string shown = between(page, "<main>", "</main>");
  EXPECT_EQ(between(page, "<body data-errors=\"", "\""), "0") << shown;
  EXPECT_GE(std::stoi("0" + between(page, "data-charts=\"", "\"")), 20);
  for (const char* id : {"lines", "histograms", "events", "validation", "occupancy", "time", "memory"})
    EXPECT_CONTAINS(between(shown, fmt::format("<section id=\"{}\">", id), "</section>"), "<canvas") << id;
  EXPECT_CONTAINS(shown, "<td>&lt;/script&gt;&lt;b&gt;</td>");
  EXPECT_CONTAINS(shown, "<td>&lt;!--&lt;script&gt;</td>");
}

}  // namespace
}  // namespace sluice::test::report_test
