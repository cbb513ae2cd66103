// The Hough transform about one hit, the pivot.
//
// The helices through the beam line and the pivot have two parameters left: the curvature, and the z0 at
// which they leave the beam. So each other hit votes for one small box of that plane, not along a whole line,
// and the plane is small enough for shared memory. In a telescope the two parameters are the slopes.
#pragma once

#include "device/hough/pass.h"
#include "device/hough/point_index.h"

namespace sluice::hough {

struct Binning {
  int curvature_bins, z0_bins;  // a bit for each of the first, and a word for each of the second
  int min_votes;                // surfaces, the pivot's among them

  [[nodiscard]] SLUICE_ANYWHERE int words() const { return (min_votes > 3 ? 2 : 1) * z0_bins + 1; }
};

// One pivot per GPU thread or vector lane. All threads of a sub-group make each call together.
class Accumulator {
 public:
  // A lane's words begin at `words + lane`, and are `stride` apart. They are all zero. Hits that are `used`
  // do not vote.
  SLUICE_DEVICE Accumulator(const PointIndex& index, const Pass& pass, const Binning& binning,
                            const uint16_t* used, int* words, int stride, const SubGroup& group, Int pivot)
      : index_(index),
        layout_(index.layout),
        pass_(pass),
        binning_(binning),
        used_(used),
        words_(words),
        stride_(stride),
        group_(group),
        pivot_(index.point(own_, pivot)),
        sheet_(index.sheet_of(own_, pivot)),
        secant_(layout_.is_telescope() ? Float(1.F) : sqrt(1.F + square(pivot_.z / pivot_.r))) {
    band_ = sheet_.band(pivot_);
    material_ =
        sheet_.thickness * secant_ * choose(sheet_.is_disc, pivot_.r / (abs(pivot_.z) + 1e-3F), Float(1.F));
    // Where z0 is known only roughly, fewer rows serve as well, and a vote fills fewer of them.
    const Float widest = scattering(material_) * (layout_.tracker.tesla != 0 ? pass.max_curvature : 1.F) *
                         secant_ * (layout_.is_telescope() ? Float(1.F) : pivot_.r);
    half_rows_ = min(Float(0.5F * to_float(binning.z0_bins)),
                     max(pass.max_z0 / (widest + widest + 1e-20F), Float(0.5F)));
  }

  // The hits just inside the pivot vote first. Calls take(lane, point) for each hit just outside it whose
  // vote meets theirs.
  template <class Take>
  SLUICE_DEVICE void find_seeds(Mask is_open, Take take) {
    const int rows = binning_.z0_bins;
    // For a stub, the overlapping modules of the pivot's own surface take the place of the inner one.
    // A fourth vote comes from the second surface outside, and a fifth from the second inside.
    const int turns = pass_.kind == Pass::stubs ? 2 : binning_.min_votes - 1;
    for (int turn = 0; turn < turns && group_.has_any(is_open); ++turn) {
      const bool is_last = turn == turns - 1, is_own = pass_.kind == Pass::stubs && !is_last;
      const int first_row = turn > 0 && !is_last ? rows : 0;
      const Mask has_voters = poll(
          is_open, is_last || is_own || turn == 1 ? Routes::outwards : Routes::inwards, ones(first_row > 0),
          is_own,
          [&, words = &word(0, first_row), stride = stride_, votes = votes()](int lane, int point, Box box) {
            const auto cells = [&](int row) -> int& { return words[row * stride + lane]; };
            Team::atomic_add(votes[lane], 1);
            if (is_last) {
              int met = cells(box.first_row) | cells(box.last_row);
              SLUICE_SHORT_LOOP
              for (int row = box.first_row + 1; row < box.last_row; ++row) met |= cells(row);
              if ((met & box.cells) != 0) take(lane, point);
            } else {
              Team::atomic_or(cells(box.first_row), box.cells);
              Team::atomic_or(cells(box.last_row), box.cells);
              SLUICE_SHORT_LOOP
              for (int row = box.first_row + 1; row < box.last_row; ++row)
                Team::atomic_or(cells(row), box.cells);
            }
          });
      if (is_last) break;
      Int left = unless(Mask(first_row > 0), own_.load(votes()));
      own_.store(votes(), Int(0));
      for (int row = 0; row < first_row; ++row) {
        Int cells = own_.load(&word(0, row));
        cells = choose(has_voters, cells & own_.load(&word(0, rows + row)), cells);
        own_.store(&word(0, row), cells);
        own_.store(&word(0, rows + row), Int(0));
        left = left | cells;
      }
      is_open = left != 0;
      group_.sync();
    }
  }

  [[nodiscard]] SLUICE_DEVICE Int tried() const { return tried_; }
  // How many hits outside the pivot could be on a track with it.
  [[nodiscard]] SLUICE_DEVICE Int doublets() const { return own_.load(votes()); }

 private:
  struct Box {
    int first_row, last_row, cells;

    SLUICE_DEVICE explicit Box(int packed) : first_row(packed >> 20), last_row(packed >> 10 & 1023) {
      const uint64_t bits = ((uint64_t{2} << (packed & 31)) - 1) << (packed >> 5 & 31);
      cells = static_cast<int>(bits | bits >> 32);
    }
    SLUICE_DEVICE static Int pack(Int first_row, Int last_row, Int first_cell, Int last_cell) {
      return first_row << 20 | last_row << 10 | (first_cell & 31) << 5 | min(last_cell - first_cell, Int(31));
    }
  };

  // Where a surface's hits can be on a track through the pivot.
  struct Reach {
    Mask is_met;
    Window window;
    Float r;  // a typical one
  };

  [[nodiscard]] SLUICE_DEVICE int& word(int lane, int row) const { return words_[row * stride_ + lane]; }
  // By lane, how many the present surface has cast.
  [[nodiscard]] SLUICE_DEVICE int* votes() const { return &word(0, binning_.words() - 1); }

  // The angle in the azimuth that a vote allows for: for a unit of curvature if there is a field.
  [[nodiscard]] SLUICE_DEVICE Float scattering(Float material) const {
    const Tracker& tracker = layout_.tracker;
    return pass_.vote_width * 13.6F * sqrt(material) *
           (tracker.tesla != 0 ? Float(1.F / (curvature_per_tesla * abs(tracker.tesla)))
                               : secant_ / tracker.momentum);
  }

  // The surfaces that may come next vote, or those after them in place of one that is empty. Returns the
  // lanes that had any.
  template <class Take>
  SLUICE_DEVICE Mask poll(Mask wanted, Routes::Way way, int first_level, bool is_own, Take take) {
    Mask has_voters = false;
    for (int level = first_level; level < Routes::levels && group_.has_any(wanted); ++level) {
      Choices choices = layout_.choices(own_, wanted, level, way, band_);
      if (is_own) choices = {unless(!wanted || sheet_.half_depth == 0.F, sheet_.number + 1), 0};
      Mask meets_dead = false;
      while (group_.has_any(choices.has_more())) {
        const Mask is_listed = choices.has_more();
        const Sheet voter = layout_.sheet(own_, choices.take());
        const Grid grid(own_, index_.grids, voter);
        Reach reach = layout_.is_telescope() ? reach_on_plane(voter) : reach_from_beam(voter, way);
        if (is_own)
          reach.r = pivot_.r +
                    0.6F * voter.half_depth * choose(voter.is_disc, pivot_.r / abs(pivot_.z), Float(1.F));
        const Mask is_met = is_listed && reach.is_met;
        meets_dead = meets_dead || (is_met && !grid.is_live());
        if (!group_.has_any(is_met && grid.is_live())) continue;
        has_voters = has_voters || (is_met && grid.is_live());
        const Mask votes =
            is_met && grid.is_live() && index_.expected(own_, grid, reach.window) <= pass_.most_voters;
        if (group_.has_any(votes))
          list_votes(votes, voter, grid, reach, way == Routes::outwards ? 1.F : -1.F, is_own, take);
      }
      wanted = wanted && (Mask(level < first_level + index_.extra_holes) || (meets_dead && !has_voters));
    }
    return has_voters;
  }

  [[nodiscard]] SLUICE_DEVICE Reach reach_on_plane(const Sheet& voter) const {
    const Float position = voter.position;
    const Float spread = pass_.max_z0 * (abs(position - pivot_.x) + voter.half_depth + layout_.tracker.slack);
    return {true,
            {layout_.across(own_, voter.number, pivot_.y - spread),
             layout_.across(own_, voter.number, pivot_.y + spread), pivot_.z - spread, pivot_.z + spread},
            position};
  }

  [[nodiscard]] SLUICE_DEVICE Reach reach_from_beam(const Sheet& voter, Routes::Way way) const {
    const Points& p = pivot_;
    const Float position = voter.position, depth = voter.half_depth + layout_.tracker.slack;
    const Float low = voter.low, high = voter.high, max_z0 = pass_.max_z0;
    const Mask is_disc = voter.is_disc;
    const Float half_k = min(Float(0.5F * pass_.max_curvature), 0.9F / p.r);
    const auto arc_to = [&](Float r) { return r * arc_over_chord(min(half_k * r, Float(1.F))); };
    const Float own_arc = arc_to(p.r);

    Float inner = position - depth, outer = position + depth;
    if (any(is_disc)) {
      // The path to a disc over that to the pivot depends on z0 alone.
      const Float z = choose(position < 0.F, -p.z, p.z), gap = abs(position) - z;
      const Float least = max(z - max_z0, Float(1e-3F)), most = max(z + max_z0, Float(1e-3F));
      const Float near = 1.F + min((gap - depth) / least, (gap - depth) / most);
      const Float far = min(1.F + max((gap + depth) / least, (gap + depth) / most), Float(1e3F));
      const auto bent = [&](Float ratio) {
        const Float arc = min(ratio * own_arc, 1.4F / half_k), x2 = square(half_k * arc);
        return arc * fma(fma(x2, Float(1.F / 120), Float(-1.F / 6)), x2, Float(1.F));
      };
      inner = choose(is_disc, max(min(near * p.r, bent(near)), low), inner);
      outer = choose(is_disc, min(max(far * p.r, bent(far)), high), outer);
    }
    const bool is_out = way == Routes::outwards;
    if (is_out) inner = max(inner, p.r);
    if (!is_out) outer = min(outer, p.r);

    const Float near = min(inner / p.r, arc_to(inner) / own_arc),
                far = max(outer / p.r, arc_to(outer) / own_arc);
    const Float z_a = fma(p.z - max_z0, near, max_z0), z_b = fma(p.z - max_z0, far, max_z0);
    const Float z_c = fma(p.z + max_z0, near, -max_z0), z_d = fma(p.z + max_z0, far, -max_z0);
    const Float from = choose(is_disc, inner, min(min(z_a, z_b), min(z_c, z_d)));
    const Float to = choose(is_disc, outer, max(max(z_a, z_b), max(z_c, z_d)));

    const Float farthest = max(is_out ? outer : inner, Float(1.F));
    const Float angle = min(1.1F * half_k * abs(arc_to(farthest) - own_arc) +
                                3.F * pass_.d0 * abs(1.F / farthest - 1.F / p.r) + 2e-3F,
                            Float(1.F));
    const Float turn = angle * fma(square(angle), Float(0.5F), Float(1.F));
    return {inner <= outer && from <= high && to >= low,
            {pseudo_azimuth(p.x + p.y * turn, p.y - p.x * turn),
             pseudo_azimuth(p.x - p.y * turn, p.y + p.x * turn), from, to},
            0.5F * (inner + outer)};
  }

  // Calls take(lane, point, Box) for the votes of a surface's hits. `way` is 1 outside the pivot, or -1.
  template <class Take>
  SLUICE_DEVICE void list_votes(Mask wanted, const Sheet& voter, const Grid& grid, const Reach& reach,
                                float way, bool is_own, Take take) {
    const Points& p = pivot_;
    const Tracker& tracker = layout_.tracker;
    const bool is_telescope = layout_.is_telescope(), has_field = tracker.tesla != 0;
    // The curvature is in cells from the middle one, and z0 in rows from the middle one.
    const float half_cells = 0.5F * to_float(binning_.curvature_bins),
                cells = half_cells / pass_.max_curvature;
    const Float rows = half_rows_ / pass_.max_z0;

    // A box is as wide as the hits' errors and the scattering at the pivot make it.
    const Float angle = scattering(material_ + layout_.between(own_, sheet_.number, voter.number));
    const Float slope2 = square(secant_) - 1.F, per_gap = 1.F / (abs(reach.r - p.r) + 1e-3F);
    const auto z_variance = [&](const Sheet& sheet) {
      return sheet.errors.v * choose(sheet.is_disc, slope2, Float(1.F));
    };
    const Float to_k = is_telescope ? Float(cells) : 2.F * cells / max(p.r, reach.r),
                to_z = is_telescope ? rows : rows * p.r;
    const Float k_errors = 2.F * pass_.vote_width * sqrt(sheet_.errors.u + voter.errors.u) * per_gap;
    const Float z_errors = 2.F * pass_.vote_width * sqrt(z_variance(sheet_) + z_variance(voter)) * per_gap;
    // A track that misses the beam line has another curvature by each hit.
    const Float k_miss =
        is_telescope ? Float(0.F)
                     : (pass_.kind == Pass::displaced ? 6.F : 4.F) * cells * pass_.d0 / (p.r * reach.r);
    const Float bends = has_field ? angle / cells : Float(0.F), always = has_field ? Float(0.F) : angle;
    const auto each = [&](Float value) { return GroupValue(group_, value); };
    const GroupValue k_per_k = each(bends * to_k), z_per_k = each(bends * secant_ * to_z);
    const GroupValue k_fixed = each((k_errors + always) * to_k + k_miss / (per_gap * p.r + 1e-20F));
    const GroupValue z_fixed = each((z_errors + always * secant_) * to_z), half_rows = each(half_rows_);
    const GroupValue last_cell = each(half_cells + k_miss), twin_r = each(p.r + 0.1F * (reach.r - p.r));

    const GroupValue px = each(p.x), py = each(p.y), pz = each(p.z), r2 = each(square(p.r));
    const Float per_area = 2.F * way * cells / p.r;
    const GroupValue across_x = each(-p.y * per_area), across_y = each(p.x * per_area);
    const GroupValue own_z = each(p.z * rows), lever = each(is_telescope ? rows : -way * p.r * rows);
    const Float sagging = 1.F / (24.F * square(cells));
    struct Vote {
      Float k, z0;
    };
    const auto measure = [&, points = index_.points](int lane, Lanes at) -> Vote {
      const Float x = at.load(points.x), y = at.load(points.y),
                  rise = (at.load(points.z) - pz[lane]) * lever[lane];
      if (is_telescope) {
        const Float per_length = 1.F / (x - px[lane]);
        return {(y - py[lane]) * per_length * cells, rise * per_length};
      }
      const Float r = at.load(points.r), chord2 = norm2(x - px[lane], y - py[lane]);
      const Float per_lengths = 1.F / (r * sqrt(chord2));
      const Float k = fma(x, across_x[lane], y * across_y[lane]) * per_lengths;
      // Arcs over chords, to first order.
      const Float arcs =
          fma(min(square(k), Float(square(half_cells))), (r2[lane] - chord2) * sagging, Float(1.F));
      return {k, fma(rise * r * per_lengths, arcs, own_z[lane])};
    };
    const auto judge = [&, used = used_, last_row = to_float(binning_.z0_bins - 1)](int lane, Lanes at,
                                                                                    const Vote& vote) {
      const Float k = min(abs(vote.k), Float(half_cells));
      const Float k_width = fma(k, k_per_k[lane], k_fixed[lane]),
                  z_width = fma(k, z_per_k[lane], z_fixed[lane]);
      const Float widest = last_cell[lane], half = half_rows[lane],
                  least_r = is_own ? twin_r[lane] : Float(0.F);
      Mask is_inside = at.load(used) == 0 && abs(vote.k) - k_width < widest && abs(vote.z0) - z_width < half;
      if (is_own) is_inside = is_inside && at.load(index_.points.r) > least_r;
      const auto row = [&](Float value) { return to_int(value, 0, last_row); };
      const auto cell = [&](Float value) { return to_int(value, 0, 2 * half_cells - 1); };
      const Float middle_cell = vote.k + half_cells, middle_row = vote.z0 + half;
      return Verdict{is_inside, Box::pack(row(middle_row - z_width), row(middle_row + z_width),
                                          cell(middle_cell - k_width), cell(middle_cell + k_width))};
    };
    tried_ = tried_ + index_.search<Taker::any_thread>(
                          group_, wanted, grid, reach.window, measure, judge,
                          [&](int lane, int point, int packed) { take(lane, point, Box(packed)); });
  }

  const PointIndex& index_;
  const Layout& layout_;
  const Pass& pass_;
  const Binning& binning_;
  const uint16_t* used_;
  int* words_;
  int stride_;
  SubGroup group_;
  Lanes own_ = Lanes::full(0);
  Points pivot_;
  Sheet sheet_;
  Int band_, tried_ = 0;
  Float secant_, material_, half_rows_;
};

}  // namespace sluice::hough
