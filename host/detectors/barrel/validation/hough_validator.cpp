#include "host/detectors/barrel/validation/hough_validator.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numbers>
#include <utility>

#include "host/detectors/barrel/trackml/score.h"

namespace sluice {
namespace {

struct ParticleTally {
  size_t hits = 0;
  std::vector<MeasuredPoint> barrel_points;
  bool has_track = false;
  std::optional<size_t> found_by;
};

std::vector<ParticleTally> tally_particles(const HoughValidator::Truth& truth, const Tracker& tracker) {
  std::vector<ParticleTally> tallies(truth.particles.size());
  for (size_t row = 0; row < truth.labels.size(); ++row) {
    const hough::Label& label = truth.labels[row];
    if (label.particle >= std::ssize(tallies) || !(label.weight >= 0 && std::isfinite(label.weight)))
      throw std::runtime_error(fmt::format("label {} has an impossible particle or weight", row));
    if (label.particle < 0) continue;
    ParticleTally& tally = tallies[label.particle];
    ++tally.hits;
    if (row >= truth.hits.size() || !hough::is_on_its_layer(truth.hits[row], tracker)) continue;
    const hough::Hit& hit = truth.hits[row];
    tally.barrel_points.push_back({hit.x, hit.y, tracker.surfaces[hit.layer].error_u});
  }
  return tallies;
}

// The particle that holds more than half of a track's hits, and how many it holds. -1 if there is none.
std::pair<int32_t, size_t> majority_particle(const std::vector<hough::Label>& labels,
                                             const std::vector<uint32_t>& track) {
  const auto particle_of = [&](uint32_t row) { return labels[row].particle; };
  for (const uint32_t row : track) {
    const auto shared = static_cast<size_t>(std::ranges::count(track, particle_of(row), particle_of));
    if (trackml::is_majority(shared, track.size())) return {particle_of(row), shared};
  }
  return {-1, 0};
}

// Seven, unless a track through the middle of the detector has fewer.
int hits_to_select(const hough::Description& geometry) {
  const int deepest = geometry.routes->deepest;
  if (geometry.tracker.is_telescope != 0) return std::clamp(deepest - 1, 3, 7);
  const auto cylinders =
      static_cast<int>(std::ranges::count(geometry.surfaces(), Surface::cylinder, &Surface::shape));
  return std::min({7, deepest, cylinders >= 3 ? cylinders : deepest});
}

}  // namespace

HoughValidator::HoughValidator(const hough::Description& geometry)
    : tracker_(geometry.tracker), least_hits_(hits_to_select(geometry)), pulls_(tracker_) {
  const bool is_wide = geometry.routes->has_discs != 0;
  if (is_wide) efficiency_ = fake_rate_ = BinnedShare(-4, 4);
  for (int from = 0; from < (is_wide ? 4 : 2) && !is_telescope(); ++from) {
    const bool is_last = from == (is_wide ? 3 : 1);
    etas_.push_back(
        {is_last ? fmt::format("eta_above_{}", from) : fmt::format("eta_{}_to_{}", from, from + 1),
         is_last ? fmt::format("|eta| {} and above", from) : fmt::format("|eta| {} to {}", from, from + 1),
         1. * from, is_last ? HUGE_VAL : from + 1});
  }
}

void HoughValidator::add(const Truth& truth, const std::vector<std::vector<uint32_t>>& tracks,
                         const std::vector<std::optional<ReferenceCircle>>& circles,
                         const std::vector<Kinematics>& measured, const std::vector<hough::Fitted>& fits) {
  std::vector<ParticleTally> tallies = tally_particles(truth, tracker_);
  tracks_ += tracks.size();
  for (size_t t = 0; t < tracks.size(); ++t) {
    const auto [particle, shared] = majority_particle(truth.labels, tracks[t]);
    if (!measured.empty()) fake_rate_.add(measured[t], particle < 0);
    if (particle < 0) {
      ++fakes_;
      continue;
    }
    ParticleTally& tally = tallies[particle];
    if (std::exchange(tally.has_track, true)) ++clones_;
    if (!tally.found_by && trackml::is_majority(shared, tally.hits)) tally.found_by = t;
  }
  for (size_t p = 0; p < tallies.size(); ++p) {
    const ParticleTally& tally = tallies[p];
    const hough::TrueParticle& particle = truth.particles[p];
    if (particle.charge == 0 || std::ssize(tally.barrel_points) < least_hits_ ||
        !(is_telescope() || std::hypot(particle.x, particle.y) <= 1))
      continue;
    count(particle, tally.found_by.has_value());
    if (tally.found_by && tracker_.tesla != 0)
      compare(particle, tally.barrel_points, circles[*tally.found_by]);
    if (tally.found_by && !fits.empty()) pulls_.add(fits[*tally.found_by], particle);
  }
  const Figure score = trackml::score(truth.labels, trackml::track_of_each_hit(truth.labels.size(), tracks));
  if (score) score_.add(*score);
}

void HoughValidator::count(const hough::TrueParticle& particle, bool is_found) {
  const double pt = std::hypot(particle.px, particle.py);
  const double eta = std::asinh(particle.pz / pt);
  efficiency_.add({pt, eta, std::atan2(particle.py, particle.px)}, is_found);

  for (EfficiencyBin& category : categories_) category.add(pt, is_found);
  for (EfficiencyBin& category : etas_) category.add(std::abs(eta), is_found);
}

void HoughValidator::compare(const hough::TrueParticle& particle, std::span<const MeasuredPoint> points,
                             const std::optional<ReferenceCircle>& fitted) {
  const double px = particle.px, py = particle.py, tesla = tracker_.tesla;
  const double radius = std::hypot(px, py) / std::abs(curvature_per_tesla * tesla * particle.charge);
  const std::array circles{fitted, fit_reference_circle(points, false), fit_reference_circle(points, true)};
  // All three or none, so that they are of the same particles.
  const auto is_usable = [&](const std::optional<ReferenceCircle>& circle) {
    return circle && std::isfinite(circle->radius / radius + circle->phi);
  };
  if (!std::ranges::all_of(circles, is_usable)) return;
  ++compared_;
  radius_bins_.add(circles[0]->radius / radius - 1);
  phi_bins_.add(std::remainder(circles[0]->phi - std::atan2(py, px), 2 * std::numbers::pi));
  for (size_t i = 0; i < circles.size(); ++i) {
    resolutions_[i].radius.add(circles[i]->radius / radius - 1);
    resolutions_[i].phi.add(std::remainder(circles[i]->phi - std::atan2(py, px), 2 * std::numbers::pi));
  }
}

std::string HoughValidator::table() const {
  std::string text = fmt::format("tracks: {}, of which {} clones ({}) and {} fakes ({}); TrackML score {}\n",
                                 tracks_, clones_, as_percent(ratio(clones_, tracks_)), fakes_,
                                 as_percent(ratio(fakes_, tracks_)), as_decimal(score_.mean(), 6));
  text += efficiency_heading(
      fmt::format("{}+ hits{}", least_hits_, is_telescope() ? "" : ", from the beam line"));
  for (const EfficiencyBin& category : std::span(categories_).first(is_telescope() ? 1 : categories_.size()))
    text += category.row();
  for (const EfficiencyBin& category : etas_) text += category.row();
  text += pulls_.table();
  if (compared_ == 0) return text;
  constexpr std::string_view spreads = "  {:<32} {:>11} {:>7} {:>15} {:>7}\n";
  const auto mrad = [](Figure angle) { return as_decimal(1000 * *angle, 3); };
  text += fmt::format(spreads, "resolution", "radius: rms", "68%", "phi, mrad: rms", "68%");
  for (const Resolution& one : resolutions_) {
    text += fmt::format(spreads, one.label, as_percent(one.radius.rms()), as_percent(one.radius.core()),
                        mrad(one.phi.rms()), mrad(one.phi.core()));
  }
  return text;
}

nlohmann::ordered_json HoughValidator::summary() const {
  nlohmann::ordered_json result{{"tracks", tracks_},
                                {"clones", clones_},
                                {"fakes", fakes_},
                                {"fake_rate", as_json(ratio(fakes_, tracks_))},
                                {"clone_rate", as_json(ratio(clones_, tracks_))},
                                {"score", as_json(score_.mean())}};
  for (const EfficiencyBin& category : categories_) category.enter(result);
  for (const EfficiencyBin& category : etas_) category.enter(result);
  result["fit"] = pulls_.summary();
  result["binned"]["efficiency"] = efficiency_.summary();
  result["binned"]["fake_rate"] = fake_rate_.summary();
  result["histograms"]["residual"] = {{"radius", radius_bins_.summary()}, {"phi", phi_bins_.summary()}};
  result["resolution"]["particles"] = compared_;
  for (const Resolution& one : resolutions_)
    result["resolution"][std::string(one.key)] = {{"radius", one.radius.summary()},
                                                  {"phi", one.phi.summary()}};
  return result;
}

}  // namespace sluice
