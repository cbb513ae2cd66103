#include <fmt/format.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include "host/detectors/detector.h"
#include "host/detectors/its/text.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/mdf_writer.h"
#include "host/io/scratch_folder.h"
#include "stream/error.h"
#include "test/support/allocations.h"
#include "test/support/file_bytes.h"

namespace sluice::test::its_text_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

const std::string vertex = "-1 0.5 -0.25 4\n";
const std::string cluster = "3 19.5 1.5 -2 2.5e-07 1e-06 -1e-08 0.75 12 40\n";
const std::string event = vertex + cluster;
const std::string particle = "12 0.25 1.5 -0.5 -211 7 0 2 -1 0.5 -0.25 4\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string repeated(const std::string& text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

template <class Row>
std::vector<Row> rows(const Buffer& banks, uint8_t type) {
  return read_bank_array<Row>(banks, type, its::bank_version).value_or(std::vector<Row>{});
}

class ItsTextTest : public testing::Test {
 protected:
  std::filesystem::path save(const std::string& name, const std::string& text) {
    std::filesystem::path path = folder / name;
    gzFile file = gzopen(path.c_str(), name.ends_with(".gz") ? "wb" : "wbT");
    gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
    gzclose(file);
    return path;
  }

  // A damaged event is empty.
  static std::vector<Buffer> drain(EventSource& source) {
    std::vector<Buffer> events;
    while (const std::optional<RawEvent> one = source.next()) {
      EXPECT_EQ(one->damage, one->banks.empty() ? Damage::framing : Damage::none);
      events.emplace_back(one->banks.begin(), one->banks.end());
    }
    EXPECT_EQ(source.progress(), 1);
    return events;
  }

  std::vector<Buffer> read_files(const std::vector<std::filesystem::path>& files) {
    faults.clear();
    return drain(*make_detector("its", {}, "test")->read(files, complaints));
  }
  std::vector<Buffer> read(const std::string& text) { return read_files({save("a.events.txt", text)}); }

  ScratchFolder folder;
  std::vector<std::string> faults;
  Complaints complaints{[this](const std::string& fault) { faults.push_back(fault); }, {}};
};

TEST_F(ItsTextTest, ConvertsUnitsAndFindsEvents) {
  const auto events = read(vertex + event + "0 1 2 3 0 0 0 0 -1\n" + event);
  ASSERT_EQ(events.size(), 2);
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THAT(rows<float>(events[0], its::vertex_bank), ElementsAre(5, -2.5, 40, 5, -2.5, 40));
  const auto clusters = rows<its::Cluster>(events[0], its::cluster_bank);
  ASSERT_EQ(clusters.size(), 2);
  EXPECT_THAT(clusters[0], testing::FieldsAre(3, 195, 15, -20, 2.5e-5F, 1e-4F, -1e-6F, 0.75));
  EXPECT_EQ(clusters[1].layer, 0);
  EXPECT_THAT(rows<int32_t>(events[0], its::label_bank), IsEmpty());
}

TEST_F(ItsTextTest, FillsEveryClusterBankButTheLast) {
  std::vector<size_t> counts;
  for_each_bank(read(vertex + repeated(cluster, 4001)).at(0), [&](const RawBank& bank) {
    if (bank.type != its::cluster_bank) return;
    EXPECT_EQ(bank.source, counts.size());
    counts.push_back(bank.payload.size() / sizeof(its::Cluster));
  });
  EXPECT_THAT(counts, ElementsAre(2000, 2000, 1));
}

TEST_F(ItsTextTest, ReadsFilesAsPeopleSaveThem) {
  const std::string plain = event + event;
  const auto expected = read(plain);
  for (const std::string& text : {
           replaced(plain, "\n", "\r\n"),
           replaced(plain, "\n", "\r"),
           "\xEF\xBB\xBF" + plain,
           replaced(plain, " ", "\t"),
           replaced(plain, " ", "   "),
           replaced(plain, " ", ","),
           replaced(plain, " ", " , "),
           replaced(plain, " ", ";"),
           replaced(replaced(plain, " ", ","), "\n", ",,,\n,,\n"),
           replaced(plain, "19.5", "\"19.5\""),
           replaced(plain, "19.5", "+1.95E+1"),
           replaced(plain, " 12 ", " 12.0 "),
           replaced(plain, "\n", " \n\n \t\n  "),
           replaced(plain, "\n", " # a, b; c\n# more\n"),
           "# " + std::string(10'000, 'x') + "\n" + plain,
           "Export of run 7\n\nlayer x y z var_u var_z cov_uz alpha label sensor\n" + plain,
           "# -1 x y z\n# layer x [cm] y [cm] z [cm] var_u var_z cov_uz alpha label [sensor]\n" + plain,
           "# -1 x y z, then layer x y z\n# z is along the beam, y is up and x is across\n" + plain,
           plain.substr(0, plain.size() - 1),
       }) {
    EXPECT_EQ(read(text), expected) << text;
    EXPECT_THAT(faults, IsEmpty()) << text;
  }
  EXPECT_EQ(read_files({save("b.txt.gz", event), save("empty.txt", ""), save("c.txt", event)}), expected);
  EXPECT_THAT(faults, IsEmpty());
}

TEST_F(ItsTextTest, RefusesAHeaderWithAnotherOrder) {
  const auto refuses = [](const char* place) {
    return ThrowsMessage<ConfigurationError>(AllOf(HasSubstr(place), HasSubstr("another order of columns")));
  };
  for (const std::string header :
       {"layer x z y var_u var_z cov_uz alpha label sensor\n", "# Layer,X,Z,Y\n", "z [cm]\tx [cm]\ty [cm]\n",
        "layer x y z var_u var_z cov_uz alpha sensor\n"}) {
    EXPECT_THAT([&] { read(header + event); }, refuses("a.events.txt: line 1: ")) << header;
  }
  EXPECT_THAT([&] { read(vertex + "# layer x z y\n" + cluster); }, refuses("a.events.txt: line 2: "));
  EXPECT_THAT([&] { read("# layer x[mm] y[mm] z[mm]\n" + event); },
              ThrowsMessage<ConfigurationError>(HasSubstr("says mm")));
  for (const std::string header : {"id pt eta phi pdg layers", "id pt phi eta pdg layers vertex"}) {
    save("a.labels.txt", fmt::format("{}\n-1\n{}", header, particle));
    EXPECT_THAT([&] { read(event); }, refuses("a.labels.txt: line 1: ")) << header;
  }
  save("a.labels.txt", "id pt phi eta pdg layers [primary vertex charge x y z]\n-1\n" + particle);
  EXPECT_EQ(rows<its::TrueParticle>(read(event).at(0), its::particle_bank).size(), 1);
}

TEST_F(ItsTextTest, AMalformedLineSpoilsOnlyItsEvent) {
  const Buffer sound = read(event).at(0);
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"3 19.5 1.5\n", "too few fields"},
           {replaced(cluster, "\n", " 1\n"), "too many fields"},
           {replaced(cluster, "19.5", "19.5cm"), "x is '19.5cm', which is not a number"},
           {replaced(cluster, "19.5", "nan"), "not finite"},
           {replaced(cluster, "0.75", "nan"), "alpha is 'nan', which is not finite"},
           {replaced(cluster, "0.75", "-inf"), "not finite"},
           {replaced(cluster, "19.5", "10001"), "outside -10000 to 10000"},
           {replaced(cluster, "3 ", "7 "), "layer is '7', which is outside 0 to 6"},
           {replaced(cluster, "3 ", "-1 "), "outside 0 to 6"},
           {replaced(cluster, "3 ", "2.5 "), "not a whole number"},
           {replaced(cluster, "1e-06", "-1e-06"), "var_z"},
           {replaced(cluster, " 12 ", " -2 "), "label"},
           {replaced(cluster, ".", ","), "decimal commas"},
           {replaced(replaced(cluster, ".", ","), " ", ";"), "decimal commas"},
           {replaced(replaced(cluster, ".", ","), " ", ","), "decimal commas"},
           {replaced(cluster, " 1.5 ", "\t\t"), "empty"},
           {replaced(replaced(cluster, " ", ","), "1.5", ""), "y is ''"},
           {replaced(cluster, "19.5", std::string("1\0", 2)), "'1?'"},
           {std::string(5'000'000, ' ') + cluster, "longer than 4096 bytes"},
           {"the end\n", "too few fields"},
       }) {
    std::string text = event + event;
    text.append(line).append(cluster).append(event);
    EXPECT_THAT(read(replaced(text, "\n", "\r\n")), ElementsAre(sound, IsEmpty(), sound)) << cause;
    EXPECT_THAT(faults, ElementsAre(AllOf(HasSubstr("a.events.txt: line 5: "), HasSubstr(cause))));
  }
}

TEST_F(ItsTextTest, AnEmptyCellOfTheFirstClusterShiftsNoField) {
  const Buffer sound = read(event + cluster).at(0);
  const std::string gap =
      replaced(replaced(event, " 19.5 1.5 -2 2.5e-07 1e-06 -1e-08 ", "\t\t1 2 0 0 0 "), " ", "\t");
  EXPECT_THAT(read(gap + cluster + event + cluster), ElementsAre(IsEmpty(), sound));
  EXPECT_THAT(faults, ElementsAre(AllOf(HasSubstr("line 3: "), HasSubstr("empty"))));
  // Tabs may also align the columns of a file without sensors.
  EXPECT_THAT(read(replaced(replaced(event + cluster, " 40\n", "\n"), " 1.5 ", "\t\t1.5\t")),
              ElementsAre(sound));
}

TEST_F(ItsTextTest, ABadOrMissingVertexKeepsTheNumberingOfEvents) {
  const Buffer sound = read(event).at(0);
  for (const char* line : {"-1 0 0\n", "-1 0 0 x\n", "-l 0 0 0\n", "-1 0,1 0,2 0,3\n"}) {
    const std::string bad = line + cluster;
    EXPECT_THAT(read(repeated(bad, 2).append(event)), ElementsAre(IsEmpty(), IsEmpty(), sound)) << line;
    EXPECT_THAT(faults, ElementsAre(HasSubstr("line 1: "), HasSubstr("line 3: ")));
  }
  EXPECT_THAT(read(cluster + event), ElementsAre(IsEmpty(), sound));
  EXPECT_THAT(faults, ElementsAre(HasSubstr("line 1: a cluster comes before any vertex")));
}

TEST_F(ItsTextTest, RefusesEventsPastTheLimits) {
  const Buffer sound = read(event).at(0);
  const std::string most = repeated(vertex, its::max_text_vertices) + cluster;
  EXPECT_THAT(read(most + vertex + most + event), ElementsAre(testing::Not(IsEmpty()), IsEmpty(), sound));
  EXPECT_THAT(faults, ElementsAre(HasSubstr("more than 5000 vertices")));
  EXPECT_THAT(read(vertex + repeated("0 1 1 1 0 0 0 0 0\n", its::max_text_clusters + 2) + event),
              ElementsAre(IsEmpty(), sound));
  EXPECT_THAT(faults, ElementsAre(HasSubstr("line 750002: the event has more than 750000 clusters")));
}

TEST_F(ItsTextTest, OtherFilesGetOneMessage) {
  std::string binary;
  for (int i = 0; i < 100'000; ++i) binary += static_cast<char>(i * 37);
  EXPECT_THAT(read(binary), IsEmpty());
  EXPECT_THAT(faults, ElementsAre(HasSubstr("binary")));
  EXPECT_THAT(read("some words\n"), IsEmpty());
  EXPECT_THAT(faults, ElementsAre(HasSubstr("no line of numbers")));
  EXPECT_THAT(read(repeated("some words\n", 1000)), ElementsAre(IsEmpty()));
  EXPECT_EQ(faults.size(), 1);
}

TEST_F(ItsTextTest, ACutGzipStreamFlagsTheLastEvent) {
  const auto path = save("a.events.txt.gz", repeated(event, 10'000));
  resize_file(path, file_size(path) / 2);
  const auto events = read_files({path});
  ASSERT_GT(events.size(), 1);
  EXPECT_EQ(std::ranges::count(events, events.front()), events.size() - 1);
  EXPECT_THAT(events.back(), IsEmpty());
  EXPECT_THAT(faults, ElementsAre(HasSubstr("cut short")));
}

TEST_F(ItsTextTest, TakesTruthFromTheLabelsBesideIt) {
  save("a.labels.txt.gz", "-1\n" + particle + "-1\n12 0.25 1.5 -0.5 -211 7\n-1\n");
  const auto events = read(repeated(event, 3));
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THAT(rows<int32_t>(events.at(0), its::label_bank), ElementsAre(12));
  EXPECT_THAT(rows<its::TrueParticle>(events.at(0), its::particle_bank),
              ElementsAre(testing::FieldsAre(12, 250, 1.5, -0.5, -211, 5, -2.5, 40, 2, 7, 0, -1)));
  EXPECT_THAT(rows<its::TrueParticle>(events.at(1), its::particle_bank),
              ElementsAre(testing::FieldsAre(12, 250, 1.5, -0.5, -211, 0, 0, 0, 0, 7, 1, 0)));
  EXPECT_TRUE(read_bank_array<its::TrueParticle>(events.at(2), its::particle_bank, its::bank_version));
}

TEST_F(ItsTextTest, BadLabelsCostOnlyTheirTruth) {
  const std::string sound = "-1\n" + particle;
  const auto check = [&](const std::string& labels, const char* cause, const std::vector<size_t>& expected) {
    save("a.labels.txt", labels);
    std::vector<size_t> counts;
    for (const Buffer& banks : read(repeated(event, 3))) {
      EXPECT_EQ(rows<its::Cluster>(banks, its::cluster_bank).size(), 1);
      counts.push_back(rows<its::TrueParticle>(banks, its::particle_bank).size());
    }
    EXPECT_EQ(counts, expected) << cause;
    EXPECT_THAT(faults, ElementsAre(AllOf(HasSubstr("a.labels.txt: "), HasSubstr(cause))));
  };
  check(sound + "-1\n1 2 3\n" + particle + sound, "line 4: too few fields", {1, 0, 1});
  check(sound + replaced(sound, " 4\n", "\t\n") + sound, "line 4: too few fields", {1, 0, 1});
  check(particle + sound + sound, "line 1: a particle comes before", {0, 1, 1});
  check(sound + sound + particle + sound, "event 1 lists particle 12 twice", {1, 0, 1});
  check(sound, "only 1 event,", {1, 0, 0});
  check(repeated(sound, 4), "line 7: it goes on", {1, 1, 1});
  check(sound + replaced(sound, " 7 ", " 0 ") + sound,
        "event 1 does not go with its clusters: particle 12 has layers = 0, but clusters in 1 layer",
        {1, 0, 1});
  std::string others;
  for (int id = 0; id < 6; ++id) others += replaced(particle, "12 ", fmt::format("{} ", id));
  check(sound + others + sound + sound, "6 of its first 7 particles have none", {0, 1, 1});
}

TEST_F(ItsTextTest, AllocatesNothingPerEvent) {
  save("a.labels.txt", repeated("-1\n" + particle, 100));
  ItsText source({save("a.events.txt.gz", repeated(event, 99) + event + repeated(cluster, 5000))},
                 complaints.damage);
  source.next();
  const uint64_t before = allocations();
  for (int i = 1; i < 100; ++i) source.next();
  EXPECT_EQ(allocations(), before);
}

TEST_F(ItsTextTest, TheDetectorReadsItsOwnOutput) {
  save("a.labels.txt", "-1\n" + particle);
  const auto events = read(event);
  MdfWriter file(folder / "kept.mdf.gz");
  file.write(RawEvent{events.at(0)});
  file.close();
  EXPECT_EQ(read_files({folder / "kept.mdf.gz"}), events);
}

TEST_F(ItsTextTest, TheDetectorSaysWhatItLacks) {
  const auto refuses = [](const char* part) { return ThrowsMessage<ConfigurationError>(HasSubstr(part)); };
  const auto detector = make_detector("its", {}, "test");
  EXPECT_THAT([&] { read_files({folder / "none.txt"}); }, refuses("none.txt: No such file"));
  EXPECT_THAT([&] { read_files({folder.path()}); }, refuses("folder"));
  EXPECT_THAT([&] { read_files({"a.txt", "b.mdf"}); }, refuses("not both"));
  EXPECT_THAT([&] { make_detector("its", folder.path(), "test"); }, refuses("its.json"));
  EXPECT_THAT([&] { return detector->simulate({.given = {{"--pile-up", "1.5"}}}); }, refuses("whole number"));
  const auto source = detector->read({save("a.events.txt.gz", event)}, complaints);
  EXPECT_THAT([&] { return detector->validation({}, complaints); }, refuses("a.labels.txt"));
}

}  // namespace
}  // namespace sluice::test::its_text_test
