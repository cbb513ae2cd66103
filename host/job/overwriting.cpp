// Runs once per job, so it is not optimised.
#include "host/job/overwriting.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "host/io/output_names.h"
#include "host/job/kept_files.h"
#include "host/output/dump.h"
#include "host/output/journal.h"
#include "stream/error.h"

namespace sluice {

void refuse_other_format(const std::filesystem::path& output) {
  constexpr auto others = std::to_array<std::string_view>({".root", ".csv", ".tsv", ".json", ".txt", ".html",
                                                           ".h5", ".hdf5", ".parquet", ".npy", ".npz", ".mep",
                                                           ".zst", ".xz", ".bz2", ".zip", ".hepmc"});
  const std::string ending = format_ending(output);
  if (std::ranges::count(others, ending) > 0) {
    throw ConfigurationError(fmt::format(
        "{}: events are written as MDF, not as {}; name the file .mdf or .mdf.gz", output.string(), ending));
  }
}

void refuse_overwriting(const std::filesystem::path& input, const std::filesystem::path& output) {
  if (is_same_file(input, output) || is_same_file(input, partial_name(output)))
    throw ConfigurationError(fmt::format("{}: this command already reads that file", output.string()));
}

std::vector<std::filesystem::path> outputs_of(const JobOptions& options, const Sequence& sequence,
                                              const Detector& detector) {
  std::vector<std::filesystem::path> outputs;
  if (!options.dump.empty())
    outputs = Dump::files(sequence, options.dump, options.only, options.with_truth ? &detector : nullptr);
  outputs.insert(outputs.end(), {options.json, options.trace, options.submission, options.report});
  std::ranges::copy(event_files_of(options), std::back_inserter(outputs));
  std::erase(outputs, std::filesystem::path());
  return outputs;
}

void refuse_overwriting(const JobOptions& options, const SequenceFile& file, const Sequence& sequence,
                        const Detector& detector, std::set<std::filesystem::path> geometries) {
  std::vector<std::filesystem::path> taken = options.inputs;
  taken.emplace_back(file.origin);
  std::ranges::copy(sequence.files, std::back_inserter(taken));
  std::ranges::copy(options.simulation.files(), std::back_inserter(taken));
  std::ranges::copy(options.reading.truth, std::back_inserter(taken));
  for (const auto& input : options.inputs)
    std::ranges::copy(detector.files_beside(input), std::back_inserter(taken));
  for (const auto& read : {options.conditions, options.reference}) {
    if (!read.empty()) taken.push_back(read);
  }
  const auto described_in = detector.geometry_files();
  std::ranges::copy(described_in, std::back_inserter(taken));
  if (described_in.empty()) geometries.insert(options.geometry);
  for (const std::filesystem::path& geometry : geometries) {
    if (is_regular_file(geometry)) taken.push_back(geometry);
    if (!is_directory(geometry)) continue;
    for (const auto& entry : std::filesystem::directory_iterator(geometry)) {
      const auto is_alike = [&](const auto& one) { return one.filename() == entry.path().filename(); };
      if (entry.path().extension() == ".bin" || entry.path().stem() == file.detector ||
          std::ranges::any_of(described_in, is_alike))
        taken.push_back(entry);
    }
  }
  std::vector<std::filesystem::path> outputs = outputs_of(options, sequence, detector);
  for (const std::filesystem::path& output : std::vector(outputs)) {
    std::error_code missing;
    if (!is_other(status(output, missing))) outputs.push_back(partial_name(output));
  }
  for (const std::filesystem::path& output : event_files_of(options)) {
    if (!is_written_directly(output))
      outputs.insert(outputs.end(), {journal_name(output), names_file(output), run_file(output)});
  }
  for (const std::filesystem::path& output : outputs) {
    std::error_code missing;
    if (is_character_file(output, missing) && !is_standard_output(output)) continue;
    if (std::ranges::any_of(taken, [&](const auto& other) { return is_same_file(output, other); }))
      throw ConfigurationError(
          fmt::format("{}: this run already reads or writes that file", output.string()));
    taken.push_back(output);
  }
  std::ranges::for_each(event_files_of(options), refuse_other_format);
}

}  // namespace sluice
