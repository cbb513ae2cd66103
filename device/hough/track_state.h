// The Kalman filter that follows a candidate from one surface to the next.
//
// It works in the frame of the track itself: u is to its left as seen along z, and v is along z. The bend and
// the dip are filtered apart, which costs a search little and takes a fifth of the fit's arithmetic.
#pragma once

#include "device/hough/layout.h"

namespace sluice::hough {

// A candidate on a surface. On the way in it is a particle of the other charge that flies backwards.
SLUICE_ROW(Lead, (float, x), (float, y), (float, z), (float, ux), (float, uy),
           (float, slope),  // of z against the path as seen along z
           (float, bend),   // the curvature for each tesla
           // The covariances of u, the azimuth a and the bend b, and of v and the slope s.
           (float, uu), (float, ua), (float, ub), (float, aa), (float, ab), (float, bb), (float, vv),
           (float, vs), (float, ss), (float, turning),
           (float, dipping),   // the fields that change the azimuth and the slope here
           (float, material),  // the radiation lengths that it has yet to pass here
           (float, score), (float, chi2), (int32_t, crossings),  // those in which it has taken a hit
           (int32_t, holes),                                     // since the last of them
           (int32_t, band),                                      // of its surface
           (int32_t, forced),                    // the point that it must take next, or a Forced
           (int32_t, node),                      // its last hit
           (int32_t, seed), (int32_t, branch));  // 1, and a bit more for each fork

using Leads = Lead<Float>;

SLUICE_DEVICE Int surface_of(const Leads& lead) {
  static_assert(Routes::bands == 16);
  return lead.band >> 4;
}

// Where a candidate meets a surface.
struct Crossing {
  Float t, arc;  // t is 2 tan(turn / 2) / curvature, which for a straight track is the path
  Mask is_inside, is_near_edge;
};

// A hit's offset from a candidate.
struct Miss {
  Float ahead, u, v;
};

class LeadFilter {
 public:
  // `way` is 1 along the particle's flight, and -1 against it.
  SLUICE_DEVICE LeadFilter(const Layout& layout, Lanes at, float mass, float energy_loss, float way)
      : layout_(layout), at_(at), mass_(mass), energy_loss_(energy_loss), way_(way) {}

  [[nodiscard]] SLUICE_DEVICE Points point(const Leads& lead) const {
    return {lead.x, lead.y, lead.z, layout_.is_telescope() ? lead.x : sqrt(norm2(lead.x, lead.y))};
  }

  // The cosine and sine of the angle from the radius to the track.
  [[nodiscard]] SLUICE_DEVICE Direction<Float> incidence(const Leads& lead, const Points& p) const {
    const auto [x, y] = layout_.radial(p);
    return {x * lead.ux + y * lead.uy, x * lead.uy - y * lead.ux};
  }

  // A hit's variances in u and v.
  [[nodiscard]] SLUICE_DEVICE static Errors seen(const Sheet& sheet, const Direction<Float>& angle,
                                                 Float slope) {
    const Errors& errors = sheet.errors;
    const Mask is_disc = sheet.is_disc;
    const Float c2 = square(angle.cosine), s2 = square(angle.sine);
    return {fma(errors.u, c2, where(is_disc, errors.v * s2)),
            fma(square(slope), fma(errors.u, s2, where(is_disc, errors.v * c2)), where(!is_disc, errors.v))};
  }

  // The radiation lengths of a path through a surface.
  [[nodiscard]] SLUICE_DEVICE static Float path(const Sheet& sheet, Float cosine, Float slope) {
    return sheet.thickness * sqrt(fma(slope, slope, Float(1.F))) /
           max(abs(choose(sheet.is_disc, slope, cosine)), Float(0.1F));
  }

  SLUICE_DEVICE void feel_field(Leads& lead, const Points& p, const Direction<Float>& angle) const {
    const Solenoid<Float> field = layout_.field(at_, p.r, p.z);
    lead.turning = field.axial - lead.slope * angle.cosine * field.radial;
    lead.dipping = angle.sine * field.radial;
  }

  // On the helix from one hit to another, at the first if `end` is -1 and at the second if it is 1. `sheet`
  // is that hit's. The bend and its variance must be set.
  SLUICE_DEVICE void start(Leads& lead, const Points& from, const Points& to, const Sheet& sheet,
                           const Sheet& other_sheet, float end) const {
    Points p = from;
    if (end > 0) p = to;
    lead.band = sheet.band(p);
    const Float dx = to.x - from.x, dy = to.y - from.y, chord = sqrt(norm2(dx, dy));
    lead.x = p.x, lead.y = p.y, lead.z = p.z;
    lead.ux = dx / chord, lead.uy = dy / chord, lead.slope = (to.z - from.z) / chord;
    feel_field(lead, p, incidence(lead, p));
    const Float lever = 0.5F * end * lead.turning * chord;
    const Float sine = min(max(lever * lead.bend, Float(-0.9F)), Float(0.9F)),
                arc = chord * arc_over_chord(sine);
    turn_by(lead, sqrt(1.F - square(sine)), sine);
    lead.slope = (to.z - from.z) / arc;

    const Direction<Float> angle = incidence(lead, p);
    const Errors here = seen(sheet, angle, lead.slope), there = seen(other_sheet, angle, lead.slope);
    const Float per_arc = end / arc;
    lead.uu = here.u, lead.ua = here.u * per_arc, lead.ub = 0.F, lead.ab = lever * lead.bb;
    lead.aa = fma(lever, lead.ab, (here.u + there.u) * square(per_arc));
    lead.vv = here.v, lead.vs = here.v * per_arc, lead.ss = (here.v + there.v) * square(per_arc);
    lead.material = path(sheet, angle.cosine, lead.slope);
  }

  // The variance of the azimuth after so many radiation lengths.
  [[nodiscard]] SLUICE_DEVICE Float kick(const Leads& lead, Float material) const {
    const Float secant2 = fma(lead.slope, lead.slope, Float(1.F));
    return secant2 * scattering_variance(material, momentum2(lead, secant2), mass_);
  }

  SLUICE_DEVICE void scatter(Leads& lead, Float material) const {
    const Float secant2 = fma(lead.slope, lead.slope, Float(1.F)), p2 = momentum2(lead, secant2);
    const Float angle2 = scattering_variance(material, p2, mass_),
                loss = lost_share(material, p2, mass_, energy_loss_);
    lead.aa = fma(angle2, secant2, lead.aa);
    lead.ss = fma(angle2, square(secant2), lead.ss);
    // A change of the dip changes pT, and the field is known only so well.
    const float unsure = layout_.map.is_set != 0 ? 1e-4F : 0.F;
    lead.bb = fma(square(lead.bend), fma(angle2, square(lead.slope), square(loss) + unsure), lead.bb);
    lead.bend = lead.bend * fma(loss, Float(way_), Float(1.F));
  }

  [[nodiscard]] SLUICE_DEVICE Crossing cross(const Leads& lead, const Points& p, const Sheet& sheet) const {
    const Float position = sheet.position, half_k = 0.5F * lead.bend * lead.turning;
    Float t, arc, along, moved;
    Mask is_reached = true;
    if (layout_.is_telescope()) {
      t = arc = (position - lead.x) / lead.ux;
      moved = lead.slope * arc;
      along = lead.z + moved;
    } else {
      const Mask is_disc = sheet.is_disc;
      // r^2 grows by t (2 outward + t spread) / (1 + (t half_k)^2), so a cylinder gives a quadratic in t.
      const Float outward = lead.x * lead.ux + lead.y * lead.uy, growth = square(position) - square(p.r);
      const Float spread = 1.F + 2.F * half_k * (lead.y * lead.ux - lead.x * lead.uy);
      const Float root2 = square(outward) + growth * (spread - growth * square(half_k));
      const Float length = choose(is_disc, position - lead.z, growth) /
                           choose(is_disc, lead.slope, outward + way_ * sqrt(max(root2, Float(0.F))));
      // The series of the tangent, and of its inverse.
      const Float q = square(half_k * length);
      const Float tangent = fma(fma(fma(q, Float(0.07F), Float(2.F / 15)), q, Float(1.F / 3)), q, Float(1.F));
      const Float inverse = fma(fma(fma(q, Float(-0.09F), Float(0.19F)), q, Float(-1.F / 3)), q, Float(1.F));
      t = choose(is_disc, length * tangent, length);
      arc = choose(is_disc, length, length * inverse);
      along = lead.z + lead.slope * arc;
      if (any(is_disc)) {
        const Float r2 = square(p.r) + t * (outward + outward + t * spread) / (1.F + square(half_k * t));
        along = choose(is_disc, sqrt(max(r2, Float(0.F))), along);
      }
      moved = along - choose(is_disc, p.r, lead.z);
      is_reached = (is_disc || root2 > 0.F) && q < 0.7F && t > 0.F;
    }
    const Float margin = fma(abs(moved), 0.02F + sheet.half_depth / (abs(arc) + 10.F), Float(0.5F));
    Float beyond = max(sheet.low - along, along - sheet.high);
    if (layout_.is_telescope()) {
      const Float y = lead.y + lead.uy * arc;
      beyond = max(beyond, max(layout_.of(at_, sheet.number, &Surface::left) - y,
                               y - layout_.of(at_, sheet.number, &Surface::right)));
    }
    return {t, arc, is_reached && beyond<margin, beyond> - margin};
  }

  // Returns where it is then.
  SLUICE_DEVICE Points move(Leads& lead, Float t, Float arc) const {
    const Float half_turn = 0.5F * lead.bend * lead.turning * t, shrink = 1.F / (1.F + square(half_turn));
    const Float ahead = t * shrink, aside = ahead * half_turn;
    lead.x = lead.x + lead.ux * ahead - lead.uy * aside;
    lead.y = lead.y + lead.uy * ahead + lead.ux * aside;
    lead.z = fma(lead.slope, arc, lead.z);
    turn_by(lead, (1.F - square(half_turn)) * shrink, 2.F * half_turn * shrink);

    const Float turn = lead.turning * arc, sag = 0.5F * turn * arc;  // for a unit of bend
    const Float ub = lead.ub + arc * lead.ab + sag * lead.bb, ab = fma(turn, lead.bb, lead.ab);
    const Float ua = lead.ua + arc * lead.aa + sag * lead.ab;  // of the new u and the old azimuth
    lead.uu = lead.uu + arc * (lead.ua + ua) + sag * (lead.ub + ub);
    lead.aa = lead.aa + turn * (lead.ab + ab);
    lead.ua = fma(turn, ub, ua), lead.ub = ub, lead.ab = ab;
    lead.vv = lead.vv + arc * (2.F * lead.vs + arc * lead.ss);
    lead.vs = fma(arc, lead.ss, lead.vs);
    if (layout_.map.is_set != 0) follow_field(lead, arc);
    return point(lead);
  }

  [[nodiscard]] SLUICE_DEVICE static Miss miss(Float dx, Float dy, Float dz, Float ux, Float uy, Float slope,
                                               Float half_k) {
    const Float ahead = dx * ux + dy * uy;
    return {ahead, dy * ux - dx * uy - half_k * square(ahead), dz - slope * ahead};
  }
  [[nodiscard]] SLUICE_DEVICE static Miss miss(const Leads& lead, const Points& hit) {
    return miss(hit.x - lead.x, hit.y - lead.y, hit.z - lead.z, lead.ux, lead.uy, lead.slope,
                0.5F * lead.bend * lead.turning);
  }

  // Goes to a hit's own depth and takes it in. `per_u` and `per_v` are one over the variances of the miss, or
  // 0 to leave the candidate as it is.
  SLUICE_DEVICE static void update(Leads& lead, const Miss& miss, const Errors& errors, Float per_u,
                                   Float per_v) {
    const Float pull_u = miss.u * per_u, pull_v = miss.v * per_v, k = lead.bend * lead.turning;
    const Float aside = fma(lead.uu, pull_u, 0.5F * k * square(miss.ahead));
    lead.x = lead.x + lead.ux * miss.ahead - lead.uy * aside;
    lead.y = lead.y + lead.uy * miss.ahead + lead.ux * aside;
    lead.z = lead.z + lead.slope * miss.ahead + lead.vv * pull_v;
    turn_by(lead, fma(lead.ua, pull_u, k * miss.ahead));
    lead.bend = fma(lead.ub, pull_u, lead.bend);
    lead.slope = fma(lead.vs, pull_v, lead.slope);

    // Rounding must not take a variance below zero.
    const auto less = [](Float variance, Float part) { return max(variance - part, 1e-6F * variance); };
    const Float kept_u = choose(per_u > 0.F, errors.u * per_u, Float(1.F)),
                kept_v = choose(per_v > 0.F, errors.v * per_v, Float(1.F));
    lead.aa = less(lead.aa, square(lead.ua) * per_u);
    lead.ab = lead.ab - lead.ua * lead.ub * per_u;
    lead.bb = less(lead.bb, square(lead.ub) * per_u);
    lead.uu = lead.uu * kept_u, lead.ua = lead.ua * kept_u, lead.ub = lead.ub * kept_u;
    lead.ss = less(lead.ss, square(lead.vs) * per_v);
    lead.vv = lead.vv * kept_v, lead.vs = lead.vs * kept_v;
  }

  // The squared distance from the beam line, over its variance, of a candidate on the way in.
  [[nodiscard]] SLUICE_DEVICE Float beam_chi2(const Leads& lead) const {
    const Tracker& tracker = layout_.tracker;
    const Float k = lead.bend * lead.turning, r2 = norm2(lead.x, lead.y), r = sqrt(r2);
    const Float d0 = lead.y * lead.ux - lead.x * lead.uy + 0.5F * k * r2, sag = 0.5F * lead.turning * r2;
    const Float material = lead.material + at_.gather(layout_.routes.inside, surface_of(lead)) +
                           tracker.pipe_thickness * square(tracker.pipe_radius) *
                               sqrt(fma(lead.slope, lead.slope, Float(1.F))) / r2;
    const Float variance = lead.uu + r2 * (lead.aa + kick(lead, material)) + square(sag) * lead.bb +
                           2.F * (r * lead.ua + sag * lead.ub + r * sag * lead.ab) +
                           square(tracker.beam_width);
    return square(d0) / variance;
  }

 private:
  // An unsure curvature may be a larger one.
  [[nodiscard]] SLUICE_DEVICE Float momentum2(const Leads& lead, Float secant2) const {
    if (layout_.tracker.tesla == 0) return square(layout_.tracker.momentum);
    return secant2 * square(curvature_per_tesla) / (square(lead.bend) + 1e-14F);
  }

  SLUICE_DEVICE static void turn_by(Leads& lead, Float cosine, Float sine) {
    const Float ux = lead.ux * cosine - lead.uy * sine;
    lead.uy = lead.uy * cosine + lead.ux * sine;
    lead.ux = ux;
  }
  // For a small angle. The direction stays a unit vector for any.
  SLUICE_DEVICE static void turn_by(Leads& lead, Float angle) {
    const Float half2 = 0.25F * square(angle), shrink = 1.F / (1.F + half2);
    turn_by(lead, (1.F - half2) * shrink, angle * shrink);
  }

  // Corrects a step for a field that changes evenly from its start to its end.
  SLUICE_DEVICE void follow_field(Leads& lead, Float arc) const {
    const Float turning = lead.turning, dipping = lead.dipping;
    const Points p = point(lead);
    feel_field(lead, p, incidence(lead, p));
    const Float turn = 0.5F * lead.bend * arc * (lead.turning - turning), aside = turn * arc * (1.F / 3);
    const Float dip = 0.5F * lead.bend * arc * (lead.dipping + dipping),
                secant2 = fma(lead.slope, lead.slope, Float(1.F));
    lead.x = lead.x - lead.uy * aside, lead.y = lead.y + lead.ux * aside;
    turn_by(lead, turn);
    lead.z = fma(lead.bend * square(arc) * secant2, (lead.dipping + 2.F * dipping) * (1.F / 6), lead.z);
    lead.bend = lead.bend * fma(lead.slope, dip, Float(1.F));
    lead.slope = fma(dip, secant2, lead.slope);
  }

  const Layout& layout_;
  Lanes at_;
  float mass_, energy_loss_, way_;
};

}  // namespace sluice::hough
