#include <gmock/gmock.h>
#include <zlib.h>

#include <fstream>

#include "host/detectors/barrel/trackml/events.h"
#include "host/detectors/barrel/trackml/names.h"
#include "host/detectors/barrel/trackml/submitted_tracks.h"
#include "host/detectors/barrel/trackml/table.h"
#include "host/io/barrel_file.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/scratch_folder.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::trackml_test {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Cases = std::vector<std::pair<std::string, std::string>>;

const std::string hits_header = "hit_id,x,y,z,volume_id,layer_id,module_id\n";
const std::string hits_text = hits_header + "7,32,0,5,8,2,1\n3,-50,9,-1500,7,2,1\n9,0,-1.02e3,-40,17,4,2\n";
// The two particles are one and the same as doubles.
const std::string truth_text =
    "hit_id,particle_id,weight\n3,0,0\n9,824163129872097282,  0.25\n7,824163129872097283,0.75\n";
const std::string particles_header = "particle_id,particle_type,vx,vy,vz,px,py,pz,q,nhits\n";
const std::string particles_text =
    particles_header + "5,11,0,0,0,1,1,1,-1,0\n824163129872097282,211,1,2,3,0.5,-2,4,1,1\n";

class TrackmlTest : public testing::Test {
 protected:
  std::filesystem::path save(const std::string& name, const std::string& text) {
    gzFile file = gzopen((folder / name).c_str(), name.ends_with(".gz") ? "wb1" : "wbT");
    gzputs(file, text.c_str());
    gzclose(file);
    return folder / name;
  }
  // A damaged event is empty.
  Events read(const std::vector<std::filesystem::path>& files, bool with_truth = false) {
    faults.clear();
    warnings.clear();
    return drain(trackml::Events(files, hough::read_description(barrel), with_truth,
                                 [this](const std::string& fault) { faults.push_back(fault); },
                                 {.warning = [this](const std::string& text) { warnings.push_back(text); }}));
  }
  template <class Row>
  static std::optional<std::vector<Row>> bank(const Event& event, uint8_t type) {
    return read_bank_array<Row>(event, type, hough::bank_version);
  }

  ScratchFolder folder;
  std::filesystem::path barrel = source_folder / "configuration/trackml.json";
  std::vector<std::string> faults, warnings;
};

TEST_F(TrackmlTest, NamesGiveTheEventAndItsOtherFiles) {
  EXPECT_EQ(trackml::event_number("event9/event000021000-hits.csv.gz"), 21000);
  EXPECT_EQ(trackml::event_number("event9/events.csv"), std::nullopt);
  for (const auto& [hits, truth] : Cases{{"a/event01-hits.csv.gz", "a/event01-truth.csv"},
                                         {"hits.csv", "truth.csv"},
                                         {"my.points.txt", "my.points-truth.csv"}})
    EXPECT_EQ(trackml::name_beside(hits, "truth"), truth);
}

TEST_F(TrackmlTest, ReadsHitsByColumnName) {
  const Events events = read({save("event000000042-hits.csv.gz", hits_text),
                              save("event42.csv",
                                   "\xEF\xBB\xBFlayer_id;volume_id;Z;Y;X;Hit ID\r\n2;8;5;0;32;7\r\n"
                                   "2;7;-1500;9;-50;3\r\n\r\n4;17;-40;-1020;0;9"),
                              save("none-hits.csv", hits_header)});
  EXPECT_THAT(faults, IsEmpty());
  const hough::EventHits hits = hough::read_event_hits(events.at(0));
  EXPECT_THAT(hits.barrel, ElementsAre(FieldsAre(7, 0, 32, 0, 5), FieldsAre(9, 9, 0, -1020, -40)));
  EXPECT_THAT(hits.other_ids, ElementsAre(3));
  EXPECT_EQ(bank<int64_t>(events[0], hough::event_number_bank), std::vector<int64_t>{42});
  EXPECT_EQ(events.at(1), events[0]);
  EXPECT_THAT(bank<hough::Hit>(events.at(2), hough::hit_bank).value(), IsEmpty());
}

TEST_F(TrackmlTest, ABadRowCostsItsEventAndNamesItsLine) {
  const auto sound = save("sound-hits.csv", hits_text);
  for (const auto& [text, fault] :
       Cases{{hits_text + "1,nan,0,0,8,2,1", "line 5: x is 'nan'"},
             {hits_text + "1,0,0,inf,7,2,1", "line 5: z is 'inf'"},
             {hits_text + "3,32,0,0,8,2,1", "line 5: hit_id 3 is repeated"},
             {hits_text + "-1,32,0,0,8,2,1", "line 5: hit_id is '-1'"},
             {hits_text + "1,32,0,0,8", "line 5: too few fields"},
             {"measurement_id,geometry_id,local0,local1\n", "line 1: these are measurements within modules"},
             {"geometry_id,tx,ty,tz\n5.7E+17,32,0,0", "line 2: geometry_id is not a whole number"},
             {"1,32,0,0,8,2,1", "line 1: expected a header"},
             {truth_text, "line 1: this is a truth file"},
             {particles_text, "line 1: this is a particles file"},
             {"hit_id,ch0,ch1,value\n", "line 1: this is a cells file"},
             {"", "the file is empty"}}) {
    const Events events = read({save("bad.csv", text), sound});
    EXPECT_THAT(faults, ElementsAre(HasSubstr("bad.csv: " + fault)));
    EXPECT_THAT(events, ElementsAre(IsEmpty(), testing::Not(IsEmpty()))) << fault;
  }
  const auto cut = save("cut-hits.csv.gz", hits_text);
  resize_file(cut, file_size(cut) - 12);
  EXPECT_THAT(read({cut}), ElementsAre(IsEmpty()));
  EXPECT_CONTAINS(refusal([&] { read({save("event1-cells.csv.gz", "")}); }), "such as event1-hits.csv");
}

TEST_F(TrackmlTest, LayersWithoutNamesTakeHitsByRadius) {
  barrel = source_folder / "configuration/barrel12.json";
  const Barrel layers = read_barrel(barrel);
  std::string text = "hit_id,x,y,z\n";
  for (int h = 0; h <= hough::hits_per_bank; ++h)
    text += fmt::format("{},0,{},1\n", h, layers.layers[h % 12].radius);
  const Event event = read({save("a.csv", text)}).at(0);
  const hough::EventHits hits = hough::read_event_hits(event);
  ASSERT_EQ(hits.size(), hough::hits_per_bank + 1);
  for (const hough::Hit& hit : hits.barrel) ASSERT_EQ(hit.layer, hit.id % 12);
  EXPECT_EQ(split(event).back().payload.size(), sizeof(hough::Hit));
  read({save("a.csv", "hit_id,x,y,z\n1,0,0,0\n")});
  EXPECT_THAT(faults, ElementsAre(HasSubstr("not their geometry: hit 1 (line 2, r = 0 mm")));
}

TEST_F(TrackmlTest, AFewHitsOffEverySurfaceCostOnlyThemselvesAndManyAreRefused) {
  const auto with_strays = [&](int strays) {
    std::string text = hits_header;
    for (int h = 0; h < 200; ++h) text += fmt::format("{},{},0,{},8,2,1\n", h, h < strays ? 50 : 32, h);
    return read({save("a.csv", text)}).at(0);
  };
  const hough::EventHits hits = hough::read_event_hits(with_strays(2));
  EXPECT_EQ(hits.barrel.size(), 198);
  EXPECT_THAT(hits.other_ids, ElementsAre(0, 1));
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THAT(warnings, ElementsAre(testing::AllOf(HasSubstr("a.csv: 2 of 200 hits are off every surface"),
                                                   HasSubstr("hit 1 (line 3, r = 50 mm, z = 1 mm)"))));
  EXPECT_THAT(with_strays(11), IsEmpty());
  EXPECT_THAT(faults,
              ElementsAre(HasSubstr("11 of 200 hits are off every surface, so this is not their geometry")));
}

TEST_F(TrackmlTest, ReadsTheHitsAndSpacePointsOfActs) {
  barrel = source_folder / "configuration/trackml_whole.json";
  const std::string in_8_2 = std::to_string(8ULL << 56 | 2ULL << 36 | 7),
                    elsewhere = std::to_string(200ULL << 56);
  const auto simulated = save("event000000003-hits.csv",
                              "particle_id,geometry_id,tx,ty,tz,tt,tpx,index\n4503599644147712," + in_8_2 +
                                  ",32,0,5,0,1,0\n4503599644147712," + elsewhere + ",0,100,600,0,1,1\n");
  const auto points =
      save("event000000003-spacepoint.csv", "measurement_id,geometry_id,x,y,z,var_r,var_z\n0," + in_8_2 +
                                                ",32,0,5,0.1,0.1\n1," + elsewhere + ",0,100,600,0.1,0.1\n");
  const Events events = read({simulated, points});
  EXPECT_THAT(hough::read_event_hits(events.at(0)).barrel,
              ElementsAre(FieldsAre(0, 0, 32, 0, 5), FieldsAre(1, 17, 0, 100, 600)));
  EXPECT_EQ(events.at(1), events[0]);
  EXPECT_THAT(bank<hough::Label>(read({simulated}, true).at(0), hough::label_bank).value(),
              ElementsAre(FieldsAre(0, 0), FieldsAre(0, 0)));
  save("event000000003-particles_initial.csv",
       "particle_id,particle_type,process,vx,vy,vz,vt,px,py,pz,m,q\n4503599644147712,13,0,0,0,1,0,1,2,3,0.1,-"
       "1.0\n");
  EXPECT_THAT(bank<hough::TrueParticle>(read({simulated}, true).at(0), hough::particle_bank).value(),
              ElementsAre(FieldsAre(0, 0, 1, 1000, 2000, 3000, -1)));
  EXPECT_THAT(faults, IsEmpty());
}

TEST_F(TrackmlTest, ReadsTheSplitIdsOfActs) {
  const std::string id =
      "particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,particle_id_subpart,";
  std::string text = id + "geometry_id,tx,ty,tz\n";
  for (const char* parts : {"1,0,2,0,0", "0,0,0,0,0", "1,0,2,1,0", "1,0,2,1,1", "1,1,2,1,1", "1,0,2,0,0"})
    text += fmt::format("{},{},32,0,5\n", parts, 8ULL << 56 | 2ULL << 36);
  save("a-particles_initial.csv", id + "vx,vy,vz,px,py,pz,q\n1,0,2,0,0,0,0,1,1,2,3,-1\n");
  const Event event = read({save("a-hits.csv", text)}, true).at(0);
  EXPECT_THAT(bank<hough::Label>(event, hough::label_bank).value(),
              ElementsAre(FieldsAre(0, 0), FieldsAre(-1, 0), FieldsAre(1, 0), FieldsAre(2, 0),
                          FieldsAre(3, 0), FieldsAre(0, 0)));
  EXPECT_THAT(bank<hough::TrueParticle>(event, hough::particle_bank).value().at(0),
              FieldsAre(0, 0, 1, 1000, 2000, 3000, -1));
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(TrackmlTest, TheParticlesMayBeASelectionButNotCutOrOfAnotherEvent) {
  using Ids = std::vector<int64_t>;
  const auto ids = [](int first, int step, int count, int64_t rounding = 1) {
    Ids all(count);
    for (int i = 0; i < count; ++i)
      all[i] = (4'500'000'000'000'000 + 4096LL * (first + i * step)) / rounding * rounding;
    return all;
  };
  const auto has_particles = [&](const Ids& with_hits, const Ids& listed) {
    std::string hits = hits_header, truth = "hit_id,particle_id\n", particles = particles_header;
    for (size_t h = 0; h < with_hits.size(); ++h) {
      hits += fmt::format("{},32,0,5,8,2,1\n", h);
      truth += fmt::format("{},{}\n", h, with_hits[h]);
    }
    for (const int64_t id : listed) particles += fmt::format("{},211,0,0,0,1,1,1,1,1\n", id);
    save("a-truth.csv", truth);
    save("a-particles.csv", particles);
    return bank<hough::TrueParticle>(read({save("a-hits.csv", hits)}, true).at(0), hough::particle_bank)
        .has_value();
  };
  const Ids whole = ids(0, 1, 30);
  EXPECT_TRUE(has_particles(whole, ids(0, 1, 100)));
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_TRUE(has_particles(whole, ids(0, 3, 10)));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("a-particles.csv: it lacks 20 of the 30 particles")));
  const auto with_next_collision = [&](const Ids& more) {
    Ids all = whole;
    for (const int64_t id : more) all.push_back(id + (1LL << 52));
    return all;
  };
  for (const auto& [with_hits, listed, cause] : std::vector<std::tuple<Ids, Ids, std::string>>{
           {whole, ids(0, 1, 30, 10), "its ids are cut to 15 digits"},
           {ids(0, 1, 30, 10), whole, "the truth's ids are cut to 15 digits"},
           {whole, ids(0, 1, 24), "cut short"},
           {with_next_collision(whole), with_next_collision(ids(0, 3, 5)), "cut short"},
           {whole, ids(0, 3, 30), "another event"}}) {
    EXPECT_FALSE(has_particles(with_hits, listed)) << cause;
    EXPECT_THAT(faults,
                ElementsAre(testing::AllOf(HasSubstr("a-particles.csv: it lacks"), HasSubstr(cause))));
  }
}

TEST_F(TrackmlTest, TruthFollowsTheOrderOfTheHits) {
  save("a-truth.csv.gz", truth_text);
  save("a-particles.csv", particles_text);
  const Event event = read({save("a-hits.csv", hits_text)}, true).at(0);
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THAT(bank<hough::Label>(event, hough::label_bank).value(),
              ElementsAre(FieldsAre(1, 0.75), FieldsAre(0, 0.25), FieldsAre(-1, 0)));
  EXPECT_THAT(bank<hough::TrueParticle>(event, hough::particle_bank).value(),
              ElementsAre(FieldsAre(1, 2, 3, 500, -2000, 4000, 1), FieldsAre(0, 0, 0, 0, 0, 0, 0)));
}

TEST_F(TrackmlTest, DamagedTruthSparesTheHits) {
  const auto hits = save("a-hits.csv", hits_text);
  for (const auto& [name, text, fault] : std::vector<std::array<std::string, 3>>{
           {"a-truth.csv", truth_text + "3,0,0", "line 5: hit_id 3 is repeated"},
           {"a-truth.csv", truth_text + "4,0,0", "it has 4 rows, but the hits file has 3"},
           {"a-truth.csv", truth_text + "4,8.24163E+17,0", "line 5: particle_id is '8.24163E+17'"},
           {"a-truth.csv", truth_text + "4,-1,0",
            "line 5: particle_id is '-1', which is negative; noise is 0"},
           {"a-truth.csv", truth_text + "4,0,-1", "line 5: weight is '-1'"},
           {"a-truth.csv", "hit_id,particle_id,weight\n7,0,0", "it has no row for hit 9"},
           {"a-particles.csv", particles_text + "824163129872097282,0,0,0,0,0,0,0,1,1",
            "line 4: particle_id"},
           {"a-particles.csv", particles_header, "it has none of the truth file's particles"}}) {
    save("a-truth.csv", truth_text);
    save("a-particles.csv", particles_text);
    save(name, text);
    const Event event = read({hits}, true).at(0);
    EXPECT_THAT(faults, ElementsAre(HasSubstr(fmt::format("{}: {}", name, fault))));
    EXPECT_EQ(hough::read_event_hits(event).size(), 3);
    EXPECT_FALSE(bank<hough::TrueParticle>(event, hough::particle_bank));
    EXPECT_FALSE(bank<hough::Label>(read({hits}).at(0), hough::label_bank));
    EXPECT_THAT(faults, IsEmpty());
  }
}

TEST_F(TrackmlTest, ASubmissionMayMixEventsAndLackHits) {
  const trackml::TruthTable truth = trackml::read_truth(save("truth.csv", truth_text));
  const auto tracks_of = [&](const std::string& rows) {
    return trackml::SubmittedTracks(save("s.csv", "event_id,hit_id,track_id\n" + rows), {1})
        .tracks_of(1, truth);
  };
  EXPECT_THAT(tracks_of("1,7,5000000000\n2,7,1\n1,3,0\n"), ElementsAre(0, testing::Lt(0), 5'000'000'000));
  for (const auto& [rows, fault] : Cases{{"1,7,0\n1,7,0", "line 3: hit_id 7 of event 1 is repeated"},
                                         {"1,8,0", "line 2: hit_id 8 of event 1 is not in its truth file"},
                                         {"1,7,-1\n1,7,-1", "line 3: hit_id 7 of event 1 is repeated"}})
    EXPECT_THAT(std::bind_front(tracks_of, rows), testing::ThrowsMessage<DamagedFile>(HasSubstr(fault)));
}

TEST_F(TrackmlTest, AWrongBarrelIsRefusedWithItsPath) {
  const auto changed = [&](const std::string& path, const nlohmann::json& value) {
    nlohmann::json json = nlohmann::json::parse(std::ifstream(barrel));
    json[nlohmann::json::json_pointer(path)] = value;
    return save("barrel.json", json.dump());
  };
  for (const char* path :
       {"/layers/3/error_u", "/layers/0/error_z", "/beam/width", "/beam/length", "/min_pt"})
    EXPECT_CONTAINS(refusal([&] { hough::read_description(changed(path, -1)); }), path);
  EXPECT_CONTAINS(refusal([&] { hough::read_description(changed("/layers/1/layer_id", nullptr)); }),
                  "/layers/1/layer_id");
  EXPECT_CONTAINS(refusal([&] { hough::read_description(changed("/layers/1/layer_id", 2)); }),
                  "an earlier layer");
  const uint64_t original = fingerprint(hough::read_description(barrel));
  EXPECT_EQ(original, 0x773165471beda76) << "stored events carry it";
  EXPECT_EQ(fingerprint(hough::read_description(changed("/min_pt", 123))), original);
  EXPECT_NE(fingerprint(hough::read_description(changed("/layers/9/error_z", 0.123))), original);
}

TEST_F(TrackmlTest, ReadsTheChallengesEvents) {
  if (reference_data().empty()) GTEST_SKIP() << "needs SLUICE_REFERENCE_DATA";
  const Events events = read({reference_data() / "trackml/barrel/event000001000-hits.csv.gz",
                              reference_data() / "trackml/full/event000021000-hits.csv.gz"});
  EXPECT_THAT(faults, IsEmpty());
  std::array<int, 10> in_layer{};
  for (const hough::Hit& hit : hough::read_event_hits(events.at(0)).barrel) ++in_layer.at(hit.layer);
  EXPECT_THAT(in_layer, ElementsAre(6538, 6075, 5433, 4959, 5792, 5513, 5095, 4764, 4585, 4555));
  EXPECT_EQ(hough::read_event_hits(events.at(1)).size(), 125'576);
  barrel = source_folder / "configuration/trackml_whole.json";
  EXPECT_EQ(hough::read_event_hits(read({reference_data() / "trackml/full/event000021000-hits.csv.gz"}).at(0))
                .barrel.size(),
            125'576);
}

}  // namespace sluice::test::trackml_test
