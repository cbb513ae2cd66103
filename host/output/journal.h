// Notes how far an output has got, in a file beside it, so that another run can go on from there.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <vector>

#include "host/io/mdf/output_banks.h"
#include "stream/raw_event.h"

namespace sluice {

// Hashes of all that decides an output's bytes.
struct JobIdentity {
  static constexpr uint64_t version_1 = 0x31'4A'45'43'49'55'4C'53;  // "SLUICEJ1", without the last fields
  uint64_t format = 0x32'4A'45'43'49'55'4C'53;                      // "SLUICEJ2"
  uint64_t configuration = 0, inputs = 0;
  uint64_t rank = 0, ranks = 1;
  uint64_t dates = 0;  // of the inputs, which change with any edit, and when a file is copied
};

struct Checkpoint {
  uint64_t position = 0;  // of the first event that is still to do
  EndOfRun totals{};
  uint64_t is_end = 0;   // if the file was closed here, 1 more than the faults of the input
  uint64_t bytes = 0;    // of the output
  uint64_t hash = 0;     // of the fields above, and the output's bytes since the checkpoint before
  uint64_t content = 0;  // the sum of content_hash() over the events before `position`
};

uint64_t content_hash(const RawEvent& event, uint64_t position);

std::filesystem::path journal_name(const std::filesystem::path& output);

// A checkpoint counts only if the output matches it, so a crash may tear either file.
class Journal {
 public:
  using FitsRelease = std::function<bool(uint64_t configuration, const std::filesystem::path& output)>;

  Journal(std::filesystem::path output, const JobIdentity& job);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  // Finds the last checkpoint of an earlier run, and changes nothing. Throws ConfigurationError if that was
  // another job, or if its output cannot be continued.
  // A journal of version 1 is from an earlier release, so `fits_release` judges its configuration's hash.
  void recall(const FitsRelease& fits_release = {});
  // Makes the earlier output a partial one that ends at that checkpoint. False if there is none.
  bool rewind();
  // Once the partial output exists.
  void watch();
  // Covers all that the partial output holds now. Only the first call allocates.
  void add(Checkpoint checkpoint);

  [[nodiscard]] const Checkpoint& last() const { return last_; }
  [[nodiscard]] bool is_finished() const { return is_finished_; }
  // Whether the inputs must be read and compared with the last checkpoint's content.
  [[nodiscard]] bool has_touched_inputs() const { return has_touched_inputs_; }
  [[noreturn]] void refuse(const std::string& why) const;

  std::string begun_with;  // the configuration in the output, if an earlier release began it

 private:
  void check_job(std::istream& journal, const std::function<bool(uint64_t)>& fits_release);
  void open_output(const std::filesystem::path& file);
  bool hash(Checkpoint& checkpoint, uint64_t from);

  std::filesystem::path output_, partial_, path_;
  JobIdentity job_;
  Checkpoint last_;
  uint64_t count_ = 0;
  size_t job_bytes_ = sizeof(JobIdentity), checkpoint_bytes_ = sizeof(Checkpoint);  // in the file's version
  bool is_finished_ = false, has_touched_inputs_ = false;
  int descriptor_ = -1;  // of the output
  std::ofstream file_;
  std::vector<char> piece_;
};

}  // namespace sluice
