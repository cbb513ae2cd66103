#include "host/detectors/stt/validation/straw_validator.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "host/detectors/stt/columns.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/validation/reference_circle.h"

namespace sluice {
namespace {

struct CellTally {
  size_t cells = 0, axial = 0, matches = 0;
  size_t most_shared = 0;
  const StrawValidator::Track* best = nullptr;  // the first match that shares so many
};

using CellOwners = std::map<uint32_t, int32_t>;

bool is_axial_wire(const Straws::Wire& wire) { return wire.dx_dz == 0 && wire.dy_dz == 0; }

CellOwners cell_owners(const StrawValidator::Truth& truth, const Straws& straws) {
  if (truth.labels.size() != truth.tubes.size())
    throw std::runtime_error(
        fmt::format("it has {} labels for {} hits", truth.labels.size(), truth.tubes.size()));
  CellOwners owners;
  for (size_t row = 0; row < truth.tubes.size(); ++row) {
    if (!stt::has_tube(straws, truth.tubes[row]))
      throw std::runtime_error(fmt::format("hit {} has an unknown tube", row));
    if (!truth.particles.empty() && truth.labels[row] >= std::ssize(truth.particles))
      throw std::runtime_error(fmt::format("label {} has an impossible particle", row));
    owners.emplace(truth.tubes[row], truth.labels[row]);
  }
  return owners;
}

// The particle that owns 70% of the cells, and how many it owns. -1 if there is none.
std::pair<int32_t, size_t> owner_of_most(const CellOwners& owners, const std::vector<uint32_t>& tubes) {
  std::map<int32_t, size_t> shares;
  for (const uint32_t tube : tubes)
    if (const auto cell = owners.find(tube); cell != owners.end()) ++shares[cell->second];
  for (const auto& [particle, shared] : shares)
    if (10 * shared >= 7 * tubes.size()) return {particle, shared};
  return {-1, 0};
}

bool is_well_measured(const stt::TrueParticle& particle, const CellTally& tally) {
  return std::hypot(particle.x, particle.y) <= 10 && particle.pt > 200 && tally.axial >= 12;
}

}  // namespace

StrawValidator::Truth read_straw_truth(Bytes banks, std::vector<int32_t> labels) {
  using namespace stt;
  StrawValidator::Truth truth{
      {}, std::move(labels), read_bank_rows<TrueParticle>(banks, particle_bank, bank_version)};
  for (const auto& record : read_bank_rows<DriftTime>(banks, time_bank, bank_version))
    truth.tubes.push_back(record.tube);
  for (const auto& record : read_bank_rows<Isochrone>(banks, isochrone_bank, bank_version))
    truth.tubes.push_back(record.tube);
  return truth;
}

void StrawValidator::add(const Truth& truth, const std::vector<Track>& tracks) {
  const CellOwners owners = cell_owners(truth, *straws_);
  std::map<int32_t, CellTally> tallies;
  for (const auto& [tube, particle] : owners) {
    if (particle < 0) continue;
    ++tallies[particle].cells;
    if (is_axial_wire(straws_->wires[tube])) ++tallies[particle].axial;
  }
  tracks_ += tracks.size();
  for (const Track& track : tracks) {
    const auto [particle, shared] = owner_of_most(owners, track.tubes);
    fake_rate_.add({track.pt, std::asinh(track.tan_lambda.value_or(NAN)), track.phi}, particle < 0);
    if (particle < 0) {
      ++ghosts_;
      continue;
    }
    CellTally& tally = tallies[particle];
    ++tally.matches;
    if (shared <= tally.most_shared) continue;
    tally.most_shared = shared;
    tally.best = &track;
  }
  for (const auto& [particle, tally] : tallies) {
    if (tally.cells < 6 || tally.axial < 3) continue;
    ++findable_;
    if (!truth.particles.empty()) {
      const stt::TrueParticle& made = truth.particles[particle];
      efficiency_.add({made.pt, std::asinh(made.tan_lambda), made.phi}, 2 * tally.most_shared >= tally.cells);
    }
    if (tally.best == nullptr) continue;
    ++loose_;
    clones_ += tally.matches - 1;
    if (2 * tally.most_shared < tally.cells) continue;
    ++strict_;
    if (!truth.particles.empty() && is_well_measured(truth.particles[particle], tally))
      compare(truth.particles[particle], *tally.best);
  }
}

void StrawValidator::compare(const stt::TrueParticle& particle, const Track& track) {
  ++selected_;
  if (track.tan_lambda && std::isfinite(*track.tan_lambda - particle.tan_lambda)) {
    ++with_tan_lambda_;
    tan_lambda_bins_.add(*track.tan_lambda - particle.tan_lambda);
    tan_lambda_.add(*track.tan_lambda - particle.tan_lambda);
  }
  std::vector<MeasuredPoint> centres;
  for (const uint32_t tube : track.tubes) {
    if (stt::has_tube(*straws_, tube) && is_axial_wire(straws_->wires[tube]))
      centres.push_back({straws_->wires[tube].x, straws_->wires[tube].y, 1});
  }
  const std::optional<ReferenceCircle> circle = fit_reference_circle(centres, false);
  if (!circle) return;
  // The reference has no sign, so both go without. Neither is finite without a field.
  const double fitted = track.curvature / particle.curvature,
               plain = 1 / (circle->radius * particle.curvature);
  if (!std::isfinite(fitted + plain)) return;
  ++with_curvature_;
  if (fitted < 0) ++wrong_sign_;
  curvature_.add(std::abs(fitted) - 1);
  curvature_bins_.add(std::abs(fitted) - 1);
  centres_curvature_.add(std::abs(plain) - 1);
}

std::string StrawValidator::table() const {
  std::string text =
      fmt::format("tracks: {}, of which {} clones ({}) and {} ghosts ({})\n", tracks_, clones_,
                  as_percent(ratio(clones_, tracks_)), ghosts_, as_percent(ratio(ghosts_, tracks_)));
  text += efficiency_heading("6+ cells, 3+ of them axial");
  text += efficiency_row("loose", loose_, findable_);
  text += efficiency_row("strict", strict_, findable_);
  if (selected_ == 0) return text;
  constexpr std::string_view spreads = "  {:<32} {:>8} {:>9} {:>10} {:>8}\n";
  const auto add_row = [&](const char* label, uint64_t count, const ResidualSpread& spread, auto as_text) {
    text += fmt::format(spreads, label, count, as_text(spread.mean()), as_text(spread.rms()),
                        as_text(spread.core()));
  };
  text += fmt::format(spreads, "resolution above 200 MeV", "tracks", "mean", "rms", "68%");
  add_row("curvature", with_curvature_, curvature_, as_percent);
  add_row("the same from tube centres", with_curvature_, centres_curvature_, as_percent);
  add_row("tan lambda", with_tan_lambda_, tan_lambda_, [](Figure figure) { return as_decimal(figure, 4); });
  return text;
}

nlohmann::ordered_json StrawValidator::summary() const {
  return {{"tracks", tracks_},
          {"clones", clones_},
          {"fakes", ghosts_},
          {"fake_rate", as_json(ratio(ghosts_, tracks_))},
          {"ghost_rate", as_json(ratio(ghosts_, tracks_))},
          {"clone_rate", as_json(ratio(clones_, tracks_))},
          {"efficiency",
           {{"loose", as_json(ratio(loose_, findable_))}, {"strict", as_json(ratio(strict_, findable_))}}},
          {"categories",
           {{"loose", {{"particles", findable_}, {"found", loose_}}},
            {"strict", {{"particles", findable_}, {"found", strict_}}}}},
          {"binned", {{"efficiency", efficiency_.summary()}, {"fake_rate", fake_rate_.summary()}}},
          {"histograms",
           {{"residual",
             {{"curvature", curvature_bins_.summary()}, {"tan_lambda", tan_lambda_bins_.summary()}}}}},
          {"resolution",
           {{"particles", selected_},
            {"with_curvature", with_curvature_},
            {"with_tan_lambda", with_tan_lambda_},
            {"wrong_sign", wrong_sign_},
            {"tracks", {{"curvature", curvature_.summary()}, {"tan_lambda", tan_lambda_.summary()}}},
            {"tube_centres", {{"curvature", centres_curvature_.summary()}}}}}};
}

}  // namespace sluice
