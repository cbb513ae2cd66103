// A Kalman filter for a helix in a solenoid, from one plane along the beam to the next.
#pragma once

#include "device/common/barrel.h"
#include "device/common/factored_state.h"

namespace sluice {

// A plane parallel to the beam. On it, u runs towards rising azimuth from the foot of the normal.
template <class F>
struct Plane {
  Direction<F> normal;
  F distance;
};

// A hit on a plane.
template <class F>
struct PlaneHit {
  Plane<F> plane;
  F u, z;
  F var_u, var_z, cov_uz;
};

// The particle that every track is taken to be, and the field that it moves in.
struct HelixModel {
  float tesla;
  float mass;
  float energy_loss;  // MeV per radiation length, at the speed of light
};

// The squared scattering angle in a layer of this many radiation lengths, by Highland's formula.
template <class F>
SLUICE_DEVICE F scattering_variance(F thickness, F p2, float mass) {
  const F log_term = fma(rough_log(max(thickness, F(1e-6F))), F(0.038F), F(1.F));
  return square(log_term * 13.6F) * thickness * (p2 + square(mass)) / square(p2);
}

template <class F>
struct HelixFilter {
  // The sine is of the angle between the track and the plane's normal, seen along the beam.
  enum Parameter : uint8_t { u, z, sine, tan_lambda, q_over_pt, parameters };
  // Steeper crossings are out of the model's reach.
  static constexpr float max_sine = 0.98F;

  FactoredState<F, parameters> state;
  Plane<F> plane;
  F chi2 = 0.F;
  F steepest = 0.F;  // the largest |sine| met on the way

  // Passes through the material on the present plane, and moves on to the next. `way` is 1 along the
  // particle's flight and -1 against it. Scattering uses a fixed `pt`, so that early estimates cannot upset
  // it.
  SLUICE_DEVICE void cross_to(const Plane<F>& next, F thickness, F pt, float way, const HelixModel& model) {
    F* x = state.x;
    const F s0 = bounded(x[sine]);
    const F c0 = sqrt(1.F - s0 * s0);
    const F t = x[tan_lambda];
    const F secant2 = fma(t, t, F(1.F));
    const F path = thickness * sqrt(secant2) / c0;
    const F p2 = square(pt) * secant2;
    const F angle2 = scattering_variance(path, p2, model.mass);
    const F noise[parameters][2]{{0.F, 0.F}, {0.F, 0.F}, {c0, 0.F}, {0.F, secant2}, {0.F, x[q_over_pt] * t}};
    const F noise_variance[2]{angle2 * secant2, angle2};
    // dp / p is E dE / p^2, and dE goes as 1 / beta^2.
    const F energy2 = p2 + square(model.mass);
    x[q_over_pt] =
        x[q_over_pt] *
        fma(min(path * model.energy_loss * energy2 * sqrt(energy2) / square(p2), F(0.3F)), F(way), F(1.F));

    // The same point and direction in the next plane's frame, and then along the circle to that plane.
    const F turn_cos = fma(next.normal.cosine, plane.normal.cosine, next.normal.sine * plane.normal.sine);
    const F turn_sin = fma(next.normal.sine, plane.normal.cosine, -next.normal.cosine * plane.normal.sine);
    const F dx = next.distance - fma(plane.distance, turn_cos, x[u] * turn_sin);
    const F s1 = bounded(fma(s0, turn_cos, -c0 * turn_sin));
    const F c1 = sqrt(1.F - s1 * s1);
    const float per_q_over_pt = -curvature_per_tesla * model.tesla;  // a positive particle turns clockwise
    const F curvature = x[q_over_pt] * per_q_over_pt;
    const F s2 = bounded(fma(curvature, dx, s1));
    const F c2 = sqrt(1.F - s2 * s2);
    const F du = dx * (s1 + s2) / (c1 + c2);
    const F chord2 = norm2(dx, du);
    const F chord = choose(dx < 0.F, -sqrt(chord2), sqrt(chord2));
    const F arc = chord * arc_over_chord(0.5F * curvature * chord);

    const F per_c2 = F(1.F) / c2;
    const F per_cosines = per_c2 / c0;
    const F sagging = 0.5F * chord2 * per_c2 * per_q_over_pt;
    const F jacobian[parameters][parameters]{
        {turn_cos - turn_sin * s2 * per_c2, 0.F,
         dx * fma(c1, c2, fma(s1, s2, F(1.F))) / (c1 + c2) * per_cosines, 0.F, sagging},
        {-t * turn_sin * per_c2, 1.F, t * du * per_cosines, arc,
         t * (sagging * s2 - curvature * chord2 * chord * (per_q_over_pt / 6))},
        {-curvature * turn_sin, 0.F, c1 / c0, 0.F, dx * per_q_over_pt},
        {0.F, 0.F, 0.F, 1.F, 0.F},
        {0.F, 0.F, 0.F, 0.F, 1.F}};
    state.transport(jacobian, noise, noise_variance);
    x[u] = fma(x[u], turn_cos, -plane.distance * turn_sin) + du;
    x[z] = fma(t, arc, x[z]);
    x[sine] = s2;
    plane = next;
  }

  // A hit on the present plane. With a huge `inflation` of its errors it has no effect. Returns its chi2.
  SLUICE_DEVICE F add_hit(const PlaneHit<F>& hit, F inflation) {
    // z less its regression on u is independent of u.
    const F lean = hit.cov_uz / hit.var_u;
    F added = state.measure({1.F, 0.F, 0.F, 0.F, 0.F}, hit.u - state.x[u], hit.var_u * inflation);
    added =
        added + state.measure({-lean, 1.F, 0.F, 0.F, 0.F}, hit.z - state.x[z] - lean * (hit.u - state.x[u]),
                              (hit.var_z - lean * hit.cov_uz) * inflation);
    chi2 = chi2 + added;
    return added;
  }

 private:
  SLUICE_DEVICE F bounded(F value) {
    steepest = max(abs(value), steepest);
    return min(max(value, F(-max_sine)), F(max_sine));
  }
};

}  // namespace sluice
