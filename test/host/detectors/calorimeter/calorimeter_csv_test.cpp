#include <gmock/gmock.h>
#include <zlib.h>

#include "device/clue/readout.h"
#include "host/detectors/calorimeter/csv.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/scratch_folder.h"
#include "stream/error.h"
#include "test/support/allocations.h"

namespace sluice::test::calorimeter_csv {

using calorimeter::Hit;
using calorimeter::LayerCluster;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Cases = std::vector<std::pair<std::string, std::string>>;

const std::string header = "event,x,y,layer,weight\n";
const std::string cluster_header = "x,y,z,eta,phi,r_over_absz,radius,layer,energy,isSilicon\n";

class CalorimeterCsvTest : public testing::Test {
 protected:
  std::filesystem::path save(const std::string& name, const std::string& text, const std::string& row = {},
                             int rows = 0) {
    std::filesystem::path path = folder / name;
    gzFile file = gzopen(path.c_str(), name.ends_with(".gz") ? "wb1" : "wbT");
    gzputs(file, text.c_str());
    for (int i = 0; i < rows; ++i) gzputs(file, row.c_str());
    gzclose(file);
    return path;
  }

  // A damaged event is empty.
  template <class Row = Hit>
  std::vector<std::vector<Row>> read_files(const std::vector<std::filesystem::path>& files) {
    constexpr uint8_t type =
        std::is_same_v<Row, Hit> ? calorimeter::hit_bank : calorimeter::layer_cluster_bank;
    faults.clear();
    CalorimeterCsv source(files, [this](const std::string& fault) { faults.push_back(fault); });
    std::vector<std::vector<Row>> events;
    while (const std::optional<RawEvent> one = source.next()) {
      EXPECT_EQ(one->damage, one->banks.empty() ? Damage::framing : Damage::none);
      events.push_back(
          read_bank_array<Row>(one->banks, type, calorimeter::bank_version).value_or(std::vector<Row>{}));
    }
    EXPECT_EQ(source.progress(), 1);
    return events;
  }
  std::vector<std::vector<Hit>> read(const std::string& text) { return read_files({save("a.csv", text)}); }

  ScratchFolder folder;
  std::vector<std::string> faults;
};

TEST_F(CalorimeterCsvTest, ReadsHitsAsPeopleSaveThem) {
  for (const char* text : {
           "event,x,y,layer,weight\n0,1.5,-2,3,4\n",
           "1.5,-2,3,4",
           "x [cm],y (cm),layer,energy [GeV]\n1.5,-2,3,4\n",
           "#Lengths in cm\n1.5 -2\t3  4\n",
           "Energy,LAYER,Y,X\r\n4,3.0,-2,+1.5\r\n",
           "x0,x1,layer_id,weight,energy\r1.5,-2,3,4,9\r",
           "\xEF\xBB\xBF\"x\",\"y\",note,layer,weight\n\"1.5\", -2 ,\"a, \"\"b\"\"; #1\",3,4\n",
           "Hits of layer 3;;;\n2024;;;\n;;;\nx;y;layer;weight;\n\n1.5;-2;3;4;\n;;;;\n",
           "\tx\tnote\ty\tlayer\tweight\n0\t1.5\t\t-2\t3\t4\n",
           ",x,y,layer,weight,eta,phi\n0,1.5,-2,3,4,,\n",
           "# x y layer weight\n  1.5e+00   -2e0 3e0 4 \n# end\n",
       }) {
    EXPECT_THAT(read(text), ElementsAre(ElementsAre(FieldsAre(1.5, -2, 4, 3)))) << text;
    EXPECT_THAT(faults, IsEmpty()) << text;
  }
}

TEST_F(CalorimeterCsvTest, RoundsOnceToTheNearestFloat) {
  // As a double, x is halfway between two floats.
  EXPECT_THAT(read("x,y,weight\n1.00000005960464477539062501,1e-60,1e25\n"),
              ElementsAre(ElementsAre(FieldsAre(0x1.000002p0F, 0, calorimeter::max_weight, 0))));
}

TEST_F(CalorimeterCsvTest, ReadsLayerClusters) {
  EXPECT_THAT(read_files<LayerCluster>({save("a.csv", cluster_header + "1,2,3,4,5,6,7,8,9,True\n")}),
              ElementsAre(ElementsAre(FieldsAre(1, 2, 3, 4, 5, 6, 7, 9, 8, 1))));
}

TEST_F(CalorimeterCsvTest, FindsEventsAcrossFilesAndBanks) {
  EXPECT_THAT(
      read_files({save("a.csv", header + "7,0,0,0,1\n7.0,0,0,0,1\n2,0,0,0,1\n"), save("b.csv", header),
                  save("c.csv", ""), save("d.csv.gz", header, "2,0,0,0,1\n", 8001)}),
      ElementsAre(SizeIs(2), SizeIs(1), SizeIs(8001)));
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THROW(read_files({folder / "missing.csv"}), ConfigurationError);
}

TEST_F(CalorimeterCsvTest, ABadRowCostsOnlyItsEvent) {
  for (const auto& [row, cause] : Cases{
           {"1,nan,0,0,1", "x is 'nan', which is not finite"},
           {"1,0,-2e15,0,1", "y is '-2e15', which is outside"},
           {"1,0,1e50,0,1", "y is '1e50', which is outside"},
           {"1,0,,0,1", "y is '', which is not a number"},
           {"1,0,0,3000000000,1", "layer is '3000000000', which is outside"},
           {"1,0,0,1.5,1", "layer is '1.5', which is not a whole number"},
           {"1,0,0,0,-1", "weight is '-1', which is outside"},
           {"1,0,0,0,\"1,5\"", "weight is '1,5', which is not a number; write decimal commas"},
           {"1,\"-1,048.6\",0,0,1", "x is '-1,048.6', which is not a number; write it without separators"},
           {"1,\u221295.2,0,0,1", "x is '\u221295.2', which is not a number; write it in ASCII"},
           {"1,0,0,0,1,5", "too many fields"},
           {"1,0,0,0", "too few fields"},
           {"1,0,0,0,\"1", "a quote is not closed"},
           {"1,0,0,0,1." + std::string(5000, '0'), "the line is longer"},
       }) {
    EXPECT_THAT(read(fmt::format("{}0,0,0,0,1\n{}\n1,0,0,0,-1\n2,0,0,0,1\n", header, row)),
                ElementsAre(SizeIs(1), IsEmpty(), SizeIs(1)));
    EXPECT_THAT(faults, ElementsAre(HasSubstr("a.csv: line 3: " + cause)));
  }
}

TEST_F(CalorimeterCsvTest, RefusesWhatItCannotPlace) {
  for (const auto& [text, cause] : Cases{
           {"Title\nx,y,layer,q\n1,2,3,4\n", "line 2: the header has no column weight or energy"},
           {"a,b,c,d\n1,2,3,4\n", "line 1: the header has no column x"},
           {"x,y,X,weight\n1,2,3,4\n", "line 1: more than one column is named x"},
           {"x0,x1,x3,weight\n1,2,3,4\n", "a column x3, but no x2"},
           {"1,2,3\n", "line 1: a file without a header needs the 4 fields x,y,layer,weight"},
           {"1,5;2,5;0;1\n1;2;0;1\n", "line 1: x is '1,5'"},
           {"#N/A,2,0,1\n1,2,0,1\n", "line 1: x is '#N/A'"},
           {"1,2,0,1\n# 1,2,0,1\n#DIV/0!,2,0,1\n", "line 3: x is '#DIV/0!'"},
           {"x,y,z,eta,phi,radius,layer,energy,isSilicon\n", "no column r_over_absz"},
           {cluster_header + "1,2,3,4,7,6,7,8,9,1\n", "line 2: phi is '7'"},
           {cluster_header + "1,2,3,4,5,6,7,8,9,2\n", "line 2: isSilicon is '2'"},
       }) {
    EXPECT_THAT(read(text), ElementsAre(IsEmpty())) << text;
    EXPECT_THAT(faults, ElementsAre(HasSubstr(cause)));
  }
}

TEST_F(CalorimeterCsvTest, NeverSplitsAnEventSilently) {
  EXPECT_THAT(read(header + "0,0,0,0,1\n1,0,0,0,1\n5,0,0,0,1\n1,0,0,0,1\n2,0,0,0,1\n"),
              ElementsAre(SizeIs(1), SizeIs(1), SizeIs(1), IsEmpty(), SizeIs(1)));
  EXPECT_THAT(faults, ElementsAre(HasSubstr("line 5: event 1 returns after another one")));
  EXPECT_THAT(read(header + "0,0,0,0,1\n,0,0,0,1\n1,0,0,0,1\n2,0,0,0,1\n"),
              ElementsAre(IsEmpty(), IsEmpty(), SizeIs(1)));
  EXPECT_THAT(faults, ElementsAre(HasSubstr("line 3: event is ''"), HasSubstr("line 4: the row before")));
}

TEST_F(CalorimeterCsvTest, ACutGzipStreamDamagesTheEventItEndsIn) {
  const auto path = save("a.csv.gz", header + "0,0,0,0,1\n", "1,0,0,0,1\n", 1000);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 12);
  EXPECT_THAT(read_files({path}), ElementsAre(SizeIs(1), IsEmpty()));
  EXPECT_THAT(faults, SizeIs(1));
}

TEST_F(CalorimeterCsvTest, AllocatesNothingPerEvent) {
  CalorimeterCsv source({save("a.csv", header + "0,0,0,0,1\n1,0,0,0,1\n2,0,0,0,1\n")}, {});
  source.next();
  const uint64_t before = allocations();
  EXPECT_TRUE(source.next() && source.next());
  EXPECT_EQ(allocations(), before);
}

}  // namespace sluice::test::calorimeter_csv
