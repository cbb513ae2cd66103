#include "host/io/trackml_events.h"

#include "host/io/bank_arrays.h"
#include "host/io/lhcb_banks.h"
#include "host/io/trackml_hits.h"
#include "host/io/trackml_names.h"
#include "host/io/trackml_table.h"
#include "host/io/trackml_truth.h"
#include "stream/error.h"

namespace sluice::trackml {

Events::Events(std::vector<std::filesystem::path> paths, const PointBarrel& geometry,
               std::vector<LayerName> names, std::shared_ptr<const bool> with_truth,
               std::function<void(const std::string&)> on_damage)
    : paths_(std::move(paths)),
      geometry_(geometry),
      names_(std::move(names)),
      with_truth_(std::move(with_truth)),
      on_damage_(std::move(on_damage)) {
  for (size_t f = 0; f < paths_.size(); ++f) {
    const std::string_view kind = kind_of(paths_[f]);
    if (kind.empty() || kind == "hits") continue;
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
  const hough::EventHits hits = read_hits(file, geometry_.barrel, names_);
  // So that the event, once written as MDF, names its geometry.
  const uint64_t geometry = fingerprint(geometry_);
  append_bank(banks_, {bank::simulation, 1, 0, std::as_bytes(std::span(&geometry, 1))});
  append_bank_array(banks_, hough::hit_bank, hough::bank_version, hits.barrel, hough::hits_per_bank);
  if (!hits.other_ids.empty())
    append_bank_array(banks_, hough::other_hit_bank, hough::bank_version, hits.other_ids);
  if (const std::optional<int64_t> number = event_number(file))
    append_bank_array(banks_, hough::event_number_bank, hough::bank_version, std::vector{*number});
  if (*with_truth_) append_truth(file, hits);
}

void Events::append_truth(const std::filesystem::path& file, const hough::EventHits& hits) {
  std::vector<hough::Label> labels;
  try {
    const std::filesystem::path truth_file = find_beside(file, "truth", "--validate");
    const TruthTable truth = read_truth(truth_file);
    labels = labels_of(hits, truth, truth_file);
    append_bank_array(banks_, hough::particle_bank, hough::bank_version,
                      read_particles(find_beside(file, "particles", "--validate"), truth));
  } catch (const DamagedFile& error) {
    on_damage_(error.what());
  }
  // Labels without particles tell damaged truth from none.
  append_bank_array(banks_, hough::label_bank, hough::bank_version, labels);
}

}  // namespace sluice::trackml
