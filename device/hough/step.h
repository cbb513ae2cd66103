// One step of a candidate: to the next surface, and to the hits that it may have left there.
#pragma once

#include "device/hough/pass.h"
#include "device/hough/point_index.h"
#include "device/hough/track_state.h"

namespace sluice::hough {

struct FollowCuts {
  float mass, energy_loss;
  float max_pull;
  float hole_cost;
  float fork_margin;
  int max_forks;
};

// What a candidate takes next, if not a given point.
enum Forced : int8_t { its_best_hit = -1, no_hit = -2 };

// The few hits of a window that fit best.
class Nearest {
 public:
  static constexpr int most = 4;

  // Costs order as their bits do. Rows set equal ones apart.
  SLUICE_DEVICE void offer(int lane, int point, int cost, const int* rows) {
    for (Entry& entry : entries_) {
      int &held = entry.point[lane], &held_cost = entry.cost[lane];
      if (point < 0) continue;
      if (cost > held_cost || (cost == held_cost && rows[point] > rows[held])) continue;
      const int next = held, next_cost = held_cost;
      held = point, held_cost = cost;
      point = next, cost = next_cost;
    }
  }
  // -1 if there are fewer.
  [[nodiscard]] SLUICE_DEVICE Int point(int rank) const { return entries_[rank].point.all(); }
  [[nodiscard]] SLUICE_DEVICE Float cost(int rank) const { return as_float(entries_[rank].cost.all()); }

 private:
  struct Entry {
    PerLane<int> point{Int(-1)}, cost{Int(0x7F000000)};
  };
  Entry entries_[most];
};

// One candidate per GPU thread or vector lane.
class Step {
 public:
  SLUICE_DEVICE Step(const PointIndex& index, const FollowCuts& cuts, const uint16_t* used, float free,
                     Lanes at, Routes::Way way)
      : index_(index),
        layout_(index.layout),
        cuts_(cuts),
        used_(used),
        free_(free),
        at_(at),
        way_(way),
        filter_(index.layout, at, cuts.mass, cuts.energy_loss, way == Routes::outwards ? 1.F : -1.F) {}

  // Moves on to the next surface. Returns false where there is none, and such lanes are then undefined.
  SLUICE_DEVICE Mask advance(const SubGroup& group, Leads& lead) {
    const Points p = filter_.point(lead);
    Choices choices = layout_.choices(at_, at_.valid(), 0, way_, lead.band);
    const Mask is_forced = lead.forced >= 0;
    if (any(is_forced)) {
      choices.now = choose(is_forced, index_.surface_of(at_, max(lead.forced, Int(0))) + 1, choices.now);
      choices.later = unless(is_forced, choices.later);
    }
    Int next = 0;
    Float t = 0.F, arc = 0.F;
    Mask is_found = false;
    while (any(choices.has_more())) {
      const Mask is_listed = choices.has_more();
      const Int surface = choices.take();
      const Crossing crossing = filter_.cross(lead, p, layout_.sheet(at_, surface));
      const Mask stays = surface == surface_of(lead);
      const Mask is_met = is_listed && (crossing.is_inside || is_forced);
      next = choose(is_met, surface, next);
      t = choose(is_met && !stays, crossing.t, t);
      arc = choose(is_met && !stays, crossing.arc, arc);
      is_near_edge_ = is_near_edge_ || (is_met && crossing.is_near_edge);
      is_found = is_found || is_met;
      choices.now = unless(is_met, choices.now), choices.later = unless(is_met, choices.later);
    }
    if (!group.has_any(is_found)) return false;
    filter_.scatter(lead, lead.material + layout_.between(at_, surface_of(lead), next));
    sheet_ = layout_.sheet(at_, next);
    place_ = filter_.move(lead, t, arc);
    angle_ = filter_.incidence(lead, place_);
    lead.band = sheet_.band(place_);
    lead.material = LeadFilter::path(sheet_, angle_.cosine, lead.slope);
    // At a grazing angle a window would be too long to mean anything.
    return is_found && (is_forced || angle_.cosine * (way_ == Routes::outwards ? 1.F : -1.F) >
                                         choose(sheet_.is_disc, 0.F, 0.25F));
  }

  // Lists the hits about the candidate. Returns how many it tried. All of the sub-group call it.
  SLUICE_DEVICE Int search(const SubGroup& group, Mask wanted, const Leads& lead) {
    errors_ = LeadFilter::seen(sheet_, angle_, lead.slope);
    // A particle that has scattered more than a pion so far is likely heavier, and will go on doing so.
    scale_ = (4.F + lead.chi2) / (2.F * to_float(lead.crossings));
    const Float var_u = lead.uu + errors_.u, var_v = lead.vv + errors_.v;
    const Float sigma_u = sqrt(var_u), sigma_v = sqrt(var_v), along = sheet_.along(place_);
    const Float cosine = abs(angle_.cosine), sine = abs(angle_.sine), slope = abs(lead.slope);
    const Float depth = sheet_.half_depth + layout_.tracker.slack +
                        abs(sheet_.position - choose(sheet_.is_disc, place_.z, place_.r));
    const Float facing = choose(sheet_.is_disc, slope, cosine);
    const Float width = layout_.is_telescope() ? layout_.of(at_, sheet_.number, &Surface::right) -
                                                     layout_.of(at_, sheet_.number, &Surface::left)
                                               : 6.2831853F * place_.r;
    const Grid grid(at_, index_.grids, sheet_);
    best_gain_ = -rough_log(6.2831853F * free_ * scale_ * sigma_u * sigma_v *
                            index_.density(at_, grid, along, width) / facing);
    is_wanted_ = wanted;
    should_have_ = wanted && !is_near_edge_ && grid.is_live();
    least_gain_ = max(choose(should_have_, -cuts_.hole_cost, 0.F) + 1.F,
                      odds::hopeless + cuts_.hole_cost * to_float(lead.holes) - lead.score);
    // No hit beyond this has that gain. The series is a little more than exp(x) - 1.
    const Float x = max(best_gain_ - least_gain_, Float(0.F)) / (0.5F * tail + 1.F);
    const Float useful = tail * x * fma(fma(x, Float(0.3F), Float(0.5F)), x, Float(1.F));
    const Float most_chi2 =
        choose(lead.forced >= 0, Float(9.F), min(useful, Float(square(cuts_.max_pull)))) * scale_;
    const Float max_pull = sqrt(most_chi2), reach_u = max_pull * sigma_u, reach_v = max_pull * sigma_v;
    // How far along the track a hit can be, and so how far round and along the surface.
    const Float ahead = (depth + choose(sheet_.is_disc, reach_v, reach_u * sine)) / facing;
    const Float round = fma(ahead, sine, reach_u * cosine);
    const Float reach =
        choose(sheet_.is_disc, fma(ahead, cosine, reach_u * sine), fma(ahead, slope, reach_v));
    Window window{0.F, 0.F, along - reach, along + reach};
    if (layout_.is_telescope()) {
      window.low_azimuth = layout_.across(at_, sheet_.number, lead.y - round);
      window.high_azimuth = layout_.across(at_, sheet_.number, lead.y + round);
    } else {
      const Float azimuth = pseudo_azimuth(lead.x, lead.y), turn = min(round / place_.r, Float(0.5F));
      window.low_azimuth = azimuth - turn, window.high_azimuth = azimuth + turn;
    }
    per_u_ = 1.F / var_u, per_v_ = 1.F / var_v;

    const auto each = [&](Float value) { return GroupValue(group, value); };
    const GroupValue px = each(lead.x), py = each(lead.y), pz = each(lead.z), ux = each(lead.ux),
                     uy = each(lead.uy);
    const GroupValue dip = each(lead.slope), half_k = each(0.5F * lead.bend * lead.turning);
    const GroupValue per_u = each(per_u_), per_v = each(per_v_), most = each(most_chi2);
    const auto points = index_.points;
    const auto measure = [&](int lane, Lanes at) {
      const Miss miss =
          LeadFilter::miss(at.load(points.x) - px[lane], at.load(points.y) - py[lane],
                           at.load(points.z) - pz[lane], ux[lane], uy[lane], dip[lane], half_k[lane]);
      return square(miss.u) * per_u[lane] + square(miss.v) * per_v[lane];
    };
    const auto judge = [&, used = used_](int lane, Lanes at, Float cost) {
      return Verdict{cost < most[lane] && at.load(used) == 0, as_int(cost)};
    };
    return ones(wanted) * 16 +
           index_.search<Taker::own_thread>(
               group, wanted && lead.forced != int{no_hit} && most_chi2 > 0.F, grid, window, measure, judge,
               [&](int lane, int p, int cost) { nearest_.offer(lane, p, cost, points.row); });
  }

  // What became of a candidate on a surface.
  struct Outcome {
    Mask is_taken, is_hole;
    Mask forks;  // something else is nearly as likely
    Int rival;   // that, as for Lead::forced
  };

  // Takes the best hit, or the forced one, and those that overlapping modules made of the same crossing.
  // Calls note(Mask, point, gain) for each. A hit that `is_given` is part of the seed, and has no gain.
  template <class Note>
  SLUICE_DEVICE Outcome take(Leads& lead, Mask is_given, Note note) const {
    const Mask is_forced = is_wanted_ && lead.forced >= 0;
    const Int point = choose(is_forced, lead.forced, nearest_.point(0));
    if (!any(point >= 0)) return {false, should_have_, false, 0};

    const Points hit = index_.point(at_, max(point, Int(0)));
    const Miss miss = LeadFilter::miss(lead, hit);
    const Float chi2 = where(!is_given, square(miss.u) * per_u_ + square(miss.v) * per_v_);
    const Float gain = where(!is_given, gain_of(chi2));
    const Mask is_taken = is_forced || (point >= 0 && gain > least_gain_);
    note(is_taken, point, gain);

    Float gains = gain, rival_chi2 = 0.F;
    Int rival = no_hit;
    const Float least_gap = 0.05F * sheet_.half_depth;
    SLUICE_UNROLLED
    for (int rank = 0; rank < Nearest::most; ++rank) {
      const Int other = nearest_.point(rank);
      const Mask is_other = is_taken && other >= 0 && other != point;
      if (!any(is_other)) continue;
      // Another module is at another depth, and so near that scattering does not count.
      const Points twin = index_.point(at_, max(other, Int(0)));
      const Miss second = LeadFilter::miss(lead, twin);
      const Float lever2 = square(second.ahead - miss.ahead) * scale_;
      const Float apart = square(second.u - miss.u) / fma(lever2, lead.aa, 2.F * errors_.u) +
                          square(second.v - miss.v) / fma(lever2, lead.ss, 2.F * errors_.v);
      const Mask is_twin = is_other && least_gap > 0.F && apart < max_twin_chi2 &&
                           abs(choose(sheet_.is_disc, twin.z - hit.z, twin.r - hit.r)) > least_gap;
      const Float twin_gain = where(is_twin, choose(sheet_.is_disc, odds::disc_twin, odds::cylinder_twin) *
                                                 (1.F - apart / max_twin_chi2));
      note(is_twin, other, twin_gain);
      gains = gains + twin_gain;
      const Mask is_rival = is_other && !is_twin && rival < 0;
      rival = choose(is_rival, other, rival);
      rival_chi2 = choose(is_rival, nearest_.cost(rank), rival_chi2);
    }
    const Float rival_gain = choose(rival >= 0, gain_of(rival_chi2), least_gain_);
    const Mask forks = is_taken && !is_forced && max(rival_gain, least_gain_) > gain - cuts_.fork_margin;
    rival = choose(rival_gain > least_gain_, rival, Int(no_hit));

    LeadFilter::update(lead, {where(is_taken, miss.ahead), where(is_taken, miss.u), where(is_taken, miss.v)},
                       errors_, where(is_taken, per_u_), where(is_taken, per_v_));
    lead.score = lead.score + where(is_taken, gains - cuts_.hole_cost * to_float(lead.holes));
    lead.chi2 = lead.chi2 + where(is_taken, min(chi2, 12.F * scale_));
    lead.crossings = lead.crossings + ones(is_taken && !is_given);
    lead.holes = unless(is_taken, lead.holes);
    return {is_taken, should_have_ && !is_taken, forks, rival};
  }

  [[nodiscard]] SLUICE_DEVICE const LeadFilter& filter() const { return filter_; }

 private:
  static constexpr float tail = 6, max_twin_chi2 = 45;

  // What a hit adds to the score, by Student's distribution for the tails of scattering.
  [[nodiscard]] SLUICE_DEVICE Float gain_of(Float chi2) const {
    return best_gain_ - (0.5F * tail + 1.F) * rough_log(1.F + chi2 / (scale_ * tail));
  }

  const PointIndex& index_;
  const Layout& layout_;
  const FollowCuts& cuts_;
  const uint16_t* used_;
  float free_;
  Lanes at_;
  Routes::Way way_;
  LeadFilter filter_;
  Points place_;
  Direction<Float> angle_;
  Sheet sheet_;
  Mask is_near_edge_ = false, is_wanted_ = false, should_have_ = false;  // a hit
  Errors errors_;
  Float scale_, per_u_, per_v_;
  Float best_gain_, least_gain_;  // that a hit can have, and that is worth taking
  Nearest nearest_;
};

}  // namespace sluice::hough
