#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "host/detectors/stt/banks.h"
#include "host/detectors/stt/csv.h"
#include "host/detectors/stt/geometry.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/scratch_folder.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::straw_files_test {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lists = std::vector<std::vector<int>>;

// Three in a row, and a tilted one far from them.
const std::string tubes_text =
    "tube_id,layer_id,sector_id,x,y,z,inner_radius,tube_length,angle\n"
    "1,0,0,0,20,35,0.5,150,0\n2,0,0,1,20,35,0.5,150,0\n3,0,0,2,20,35,0.5,150,0\n5,8,4,30,0,10,0.5,100,3\n";
const std::string hits_header = "event,tube_id,isochrone,track_id\n";
const std::vector<int> damaged{-1};

class StrawFiles : public testing::Test {
 protected:
  StrawFiles() { save("stt.csv", tubes_text); }
  std::filesystem::path save(const std::string& name, const std::string& text) {
    std::ofstream(folder / name) << text;
    return folder / name;
  }
  // Each event's tubes. It also sets `events` and `told`.
  Lists read(const std::vector<std::string>& texts, bool with_truth = false) {
    std::vector<std::filesystem::path> files(texts.size());
    for (size_t f = 0; f < texts.size(); ++f) files[f] = save(fmt::format("{}.csv", f), texts[f]);
    told.clear();
    const auto tell = [this](const std::string& message) { told.push_back(message); };
    events = drain(StrawCsv(files, read_straws(folder.path()), with_truth, tell, {.warning = tell}));
    Lists tubes(events.size());
    for (size_t e = 0; e < events.size(); ++e) {
      for (const auto& hit : bank<stt::Isochrone>(e, stt::isochrone_bank, {{-1, 0}}))
        tubes[e].push_back(hit.tube);
    }
    return tubes;
  }
  template <class Row>
  [[nodiscard]] std::vector<Row> bank(size_t event, uint8_t type,
                                      const std::vector<Row>& otherwise = {}) const {
    return read_bank_array<Row>(events.at(event), type, stt::bank_version).value_or(otherwise);
  }
  static std::vector<int> neighbours(const Straws& straws, int tube) {
    return {straws.neighbours + straws.first_link[tube], straws.neighbours + straws.first_link[tube + 1]};
  }

  const ScratchFolder folder;
  Events events;
  std::vector<std::string> told;
};

TEST_F(StrawFiles, TablesTakeThePlaceOfWhatIsComputed) {
  const auto computed = read_straws(folder.path());
  EXPECT_EQ(computed->id_count, 6);
  EXPECT_EQ(computed->tube_radius, 5);
  EXPECT_THAT(computed->wires[2], FieldsAre(10, 200, 350, 0, 0, 750));
  EXPECT_NEAR(computed->wires[5].dy_dz, -0.05241, 1e-5);
  EXPECT_NEAR(computed->wires[5].half_length, 499.31, 0.01);
  EXPECT_THAT(neighbours(*computed, 2), ElementsAre(1, 3));
  save("neighbours.csv", "tube_id,neighbour_id\n2,5\n1,2\n2,1\n5,2\n");
  EXPECT_THAT(neighbours(*read_straws(folder.path()), 2), ElementsAre(5, 1));
  EXPECT_THAT(neighbours(*read_straws(folder.path()), 5), ElementsAre(2));
  EXPECT_EQ(fingerprint(*read_straws(folder.path())), fingerprint(*computed));
  save("wires.csv", "tube_id,ux,uy,uz\n5,-0.6,0,-0.8\n");
  EXPECT_NEAR(read_straws(folder.path())->wires[5].dx_dz, 0.75, 1e-6);
  EXPECT_NE(fingerprint(*read_straws(folder.path())), fingerprint(*computed));
}

TEST_F(StrawFiles, ABadGeometryIsRefusedWithItsLine) {
  const std::string pairs = "tube_id,neighbour_id\n1,2\n2,1\n";
  const std::vector<std::array<std::string, 3>> cases{
      {"stt.csv", tubes_text + "2,0,0,9,9,0,0.5,1,0\n", "line 6: tube 2 has an earlier row"},
      {"stt.csv", tubes_text + "8192,0,0,9,9,0,0.5,1,0\n", "line 6: tube_id"},
      {"stt.csv", tubes_text + "6,0,0,9,9,0,0.4,1,0\n", "line 6: inner_radius"},
      {"stt.csv", tubes_text + "6,0,0,9,9,0,0.5,0,0\n", "line 6: tube_length"},
      {"wires.csv", "tube_id,ux,uy,uz\n1,0,0,0\n", "line 2: the wire must point"},
      {"neighbours.csv", pairs + "1,4\n", "line 4: unknown tube 4"},
      {"neighbours.csv", pairs + "1,1\n", "line 4: tube 1 is its own"},
      {"neighbours.csv", pairs + "1,2\n", "line 4: the pair 1,2"},
      {"neighbours.csv", pairs + "3,2\n", "line 4: there is no row 2,3"}};
  for (const auto& [name, text, message] : cases) {
    save(name, text);
    EXPECT_THAT([&] { read_straws(folder.path()); },
                testing::ThrowsMessage<ConfigurationError>(HasSubstr(fmt::format("{}: {}", name, message))));
    std::filesystem::remove(folder / name);
    save("stt.csv", tubes_text);
  }
}

TEST_F(StrawFiles, RowsInAnyOrderKeepTheirEventNumbers) {
  const std::string text = hits_header + "3,2,0.25,7\n1,5,0,-4\n3,1,0.5,8\n3,2,1,8\n";
  EXPECT_EQ(read({text}, true), (Lists{{}, {5}, {}, {2, 1, 2}}));
  EXPECT_THAT(bank<stt::Isochrone>(3, stt::isochrone_bank).at(0), FieldsAre(2, 2.5));
  EXPECT_THAT(bank<int32_t>(3, stt::label_bank), ElementsAre(7, 8, 8));
  EXPECT_THAT(bank<int32_t>(1, stt::label_bank), ElementsAre(-1));
  // The second file goes on from the first, and the third starts again.
  EXPECT_EQ(read({"0,1,0\n", "2,2,0\n", "1,3,0\n"}), (Lists{{1}, {}, {2}, {}, {3}}));
  EXPECT_THAT(told, IsEmpty());
  EXPECT_EQ(read({"9223372036854775807,1,0\n5,2,0\n"}), (Lists{{2}, {1}}));
  EXPECT_THAT(told, ElementsAre(HasSubstr("renumbered")));
}

TEST_F(StrawFiles, AFaultCostsOnlyItsEvent) {
  for (const char* row : {"1,4,0.1,0", "1,0,0.1,0", "1,1,-0.1,0", "1,1,nan,0", "1,1,1.01,0", "1,1"}) {
    EXPECT_EQ(read({hits_header + "0,1,0,0\n" + row + "\n2,3,0,0\n1,2,0,0\n"}), (Lists{{1}, damaged, {3}}));
    EXPECT_THAT(told, ElementsAre(HasSubstr("0.csv: line 3: "))) << row;
  }
  EXPECT_EQ(read({"0,1,0\n?,1,0\n1,2,0\n2,3,0\n"}), (Lists{damaged, damaged, {3}}));
  EXPECT_EQ(read({"event,tube_id,time\n0,1,0\n1,1,0\n"}), (Lists{damaged}));
  EXPECT_THAT(told, ElementsAre(HasSubstr("line 1: the header has no column isochrone")));
}

TEST_F(StrawFiles, OnlyAValidationReadsTheTruth) {
  EXPECT_EQ(read({hits_header + "0,1,0,x\n"}), (Lists{{1}}));
  EXPECT_THAT(told, IsEmpty());
  EXPECT_EQ(read({hits_header + "0,1,0,x\n"}, true), (Lists{{1}}));
  EXPECT_THAT(told, ElementsAre(HasSubstr("line 2: track_id")));
  EXPECT_THROW(read({"0,1,0\n"}, true), ConfigurationError);
}

TEST_F(StrawFiles, PandasWiresAgreeWithTheirTilts) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  const auto given = read_straws(reference_data() / "stt");
  save("stt.csv", read_text(reference_data() / "stt/stt.csv"));
  const auto computed = read_straws(folder.path());
  ASSERT_EQ(given->id_count, 4543);
  EXPECT_EQ(given->first_link[4543], 45000);
  for (int tube = 1; tube < given->id_count; ++tube) {
    ASSERT_NEAR(given->wires[tube].dx_dz, computed->wires[tube].dx_dz, 2e-5) << tube;
    ASSERT_NEAR(given->wires[tube].dy_dz, computed->wires[tube].dy_dz, 2e-5) << tube;
  }
}

}  // namespace sluice::test::straw_files_test
