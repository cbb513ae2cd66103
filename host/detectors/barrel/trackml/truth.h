// The truth and particles files of a TrackML event. These throw DamagedFile.
#pragma once

#include <filesystem>

#include "host/detectors/barrel/hits.h"
#include "host/io/text/text_lines.h"

namespace sluice::trackml {

// A truth file, by row. Particles are numbered as they first appear.
struct TruthTable {
  std::vector<hough::Label> labels;
  std::unordered_map<int32_t, uint32_t> row_of_hit;
  std::unordered_map<int64_t, int32_t> number_of_particle;
  bool is_of_acts = false;
};

TruthTable read_truth(const std::filesystem::path& file, const TextOptions& options = {});

// By row of `hits`, which must be just those of the truth. `file` is for the message.
std::vector<hough::Label> labels_of(const hough::EventHits& hits, const TruthTable& truth,
                                    const std::filesystem::path& file);

// By number, in MeV. Those without hits are left out, and those that the file lacks have no charge.
// It may hold a selection, but must not be cut short or have other ids than the truth.
std::vector<hough::TrueParticle> read_particles(const std::filesystem::path& file, const TruthTable& truth,
                                                const TextOptions& options = {});

}  // namespace sluice::trackml
