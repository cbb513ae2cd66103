// Replays test/fuzz/corpus: the fuzzer's seeds, and an input for each fault that it has found.
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "test/fuzz/targets.h"
#include "test/support/trial.h"

namespace sluice::test::corpus_test {

TEST(Fuzz, EveryTargetTakesItsCorpus) {
  for (const fuzz::Target& target : fuzz::targets()) {
    for (const auto& file :
         std::filesystem::directory_iterator(source_folder / "test/fuzz/corpus" / target.name)) {
      std::ostringstream input;
      input << std::ifstream(file.path(), std::ios::binary).rdbuf();
      EXPECT_NO_THROW(target.run(input.str())) << file.path();
    }
  }
}

}  // namespace sluice::test::corpus_test
