#include "host/detectors/barrel/trackml/events.h"

#include "host/detectors/barrel/trackml/hits.h"
#include "host/detectors/barrel/trackml/names.h"
#include "host/detectors/barrel/trackml/truth.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/simulation_bank.h"
#include "host/io/text/read_table.h"
#include "stream/error.h"

namespace sluice::trackml {

std::array<std::filesystem::path, 2> truth_files_of(const std::filesystem::path& hits,
                                                    const std::filesystem::path& given) {
  if (given.empty() && holds_its_truth(hits)) {
    for (const char* kind : {"particles_initial", "particles_simulated", "particles"}) {
      for (const char* ending : {"", ".gz"}) {
        std::error_code missing;
        if (const auto particles = name_beside(hits, kind) += ending; exists(particles, missing))
          return {hits, particles};
      }
    }
    return {hits, ""};
  }
  if (given.empty())
    return {find_beside(hits, "truth", "--validate"), find_beside(hits, "particles", "--validate")};
  return {given, find_beside(kind_of(given) == "truth" ? given : hits, "particles", "--validate")};
}

Events::Events(std::vector<std::filesystem::path> paths, hough::Description geometry, bool with_truth,
               std::function<void(const std::string&)> on_damage, TextOptions options,
               std::vector<std::filesystem::path> truth_files)
    : paths_(std::move(paths)),
      geometry_(std::move(geometry)),
      with_truth_(with_truth),
      on_damage_(std::move(on_damage)),
      options_(std::move(options)),
      truth_files_(std::move(truth_files)) {
  for (size_t f = 0; f < paths_.size(); ++f) {
    const std::string_view kind = kind_of(paths_[f]);
    if (kind.empty() || kind == "hits" || kind.starts_with("spacepoint")) continue;
    throw ConfigurationError(fmt::format(
        "{}: this is a {} file; give only hits files, such as {}, and --validate finds the truth beside them",
        paths_[f].string(), kind, name_beside(paths_[f], "hits").filename().string()));
  }
}

std::optional<RawEvent> Events::next() {
  if (file_ == paths_.size()) return std::nullopt;
  banks_.clear();
  try {
    append_event(paths_[file_++]);
    return RawEvent{banks_};
  } catch (const DamagedFile& error) {
    on_damage_(error.what());
    return RawEvent{.banks = {}, .damage = Damage::framing};
  }
}

void Events::append_event(const std::filesystem::path& file) {
  const hough::EventHits hits = read_hits(file, geometry_, options_);
  // So that the event, once written as MDF, names its geometry.
  append_bank(banks_, simulation_bank(fingerprint(geometry_)));
  append_bank_array(banks_, hough::hit_bank, hough::bank_version, hits.barrel, hough::hits_per_bank);
  if (!hits.other_ids.empty())
    append_bank_array(banks_, hough::other_hit_bank, hough::bank_version, hits.other_ids);
  if (const std::optional<int64_t> number = event_number(file))
    append_bank_array(banks_, hough::event_number_bank, hough::bank_version, std::vector{*number});
  if (with_truth_) append_truth(file, hits);
}

void Events::append_truth(const std::filesystem::path& file, const hough::EventHits& hits) {
  std::vector<hough::Label> labels;
  try {
    const auto [truth_file, particles_file] =
        truth_files_of(file, truth_files_.empty() ? "" : truth_files_[file_ - 1]);
    const TruthTable truth = read_truth(truth_file, options_);
    labels = labels_of(hits, truth, truth_file);
    append_bank_array(banks_, hough::particle_bank, hough::bank_version,
                      particles_file.empty()
                          ? std::vector<hough::TrueParticle>(truth.number_of_particle.size())
                          : read_particles(particles_file, truth, options_));
  } catch (const DamagedFile& error) {
    on_damage_(error.what());
  }
  // Labels without particles tell damaged truth from none.
  append_bank_array(banks_, hough::label_bank, hough::bank_version, labels);
}

}  // namespace sluice::trackml
