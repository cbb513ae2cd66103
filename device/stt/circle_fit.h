// A Riemann fit to isochrones.
//
// Lifted to (x, y, x^2 + y^2), the points of a circle lie on a plane. A wire whose isochrone touches the
// circle is lifted to x^2 + y^2 - r^2 instead, and then lies r above or below that plane, as the track passes
// to its right or left. So for given sides the fit is linear, and a straight line is no special case.
#pragma once

#include "device/common/math.h"

namespace sluice::stt {

// A wire in a circle's frame.
template <class F>
struct Lifted {
  F along, lift;
  F distance;  // to the left of the circle. Where the isochrone touches, it is that radius or its negative
};

// One circle, or one in each lane.
template <class T>
struct BasicCircle {
  T x, y;       // a point on it
  T ux, uy;     // the direction there
  T curvature;  // positive if it turns left

  // From `a` by way of `middle` to `b`.
  template <class Point>
  SLUICE_DEVICE static BasicCircle through(const Point& a, const Point& middle, const Point& b) {
    const T ax = middle.x - a.x, ay = middle.y - a.y, bx = b.x - middle.x, by = b.y - middle.y;
    const T a2 = norm2(ax, ay), b2 = norm2(bx, by), tx = ax * b2 + bx * a2, ty = ay * b2 + by * a2;
    const T per_length = 1.F / sqrt(norm2(tx, ty) + 1e-20F);
    return {middle.x, middle.y, tx * per_length, ty * per_length, 2.F * (ax * by - ay * bx) * per_length};
  }

  template <class F>
  [[nodiscard]] SLUICE_DEVICE Lifted<F> lifted(F wire_x, F wire_y, F isochrone) const {
    const F dx = wire_x - x, dy = wire_y - y, lift = norm2(dx, dy) - square(isochrone);
    return {fma(dx, F(ux), dy * uy), lift, fma(lift, F(-0.5F * curvature), fma(dy, F(ux), dx * -uy))};
  }

  // The exact distance of a point, positive on the left.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE F distance_of(F px, F py) const {
    const F power = lifted(px, py, F(0.F)).distance;
    return 2.F * power / (1.F + sqrt(abs(1.F - 2.F * curvature * power)));
  }

  // The path to where the circle passes a point: half a turn at most, forwards or back.
  template <class F>
  [[nodiscard]] SLUICE_DEVICE F path_to(F px, F py) const {
    const F dx = px - x, dy = py - y;
    const float size = max(abs(curvature), 1e-9F);
    return azimuth_of(1.F - (dy * ux - dx * uy) * curvature, (dx * ux + dy * uy) * size) * (1.F / size);
  }

  [[nodiscard]] SLUICE_DEVICE BasicCircle after(float path) const {
    const auto [cosine, sine] = direction_of(0.5F * curvature * path);
    const float chord = abs(curvature * path) < 1e-3F ? path : 2.F * sine / curvature;
    const float cx = ux * cosine - uy * sine, cy = uy * cosine + ux * sine;
    return {x + chord * cx, y + chord * cy, cx * cosine - cy * sine, cy * cosine + cx * sine, curvature};
  }

  // The one from which every wire is farther left by lift * a + along * b + c.
  [[nodiscard]] SLUICE_DEVICE BasicCircle moved(float a, float b, float c) const {
    const float bend = a - 0.5F * curvature, slope = sqrt(fma(b, b, 1.F));
    const float norm = sqrt(abs(fma(b, b, 1.F) - 4.F * bend * c)), step = -2.F * c / (slope + norm);
    const float tx = (ux + b * uy) / slope, ty = (uy - b * ux) / slope;
    return {x - step * ty, y + step * tx, tx, ty, -2.F * bend / norm};
  }
};
using Circle = BasicCircle<float>;

// A symmetric matrix over a wire's lift, its `along` and 1.
struct LiftedMatrix {
  float ll = 0, la = 0, l1 = 0, aa = 0, a1 = 0, one = 0;

  [[nodiscard]] SLUICE_DEVICE LiftedMatrix inverse() const {
    const float c0 = aa * one - a1 * a1, c1 = l1 * a1 - la * one, c2 = la * a1 - l1 * aa;
    const float scale = 1.F / (ll * c0 + la * c1 + l1 * c2);
    return {c0 * scale,
            c1 * scale,
            c2 * scale,
            (ll * one - l1 * l1) * scale,
            (la * l1 - ll * a1) * scale,
            (ll * aa - la * la) * scale};
  }

  template <class F>
  [[nodiscard]] SLUICE_DEVICE F between(const Lifted<F>& wire) const {
    return fma(fma(wire.lift, F(ll), fma(wire.along, F(2.F * la), F(2.F * l1))), wire.lift,
               fma(fma(wire.along, F(aa), F(2.F * a1)), wire.along, F(one)));
  }
};

// The sums of one step of the fit, in the frame of the circle so far.
class CircleFit {
 public:
  // `target` is the distance that the wire should have.
  SLUICE_DEVICE void add(const Lifted<float>& wire, float target, float weight) {
    const float lift = weight * wire.lift, along = weight * wire.along, missing = target - wire.distance;
    sums_ = {fma(lift, wire.lift, sums_.ll),
             fma(lift, wire.along, sums_.la),
             sums_.l1 + lift,
             fma(along, wire.along, sums_.aa),
             sums_.a1 + along,
             sums_.one + weight};
    by_lift_ = fma(lift, missing, by_lift_);
    by_along_ = fma(along, missing, by_along_);
    by_one_ = fma(weight, missing, by_one_);
  }

  // `covariance` is in units of a hit's variance.
  [[nodiscard]] SLUICE_DEVICE Circle solve(const Circle& frame, LiftedMatrix& covariance) const {
    const LiftedMatrix& c = covariance = sums_.inverse();
    return frame.moved(c.ll * by_lift_ + c.la * by_along_ + c.l1 * by_one_,
                       c.la * by_lift_ + c.aa * by_along_ + c.a1 * by_one_,
                       c.l1 * by_lift_ + c.a1 * by_along_ + c.one * by_one_);
  }

 private:
  LiftedMatrix sums_;
  float by_lift_ = 0, by_along_ = 0, by_one_ = 0;
};

}  // namespace sluice::stt
