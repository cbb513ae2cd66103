// The vertex of two to four particles, and what their mother was like.
#pragma once

#include "device/common/math.h"
#include "device/kalman/collections.h"
#include "device/vertex/collections.h"

namespace sluice {

// A track or an earlier decay. It measures x and y equally well at any z.
struct Body {
  Float x, y, z, tx, ty, var_position, covariance, var_slope, p, mass;
  Int charge;

  template <class Rows>
  SLUICE_DEVICE static Body of(Lanes at, const Rows& rows, Int row, Float mass) {
    const auto get = [&](const auto* column) { return at.gather(column, row); };
    return {get(rows.x),          get(rows.y),
            get(rows.z),          get(rows.tx),
            get(rows.ty),         get(rows.var_position),
            get(rows.covariance), get(rows.var_slope),
            get(rows.p),          mass,
            get(rows.charge)};
  }

  [[nodiscard]] SLUICE_DEVICE Float x_at(Float there) const { return fma(there - z, tx, x); }
  [[nodiscard]] SLUICE_DEVICE Float y_at(Float there) const { return fma(there - z, ty, y); }
  [[nodiscard]] SLUICE_DEVICE Float variance_at(Float there) const {
    const Float dz = there - z;
    return max(fma(dz, fma(dz, var_slope, 2.F * covariance), var_position), Float(1e-8F));
  }
};

struct DecayVertex {
  Float x, y, z;
  Float tx, ty;             // the daughters' weighted mean, along which the error in z moves the vertex
  Float var_across, var_z;  // the first is at a given z
  Float chi2;
};

// Least squares, with each daughter's weight as it is at `z`. body(d) gives daughter d.
template <class BodyOf>
SLUICE_DEVICE DecayVertex fit_vertex(int n, BodyOf body, Float z) {
  // Means and scatter are updated daughter by daughter, so that no large numbers are subtracted.
  Float weights = 0.F, x = 0.F, y = 0.F, tx = 0.F, ty = 0.F, apart = 0.F, closing = 0.F, opening = 1e-6F;
  SLUICE_SHORT_LOOP
  for (int d = 0; d < n; ++d) {
    const Body one = body(d);
    const Float weight = 1.F / one.variance_at(z), share = weight / (weights + weight),
                joint = weights * share;
    const Float dx = one.x_at(z) - x, dy = one.y_at(z) - y, dtx = one.tx - tx, dty = one.ty - ty;
    apart = fma(joint, norm2(dx, dy), apart);
    closing = fma(joint, fma(dx, dtx, dy * dty), closing);
    opening = fma(joint, norm2(dtx, dty), opening);
    x = fma(share, dx, x), y = fma(share, dy, y), tx = fma(share, dtx, tx), ty = fma(share, dty, ty);
    weights = weights + weight;
  }
  const Float dz = -closing / opening;
  return {fma(dz, tx, x),
          fma(dz, ty, y),
          z + dz,
          tx,
          ty,
          1.F / weights,
          1.F / opening,
          max(fma(dz, closing, apart), Float(0.F))};
}

// Sets the candidate's mass, momentum and charge, which need no vertex.
template <class BodyOf>
SLUICE_DEVICE void add_momenta(int n, BodyOf body, DecayCandidates::Row<Float>& mother) {
  Float px = 0.F, py = 0.F, pz = 0.F, mass2 = 0.F, plus = 0.F, slope_x = 0.F, slope_y = 0.F;
  mother.charge = 0;
  SLUICE_SHORT_LOOP
  for (int d = 0; d < n; ++d) {
    const Body one = body(d);
    const Float along = one.p / sqrt(1.F + norm2(one.tx, one.ty));
    px = fma(along, one.tx, px), py = fma(along, one.ty, py), pz = pz + along;
    mother.charge = mother.charge + one.charge;
    // It joins those before it by E + pz and their slopes to that, so that no large numbers are subtracted.
    const Float own = sqrt(norm2(one.p, one.mass)) + along, share = along / own, joint = plus + own;
    const Float apart2 = norm2(one.tx * share - slope_x, one.ty * share - slope_y);
    mass2 = fma(joint, mass2 / max(plus, Float(1e-30F)) + square(one.mass) / own, plus * own * apart2);
    plus = joint, slope_x = px / joint, slope_y = py / joint;
  }
  mother.mass = sqrt(mass2);
  mother.pt = sqrt(norm2(px, py));
  mother.p = sqrt(norm2(mother.pt, pz));
  mother.eta = logarithm((mother.p + pz) / (mother.pt + 1e-6F));
  mother.tx = px / pz, mother.ty = py / pz;
}

// Then its vertex, and its errors as a track.
template <class BodyOf>
SLUICE_DEVICE DecayVertex fit_decay(int n, BodyOf body, DecayCandidates::Row<Float>& mother) {
  DecayVertex vertex{};
  vertex.z = body(0).z;
  // The weights depend on z. Two daughters meet at the same z whatever their weights.
  SLUICE_SHORT_LOOP
  for (int step = 0; step < min(n, 3); ++step) vertex = fit_vertex(n, body, vertex.z);

  Float pz = 0.F, doca2 = 0.F, var_across = 0.F, covariance = 0.F;
  SLUICE_SHORT_LOOP
  for (int d = 0; d < n; ++d) {
    const Body a = body(d);
    const Float along = a.p / sqrt(1.F + norm2(a.tx, a.ty));
    pz = pz + along;
    var_across = fma(square(along), a.var_slope, var_across);
    covariance = fma(along * fma(vertex.z - a.z, a.var_slope, a.covariance),
                     vertex.var_across / a.variance_at(vertex.z), covariance);
    SLUICE_SHORT_LOOP
    for (int other = 0; other < d; ++other) {
      const Body b = body(other);
      const Float dtx = a.tx - b.tx, dty = a.ty - b.ty;
      const Float across =
          (a.x_at(vertex.z) - b.x_at(vertex.z)) * dty - (a.y_at(vertex.z) - b.y_at(vertex.z)) * dtx;
      doca2 = max(square(across) / (norm2(dtx, dty) + square(a.tx * dty - a.ty * dtx) + 1e-20F), doca2);
    }
  }
  mother.x = vertex.x, mother.y = vertex.y, mother.z = vertex.z;
  mother.chi2 = vertex.chi2;
  mother.doca = sqrt(doca2);
  mother.var_position =
      fma(0.5F * vertex.var_z, norm2(vertex.tx - mother.tx, vertex.ty - mother.ty), vertex.var_across);
  mother.covariance = covariance / pz;
  mother.var_slope = var_across / square(pz);
  return vertex;
}

// Sets all that refers to the primary vertex which the candidate's line passes nearest.
SLUICE_DEVICE void relate_to_collision(Lanes at, const DecayVertex& vertex, const Vertices::View& from,
                                       DecayCandidates::Row<Float>& mother) {
  mother.vertex = -1;
  mother.corrected_mass = mother.mass;
  mother.ip = mother.ip_chi2 = mother.dira = mother.flight = mother.flight_chi2 = mother.flight_eta = 0.F;
  mother.lifetime = mother.lifetime_chi2 = 0.F;
  if (from.size == 0) return;
  Float least_miss2 = 0.F;
  SLUICE_SHORT_LOOP
  for (int v = 0; v < from.size; ++v) {
    const Float back = from.z[v] - vertex.z;
    const Float miss2 =
        norm2(fma(back, mother.tx, vertex.x - from.x[v]), fma(back, mother.ty, vertex.y - from.y[v]));
    const Mask is_nearer = mother.vertex < 0 || miss2 < least_miss2;
    mother.vertex = choose(is_nearer, Int(v), mother.vertex);
    least_miss2 = choose(is_nearer, miss2, least_miss2);
  }
  const auto get = [&](const float* column) { return at.gather(column, mother.vertex); };
  const Float dx = vertex.x - get(from.x), dy = vertex.y - get(from.y), dz = vertex.z - get(from.z);
  const Float var_z = get(from.var_z), var_across = 0.5F * (get(from.var_x) + get(from.var_y));
  const Float slope2 = norm2(mother.tx, mother.ty), cosine = 1.F / sqrt(1.F + slope2);

  // The primary vertex's error in z counts only along the candidate's own direction.
  const Float along2 = square(fma(dx - dz * mother.tx, mother.tx, (dy - dz * mother.ty) * mother.ty));
  const Float variance =
      max(fma(dz, fma(dz, mother.var_slope, -2.F * mother.covariance), mother.var_position), Float(0.F)) +
      var_across;
  mother.ip = sqrt(max(least_miss2 - along2 * square(cosine), Float(0.F)));
  mother.ip_chi2 = max(least_miss2 - along2 * var_z / fma(slope2, var_z, variance), Float(0.F)) / variance;

  const Float across2 = norm2(dx, dy) + 1e-12F, ahead = cosine * fma(dx, mother.tx, fma(dy, mother.ty, dz));
  mother.flight = sqrt(fma(dz, dz, across2));
  // In a form that keeps its digits near 1.
  const Float sine = min(mother.ip / mother.flight, Float(1.F));
  mother.dira = choose(sine < 0.5F, sqrt(1.F - square(sine)), abs(ahead) / mother.flight) *
                choose(ahead < 0.F, -1.F, 1.F);
  mother.flight_chi2 = square(dz) / (vertex.var_z + var_z) +
                       norm2(dx - vertex.tx * dz, dy - vertex.ty * dz) /
                           (vertex.var_across + fma(0.5F * var_z, norm2(vertex.tx, vertex.ty), var_across));
  mother.flight_eta = choose(dz < 0.F, -1.F, 1.F) * logarithm((mother.flight + abs(dz)) / sqrt(across2));
  const Float missing = mother.p * sine;
  mother.corrected_mass = sqrt(norm2(mother.mass, missing)) + missing;
  constexpr float light_speed = 0.29979246F;  // mm per ps
  mother.lifetime = ahead * mother.mass / (mother.p * light_speed);
  mother.lifetime_chi2 = square(ahead * cosine) / (vertex.var_z + var_z);
}

}  // namespace sluice
