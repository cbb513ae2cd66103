// A charged particle on its helix through the cylinders of a barrel.
#pragma once

#include <optional>

#include "device/common/barrel.h"
#include "host/detectors/displacement.h"
#include "host/simulation/particle.h"
#include "host/simulation/random.h"

namespace sluice {

// Paths are measured across the field.
struct BarrelFlight {
  Vector3 at, momentum;
  double mass;
  double bend;  // the curvature times pT, positive for an anticlockwise turn

  static BarrelFlight of(const Particle& particle, double tesla) {
    return {particle.position, particle.momentum, species(particle.pdg).mass,
            -charge_of(particle.pdg) * double{curvature_per_tesla} * tesla};
  }

  [[nodiscard]] double pt() const { return std::sqrt(perp2(momentum)); }

  [[nodiscard]] BarrelFlight after(double path) const {
    const double turn = bend * path / pt(), c = std::cos(turn), s = std::sin(turn);
    const Vector3 p{c * momentum.x - s * momentum.y, s * momentum.x + c * momentum.y, momentum.z};
    return {at + Vector3{(p.y - momentum.y) / bend, (momentum.x - p.x) / bend, path * p.z / pt()}, p, mass,
            bend};
  }

  // As a layer that has moved sees it, and back again. The field is taken to turn with the layer.
  void enter(const Adjustments::Part& state, int layer) {
    if (!state.modules.contains(layer)) return;
    const Move move = Move::of(state, layer);
    at = move.nominal_point(at), momentum = move.nominal_direction(momentum);
  }
  void leave(const Adjustments::Part& state, int layer) {
    if (!state.modules.contains(layer)) return;
    const Move move = Move::of(state, layer);
    at = move.point(at), momentum = move.direction(momentum);
  }

  // From inside a cylinder, the path to it.
  [[nodiscard]] std::optional<double> path_to(double radius) const {
    const std::optional<Arc> arc = arc_outside(radius);
    if (perp2(at) >= radius * radius || !arc) return std::nullopt;
    return (arc->turn_to_middle - arc->half_angle) * std::abs(pt() / bend);
  }

  // Through a cylinder of this many radiation lengths. False if it stops there.
  bool pass(double thickness, Random& random) { return pass(thickness, unit({at.x, at.y, 0}), random); }
  // The same through a sheet.
  bool pass(double thickness, const Vector3& normal, Random& random) {
    constexpr double loss_per_length = 50;
    const double p = norm(momentum), energy = std::hypot(p, mass), beta = p / energy;
    const double incidence = std::abs(dot(normal, momentum)) / p;
    const double lengths = thickness / std::max(incidence, 0.02);
    if (lengths == 0) return true;
    const double left = energy - loss_per_length * lengths / (beta * beta);
    if (left <= mass) return false;
    const double highland = 13.6 / (beta * p) * std::sqrt(lengths) * (1 + 0.038 * std::log(lengths));
    const auto [a, b] = random.normal_pair();
    momentum = std::sqrt(left * left - mass * mass) *
               from_frame_along(unit(momentum), unit({highland * a, highland * b, 1}));
    return true;
  }

 private:
  // The part of the circle that lies outside a cylinder. Its middle is the point farthest from the axis.
  struct Arc {
    double turn_to_middle, half_angle;
  };

  [[nodiscard]] std::optional<Arc> arc_outside(double radius) const {
    const double rho = pt() / bend;
    const Vector3 centre{at.x - momentum.y / bend, at.y + momentum.x / bend, 0};
    const double cosine = (radius * radius - perp2(centre) - rho * rho) / (2 * norm(centre) * std::abs(rho));
    if (!(std::abs(cosine) < 1)) return std::nullopt;
    const Vector3 spoke = at - centre;
    double turn = std::atan2(cross(spoke, centre).z * (bend > 0 ? 1 : -1), dot(spoke, centre));
    if (turn < 0) turn += 2 * std::numbers::pi;
    return Arc{turn, std::acos(cosine)};
  }
};

}  // namespace sluice
