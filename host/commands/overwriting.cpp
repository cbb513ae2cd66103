#include "host/commands/overwriting.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "host/io/journal.h"
#include "host/io/output_names.h"
#include "host/report/dump.h"
#include "stream/error.h"

namespace sluice {

void refuse_other_format(const std::filesystem::path& output) {
  constexpr auto others =
      std::to_array<std::string_view>({".root", ".csv", ".tsv", ".json", ".txt", ".html", ".h5", ".hdf5",
                                       ".parquet", ".npy", ".npz", ".mep", ".zst", ".xz", ".bz2", ".zip"});
  std::string ending = (output.extension() == ".gz" ? output.stem() : output).extension();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (std::ranges::count(others, ending) > 0) {
    throw ConfigurationError(fmt::format(
        "{}: events are written as MDF, not as {}; name the file .mdf or .mdf.gz", output.string(), ending));
  }
}

void refuse_overwriting(const RunCommand& command, const SequenceFile& file, const Sequence& sequence,
                        const Detector& detector) {
  std::vector<std::filesystem::path> taken = command.inputs;
  taken.emplace_back(file.origin);
  std::ranges::copy(command.reading.truth, std::back_inserter(taken));
  for (const auto& input : command.inputs)
    std::ranges::copy(detector.files_beside(input), std::back_inserter(taken));
  if (const auto described_in = detector.geometry_files(); !described_in.empty()) {
    std::ranges::copy(described_in, std::back_inserter(taken));
  } else if (!command.geometry.empty()) {
    for (const auto& entry : std::filesystem::directory_iterator(command.geometry)) {
      if (entry.path().extension() == ".bin" || entry.path().stem() == file.detector) taken.push_back(entry);
    }
  }
  std::vector<std::filesystem::path> outputs;
  if (!command.dump.empty()) outputs = Dump::files(sequence, command.dump);
  outputs.insert(outputs.end(),
                 {command.output, command.json, command.trace, command.submission, command.report});
  for (const std::filesystem::path& output : std::vector(outputs)) {
    std::error_code missing;
    if (!output.empty() && !is_other(status(output, missing))) outputs.push_back(partial_name(output));
  }
  if (!command.output.empty()) outputs.push_back(journal_name(command.output));
  for (const std::filesystem::path& output : outputs) {
    std::error_code missing;
    if (output.empty() || (is_character_file(output, missing) && !is_standard_output(output))) continue;
    if (std::ranges::any_of(taken, [&](const auto& other) { return is_same_file(output, other); }))
      throw ConfigurationError(
          fmt::format("{}: this run already reads or writes that file", output.string()));
    taken.push_back(output);
  }
}

}  // namespace sluice
