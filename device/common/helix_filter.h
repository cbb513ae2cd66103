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

// A hit on a plane. One in a disc is also unsure along the plane's normal, n.
template <class F>
struct PlaneHit {
  Plane<F> plane;
  F u, z;
  F var_u, var_z, cov_uz;
  F var_n = 0.F, cov_un = 0.F;
};

// The field at one place, in tesla.
template <class F>
struct Solenoid {
  F axial, radial;
};

// The material at one place, in radiation lengths.
template <class F>
struct Crossed {
  F in_plane;       // the thickness of a sheet that lies in the plane
  F in_disc = 0.F;  // and of one at right angles to the beam
  F passed = 0.F;   // a path
};

// The particle that every track is taken to be.
struct HelixModel {
  float mass;
  float energy_loss;     // MeV per radiation length, at the speed of light
  float momentum = 0;    // or 0 where a field measures it
  bool has_map = false;  // otherwise the field is uniform
};

// The squared scattering angle in a layer of this many radiation lengths, by Highland's formula.
template <class F>
SLUICE_DEVICE F scattering_variance(F thickness, F p2, float mass) {
  const F log_term = fma(rough_log(max(thickness, F(1e-6F))), F(0.038F), F(1.F));
  return square(log_term * 13.6F) * thickness * (p2 + square(mass)) / square(p2);
}

// The share of its momentum that it loses there. dp / p is E dE / p^2, and dE goes as 1 / beta^2.
template <class F>
SLUICE_DEVICE F lost_share(F thickness, F p2, float mass, float energy_loss) {
  const F energy2 = p2 + square(mass);
  return min(thickness * energy_loss * energy2 * sqrt(energy2) / square(p2), F(0.3F));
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
  // it. The field changes evenly from `here` to `there`, and radial means along the planes' normals.
  SLUICE_DEVICE void cross_to(const Plane<F>& next, const Crossed<F>& material, const Solenoid<F>& here,
                              const Solenoid<F>& there, F pt, float way, const HelixModel& model) {
    F* x = state.x;
    const F s0 = bounded(x[sine]);
    const F c0 = sqrt(1.F - s0 * s0);
    const F t = x[tan_lambda];
    const F secant2 = fma(t, t, F(1.F));
    const F path =
        fma(sqrt(secant2), material.in_plane / c0 + material.in_disc / max(abs(t), F(0.1F)), material.passed);
    const F p2 = model.momentum > 0 ? F(square(model.momentum)) : square(pt) * secant2;
    const F angle2 = scattering_variance(path, p2, model.mass);
    const F noise[parameters][2]{{0.F, 0.F}, {0.F, 0.F}, {c0, 0.F}, {0.F, secant2}, {0.F, x[q_over_pt] * t}};
    const F noise_variance[2]{angle2 * secant2, angle2};
    x[q_over_pt] = x[q_over_pt] * fma(lost_share(path, p2, model.mass, model.energy_loss), F(way), F(1.F));

    // The same point and direction in the next plane's frame, and then along the circle to that plane.
    const F turn_cos = fma(next.normal.cosine, plane.normal.cosine, next.normal.sine * plane.normal.sine);
    const F turn_sin = fma(next.normal.sine, plane.normal.cosine, -next.normal.cosine * plane.normal.sine);
    const F dx = next.distance - fma(plane.distance, turn_cos, x[u] * turn_sin);
    const F s1 = bounded(fma(s0, turn_cos, -c0 * turn_sin));
    const F c1 = sqrt(1.F - s1 * s1);
    // The field a third of the way gives the right position. A positive particle turns clockwise.
    const F turning = here.axial - t * c0 * here.radial,
            change = there.axial - t * c1 * there.radial - turning;
    const F per_q_over_pt = -curvature_per_tesla * fma(change, F(1.F / 3), turning);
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
    const F jacobian[3][parameters]{
        {turn_cos - turn_sin * s2 * per_c2, 0.F,
         dx * fma(c1, c2, fma(s1, s2, F(1.F))) / (c1 + c2) * per_cosines, 0.F, sagging},
        {-t * turn_sin * per_c2, 1.F, t * du * per_cosines, arc,
         t * (sagging * s2 - curvature * chord2 * chord * (per_q_over_pt / 6))},
        {-curvature * turn_sin, 0.F, c1 / c0, 0.F, dx * per_q_over_pt}};
    state.template transport<2>(jacobian, noise, noise_variance);
    x[u] = fma(x[u], turn_cos, -plane.distance * turn_sin) + du;
    x[z] = fma(t, arc, x[z]);
    x[sine] = s2;
    plane = next;
    if (!model.has_map) return;
    const F turn = -curvature_per_tesla * x[q_over_pt] * arc;  // for each tesla
    const F dip = 0.5F * turn * (s0 * here.radial + s2 * there.radial);
    x[sine] = fma(turn * change, c2 * (1.F / 6), s2);
    x[z] = fma(turn * arc * secant2, (2.F * s0 * here.radial + s2 * there.radial) * (1.F / 6), x[z]);
    x[tan_lambda] = fma(dip, secant2, t);
    x[q_over_pt] = x[q_over_pt] * fma(dip, t, F(1.F));
  }

  // A hit on the present plane. With a huge `inflation` of its errors it has no effect. Returns its chi2.
  SLUICE_DEVICE F add_hit(const PlaneHit<F>& hit, F inflation) {
    // An error along the normal is one along the track, which the plane sees in both u and z.
    const F s = min(max(state.x[sine], F(-max_sine)), F(max_sine)), per_c = 1.F / sqrt(1.F - s * s);
    const F du = s * per_c, dz = state.x[tan_lambda] * per_c, shared = du * hit.var_n - hit.cov_un;
    const F var_u = fma(du, shared - hit.cov_un, hit.var_u), cov_uz = fma(dz, shared, hit.cov_uz);
    const F var_z = fma(square(dz), hit.var_n, hit.var_z);
    // z less its regression on u is independent of u.
    const F lean = cov_uz / var_u;
    F added = state.measure({F(1.F)}, hit.u - state.x[u], var_u * inflation);
    added = added + state.measure({-lean, F(1.F)}, hit.z - state.x[z] - lean * (hit.u - state.x[u]),
                                  max(var_z - lean * cov_uz, fma(var_z, F(1e-6F), F(1e-12F))) * inflation);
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
