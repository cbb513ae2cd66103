// Feeds every collection of Hough tracks in a sequence to its validator.
#include "device/common/fit_status.h"
#include "device/hough/collections.h"
#include "host/detectors/barrel/barrel.h"
#include "host/detectors/barrel/hits.h"
#include "host/detectors/barrel/validation/hough_validator.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/validation/hit_lists.h"
#include "host/validation/labelled_validation.h"
#include "stream/run_conditions.h"

namespace sluice {
namespace {

std::vector<std::optional<ReferenceCircle>> hough_circles_in(const EventResult& result, int slot) {
  const auto tracks = result.read<HoughTracks>(slot);
  std::vector<std::optional<ReferenceCircle>> circles(tracks.size);
  for (int t = 0; t < tracks.size; ++t)
    if (tracks.status[t] != fit_failed) circles[t] = {tracks.radius[t], tracks.phi[t]};
  return circles;
}

// A failed fit falls into no bin.
std::vector<Kinematics> hough_kinematics_in(const EventResult& result, int slot) {
  const auto tracks = result.read<HoughTracks>(slot);
  std::vector<Kinematics> measured(tracks.size, {NAN, NAN, NAN});
  for (int t = 0; t < tracks.size; ++t)
    if (tracks.status[t] != fit_failed)
      measured[t] = {tracks.pt[t], std::asinh(tracks.tan_lambda[t]), tracks.phi[t]};
  return measured;
}

std::vector<hough::Fitted> hough_fits_in(const EventResult& result, int slot, int lines_slot) {
  const auto tracks = result.read<HoughTracks>(slot);
  const auto lines = result.read<StraightTracks>(lines_slot);
  std::vector<hough::Fitted> fits(tracks.size);
  for (int t = 0; t < tracks.size; ++t) {
    if (tracks.status[t] == fit_failed) continue;
    if (lines.size > 0) {
      const auto line = lines[t];
      fits[t] = {
          {line.x, line.y, line.tx, line.ty}, {line.var_x, line.var_y, line.var_tx, line.var_ty}, line.z};
    } else {
      const auto track = tracks[t];
      fits[t] = {{track.d0, track.z0, track.phi, track.tan_lambda, track.charge / double{track.pt}},
                 {track.var_d0, track.var_z0, track.var_phi, track.var_tan_lambda, track.var_q_over_pt}};
    }
  }
  return fits;
}

class PointBarrelValidation final : public LabelledValidation<hough::Label, HoughValidator> {
 public:
  PointBarrelValidation(const Sequence& sequence, const hough::Description& geometry,
                        const Complaints& complaints)
      : LabelledValidation(sequence, hough::label_bank, hough::bank_version, complaints) {
    for (const int slot : sequence.slots_of({&HoughTracks::layout}))
      checks_.push_back({slot, HoughValidator(geometry)});
  }

  void event(const EventResult& result) override {
    if (!result.flag) return LabelledValidation::event(result);
    for (Check& check : checks_) check.validator.add_flagged();
  }

 private:
  void compare(const EventResult& result, std::vector<hough::Label> labels) override {
    const Bytes banks = result.raw.banks;
    auto particles = read_bank_array<hough::TrueParticle>(banks, hough::particle_bank, hough::bank_version);
    if (!particles) throw std::runtime_error("its truth could not be read");
    const hough::EventHits hits = hough::read_event_hits(banks);
    if (labels.size() != hits.size())
      throw std::runtime_error(fmt::format("it has {} labels for {} hits", labels.size(), hits.size()));
    // The tracks are as seen from the beam.
    const auto [beam_x, beam_y] = result.raw.conditions->detector.beam;
    for (hough::TrueParticle& particle : *particles)
      particle.x -= static_cast<float>(beam_x), particle.y -= static_cast<float>(beam_y);
    const HoughValidator::Truth truth{hits.barrel, std::move(labels), std::move(*particles)};
    for (auto& [slot, validator] : checks_) {
      validator.add(
          truth, hits.as_rows(hit_lists<HoughTracks>(sequence_, result, slot)),
          hough_circles_in(result, slot), hough_kinematics_in(result, slot),
          hough_fits_in(result, slot, sequence_.find_output(sequence_.slots[slot].producer, "lines")));
    }
  }
};

}  // namespace

std::unique_ptr<Validation> make_point_barrel_validation(const Sequence& sequence,
                                                         const hough::Description& geometry,
                                                         const Complaints& complaints) {
  return std::make_unique<PointBarrelValidation>(sequence, geometry, complaints);
}

}  // namespace sluice
