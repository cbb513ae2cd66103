// The order of the search. Passes go from stiff tracks to soft ones, and then to those that miss the beam
// line, so that the widest windows have the fewest free hits in them. A pass has a round for each depth.
#pragma once

#include "device/common/budget.h"
#include "device/hough/sector_search.h"

namespace sluice::hough {

// A launch. The detector is a condition, so only the kernel can tell what it means there.
struct Turn {
  int number;
  Pass::Kind kind;
  float softness;  // from 0 at the detector's own lowest pT to 1 at min_pt
  int place;       // within its pass
};

struct Schedule {
  static constexpr int usual_rounds = 6;

  float min_pt, max_z0, max_d0, displaced_d0, vote_width, max_voters;
  int pivot_layers, soft_pivot_layers, min_hits;
  Allowance allowance;

  void declare(Declaration& d) {
    d.parameter(min_pt, "min_pt", 0, {0, 1e6}, "MeV",
                "The lowest transverse momentum sought. With 0, the detector's own: 200 in barrel12, 900 in "
                "TrackML.");
    d.require(min_pt == 0 || min_pt >= 10, "min_pt must be 0, or at least 10 MeV");
    d.parameter(
        max_z0, "max_z0", 0, {0, 1e4}, "mm",
        "How far along the beam a track may start. With 0, 3.5 times the detector's beam length plus 10 mm.");
    d.parameter(max_d0, "max_d0", 1, {0, 100}, "mm",
                "How far from the beam line the first passes allow for.");
    d.parameter(displaced_d0, "displaced_d0", -1, {-1, 1000}, "mm",
                "How far from it the last pass allows for. With 0 there is no such pass, and with -1 the "
                "detector says.");
    d.parameter(vote_width, "vote_width", 1, {0, 20}, "",
                "How far a vote reaches, in standard deviations of the scattering. In the softest pass it is "
                "half of that.");
    d.parameter(max_voters, "max_voters", 50, {1, 1e7}, "",
                "A pivot is passed over where more hits than this would vote, except in a pass's first "
                "round. Softer passes allow more.");
    d.parameter(pivot_layers, "pivot_layers", 0, {0, 8},
                "At how many depths cylinders and a telescope's planes give pivots. With 0, 2 to 6 as the "
                "detector needs.");
    d.parameter(soft_pivot_layers, "soft_pivot_layers", 4, {1, 8},
                "The same in the passes below the detector's own lowest pT.");
    d.parameter(min_hits, "min_hits", 0, {0, Tracker::max_surfaces},
                "The fewest hits of a track. With 0, the detector's own: 4 in barrel12, 3 in TrackML.");
    d.require(min_hits == 0 || min_hits >= 3, "min_hits must be 0, or at least 3");
    Budget::declare(d, allowance, 1e8, 500);
  }

  template <class Body>
  void for_turns(Body body) const {
    int number = 0;
    const auto pass = [&](Pass::Kind kind, float softness, int rounds) {
      for (int place = 0; place < rounds; ++place) body(Turn{number++, kind, softness, place});
    };
    pass(Pass::prompt, 0, std::max(pivot_layers, usual_rounds));
    if (min_pt > 0) {
      for (const float softness : {0.5F, 1.F})
        pass(Pass::prompt, softness, std::max(soft_pivot_layers, usual_rounds));
    }
    if (displaced_d0 != 0) pass(Pass::displaced, 1, usual_rounds);
    pass(Pass::stubs, 0.5F, 1);
  }

  [[nodiscard]] SLUICE_DEVICE int least_hits(const Layout& layout) const {
    return min(min_hits > 0 ? min_hits : layout.tracker.min_hits, layout.routes.deepest);
  }

  // False if the turn has nothing to do in this detector.
  SLUICE_DEVICE bool plan(const Turn& turn, const PointIndex& index, int sectors, Round& round) const {
    const Tracker& tracker = index.layout.tracker;
    const Routes& routes = index.layout.routes;
    const float least = min_pt > 0 ? min_pt : tracker.min_pt,
                far = displaced_d0 < 0 ? tracker.max_d0 : displaced_d0;
    const float softer = tracker.tesla != 0 ? max(tracker.min_pt / least, 1.F) : 1.F;
    // Passes that would differ little are left out.
    const float softness = softer < 1.3F ? 0.F : turn.softness;
    // From the main depth inwards, and then outwards.
    const int main = routes.main_depth, depth = turn.place < main ? main - turn.place : turn.place + 1;
    bool is_needed = depth + 1 < routes.deepest;
    round = {turn.number, {}, depth, true, 0};
    if (turn.kind == Pass::stubs) {
      is_needed = least_hits(index.layout) == 3 && routes.has_overlaps != 0 && tracker.is_telescope == 0;
      round.depth = 0;
    } else if (turn.kind == Pass::displaced) {
      is_needed = is_needed && far > max_d0 && tracker.is_telescope == 0;
      round.takes_cylinders = softness > 0 || displaced_d0 > 0 || depth == min(main + 1, routes.deepest - 2);
    } else if (turn.softness > 0) {
      is_needed = is_needed && softness > 0 && (softness == 1 || softer > 2.6F);
      round.takes_cylinders = turn.place < soft_pivot_layers + index.extra_holes;
    } else {
      round.takes_cylinders = is_stiff_depth(turn.place, depth, index);
    }
    if (!is_needed || (!round.takes_cylinders && routes.has_discs == 0)) return false;

    const float pt = softer < 1.3F ? least : least * softer * exp_of_minus(softness * logarithm(softer));
    constexpr float seeming_bend = 0.3F;  // of straight tracks, from their scattering
    const bool is_displaced = turn.kind == Pass::displaced;
    round.pass = {
        .kind = turn.kind,
        .max_curvature = tracker.tesla != 0 ? curvature_per_tesla * abs(tracker.tesla) / pt
                                            : seeming_bend / tracker.momentum,
        .max_z0 = (max_z0 > 0 ? max_z0 : 3.5F * tracker.beam_length + 10.F) * (is_displaced ? 2.F : 1.F),
        .d0 = (is_displaced ? far : max_d0) / 3.F,
        .vote_width = vote_width * (turn.kind == Pass::stubs ? 1.F
                                    : is_displaced           ? 0.5F
                                                             : 1.F - 0.5F * softness),
        .most_voters = turn.place == 0 && !is_displaced
                           ? 1e30F
                           : max_voters * (1.F + softness * (is_displaced ? 5.F : 14.F)),
        .free_share = is_displaced ? 0.5F : 1.F - 0.78F * softness};
    if (tracker.is_telescope != 0) {
      round.pass.max_curvature = round.pass.max_z0 =
          4.F * tracker.divergence + 1e-3F + 10.F / tracker.momentum;
      round.pass.most_voters = 1e30F;
    }
    // A user who asks for softer tracks, or for fewer and so larger sectors, asks for more work.
    Allowance scaled = allowance;
    scaled.per_hit *= softer * softer * max(4.F / to_float(sectors), 1.F);
    // Nothing like a beam line narrows a telescope's windows, so a pivot may meet all of a plane's hits.
    if (tracker.is_telescope != 0) scaled.per_hit *= 40.F;
    round.allowed = scaled.for_hits(index.points.size);
    return true;
  }

 private:
  // A track crosses every cylinder inside its last, so two pivots with no voter in common will do, and one
  // more where discs take over. Discs have gaps and are crossed at any depth, so all of theirs are pivots.
  [[nodiscard]] SLUICE_DEVICE bool is_stiff_depth(int place, int depth, const PointIndex& index) const {
    const Routes& routes = index.layout.routes;
    const int usual = routes.main_depth < 4 || index.extra_holes > 0 ? usual_rounds : 2 + routes.has_discs;
    const int layers = pivot_layers > 0 ? pivot_layers : usual;
    if (layers >= routes.main_depth) return place < layers;
    return place == 0 || depth < layers;
  }
};

}  // namespace sluice::hough
