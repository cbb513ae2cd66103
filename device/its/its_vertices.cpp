// Finds the collisions as peaks in z of the straight tracklets between the two innermost layers.
#include "device/common/event_scan.h"
#include "device/its/beam_search.h"
#include "device/its/collections.h"
#include "stream/kernel.h"

namespace sluice {

// By vertex: its tracklets above the background, and the sums of their offsets from the beam, in micrometres.
SLUICE_COLLECTION(ItsOffsets, "its_offsets", (float, tracklets), (int32_t, x), (int32_t, y));

// One row: the line along which the event is searched.
SLUICE_COLLECTION(ItsBeam, "its_beam", (float, x), (float, y));

struct ItsVertexFinding {
  struct FindBeam {};
  struct Vote {
    static constexpr LaunchShape shape{.shared_bytes = 0};
  };
  struct FindPeaks {};
  struct Centre : Vote {};
  struct Finish {};

  static constexpr float bin_width = 0.1F;
  // In bins: a peak is its top and one bin on each side, and the background is measured beyond its tails.
  static constexpr int near_side = 6, far_side = 16;

  its::IndexInput<ItsBeamOrigin> index;
  Input<ItsVertices> given;
  Output<ItsVertices> vertices;
  Output<Integers> votes;  // by bin, and then the budget. Once the peaks are found, a bin's vertex or -1
  Output<ItsOffsets> offsets;
  Output<ItsBeam> line;
  Constants<Barrel> barrel;
  beam::Record measured;
  int take_given;
  float max_z, max_offset, max_turn, max_slope, min_significance;
  Allowance allowance;

  void declare(Declaration& d) {
    int max_vertices = 0;
    d.choice(take_given, "source", {"find", "input"},
             "Find the vertices, or take those that the input names.");
    d.parameter(max_z, "max_z", 200, {10, 2000}, "mm",
                "The search covers this much on each side of the centre.");
    d.parameter(max_offset, "max_offset", 4, {0.1, 10}, "mm",
                "The beam is sought this far from the barrel's axis.");
    d.parameter(max_turn, "max_azimuth_change", 0.005, {1e-4, 0.3}, "rad",
                "The largest difference in azimuth between the two clusters of a tracklet.");
    d.parameter(max_slope, "max_slope", 3, {0.1, 100}, "",
                "The largest dz/dr of a tracklet. Steep ones scatter more.");
    d.parameter(min_significance, "min_significance", 6, {0, 1000}, "",
                "A peak has two tracklets and this many standard deviations more than the background.");
    d.parameter(max_vertices, "max_vertices", 100, {1, 5000}, "An event with more vertices is flagged.");
    Budget::declare(d, allowance, 5e8, 5000);
    index.declare(d);
    d.input(given, "vertices");
    d.output(vertices, "vertices", {given.size.typical, max_vertices});
    d.histogram(vertices, {30, -0.5, 29.5});
    d.histogram(vertices, "z", {100, -200, 200});
    d.auxiliary(votes, "votes", Size{16, 1} * (bins() + 1));
    d.auxiliary(offsets, "offsets", vertices.size);
    d.auxiliary(line, "beam", index.grid.size);
    d.constants(barrel);
    measured.declare(d);
    d.scratch(Size{16, 1} * scratch_of<its::BeamSearch::Memory>(beam::max_sightings).limit);
    d.scratch(Size{4, 1} * scratch_of<int>(bins()).limit);
  }

  void enqueue(Launcher& launcher) const {
    if (take_given != 0) return launcher.launch(*this);
    launcher.launch<FindBeam>(*this);
    launcher.launch<Vote>(*this, launcher.blocks_for(index.views.size));
    launcher.launch<FindPeaks>(*this);
    launcher.launch<Centre>(*this, launcher.blocks_for(index.views.size));
    launcher.launch<Finish>(*this);
  }

  [[nodiscard]] SLUICE_ANYWHERE int bins() const { return static_cast<int>(2 * max_z / bin_width); }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(given);
    const auto out = block.reserve(vertices, in.size);
    if (block.failed()) return;
    block.for_each(in.size, [&](int v) {
      out.x[v] = in.x[v];
      out.y[v] = in.y[v];
      out.z[v] = in.z[v];
    });
  }

  [[nodiscard]] SLUICE_DEVICE Budget budget_of(const Block& block) const {
    return {block.reopen(votes).value[bins()], allowance.for_hits(block.read(index.views).size)};
  }

  SLUICE_DEVICE void run(Block& block, FindBeam /*step*/) const {
    const auto all = block.reserve(votes, bins() + 1);
    const auto out = block.reserve(line, 1);
    if (block.failed()) return;
    block.fill(all.value, all.size, 0);
    const its::IndexTable table = index.read(block);
    const Budget budget = budget_of(block);
    const its::BeamSearch search(block, table, block.read(barrel), budget, max_offset, max_z);
    if (block.failed()) return;
    const beam::Position found = search.run();
    block.for_each(1, [&](int row) { put(out, row, {found.x, found.y}); });
  }

  template <class F>
  SLUICE_DEVICE static BarrelPoint<F> seen_from(ItsBeam::Row<float> from, const BarrelPoint<F>& point) {
    if (from.x == 0 && from.y == 0) return point;
    return {point.x - from.x, point.y - from.y, point.z, sqrt(norm2(point.x - from.x, point.y - from.y))};
  }

  // Calls body(a, b, bin) for this block's share of the tracklets whose bins pass is_wanted(Lanes, bin). The
  // index is the one from the axis, and `a` is as seen from the beam.
  template <class IsWanted, class Body>
  SLUICE_DEVICE void for_tracklets(Block& block, IsWanted is_wanted, Body body) const {
    const its::IndexTable table = index.read(block);
    const Budget budget = budget_of(block);
    const auto from = block.reopen(line)[0];
    const Range innermost = table.layer(0);
    block.for_share(innermost.size(), [&](int i) {
      if (budget.is_spent()) return;
      const its::Point indexed = table.point(innermost.begin + i), a = seen_from(from, indexed);
      Backlog tracklets([&](int b, int bin) { body(a, b, bin); });
      constexpr float any_slope = 1e6F;
      // A track from beside the axis turns about it, by this much at most on its way to the second layer.
      const float lean = (from.x * indexed.y - from.y * indexed.x) / (indexed.r * a.r) * 1.2F *
                         max(1.F - indexed.r / table.largest_r(1), 0.F);
      const float slant = min(max(lean, -0.3F), 0.3F);
      const auto window =
          table.grid.window(1, 0, indexed.x, indexed.y,
                            {min(slant, 0.F) - max_turn, max(slant, 0.F) + max_turn, -any_slope, any_slope});
      // Whole rows follow each other in memory, but for the seam.
      const auto row_start = [&](int row) { return table.first[table.grid.first_bin(1, 0, row)]; };
      const int end = window.row + window.rows;
      int tried = window.rows;
      const auto walk = [&](int first_row, int end_row) {
        tried += row_start(end_row) - row_start(first_row);
        for_window(row_start(first_row), row_start(end_row), [&](Lanes at) {
          const its::Points b = seen_from(from, table.points(at));
          const Float z = (a.z * b.r - b.z * a.r) / (b.r - a.r);
          // The first and last bins take what is out of range.
          const Int bin = to_int((z + max_z) * (1.F / bin_width), 0, to_float(bins() - 1));
          tracklets.add(at,
                        abs(a.x * b.y - a.y * b.x) < max_turn * a.r * b.r &&
                            abs(b.z - a.z) < (b.r - a.r) * max_slope && is_wanted(at, bin),
                        bin);
        });
      };
      walk(window.row, min(end, table.grid.rows));
      if (end > table.grid.rows) walk(0, end - table.grid.rows);
      tracklets.flush();
      budget.pay(block, tried);
    });
  }

  SLUICE_DEVICE void run(Block& block, Vote /*step*/) const {
    int* histogram = block.reopen(votes).value;
    for_tracklets(
        block, [](Lanes /*at*/, Int /*bin*/) { return Mask(true); },
        [&](its::Point /*a*/, int /*b*/, int bin) { Block::atomic_add(histogram[bin], 1); });
  }

  // Per bin. The higher side counts, or the flank of a large peak would pass for a small one.
  template <class Votes>
  SLUICE_DEVICE static auto background(Votes at_distance) {
    auto left = at_distance(-near_side);
    auto right = at_distance(near_side);
    for (int d = near_side + 1; d < far_side; ++d) {
      left = left + at_distance(-d);
      right = right + at_distance(d);
    }
    return to_float(max(left, right)) * (1.F / (far_side - near_side));
  }

  [[nodiscard]] SLUICE_DEVICE Mask is_peak(Lanes at, const int* histogram) const {
    const auto in_bin = [&](int d) { return at.load(histogram + d); };
    const auto core = [&](int d) { return in_bin(d - 1) + in_bin(d) + in_bin(d + 1); };
    Mask is_top = core(0) > 2;
    if (!any(is_top)) return is_top;
    for (int d = 1; d < near_side; ++d) is_top = is_top && core(-d) < core(0) && core(d) <= core(0);
    const Float expected = 3.F * background(in_bin);
    return is_top && to_float(core(0)) >= expected + 2.F + min_significance * sqrt(expected);
  }

  SLUICE_DEVICE void run(Block& block, FindPeaks /*step*/) const {
    constexpr int reach = 2;  // bins on each side of its top that belong to a peak
    int* histogram = block.reopen(votes).value;
    int* inside = histogram + far_side;
    const int n = bins() - 2 * far_side;
    int* tops = block.scratch<int>(n);
    if (block.failed()) return;
    const int found = block.select(n, tops, [&](Lanes at) { return is_peak(at, inside); });
    const auto out = block.reserve(vertices, found);
    const auto sums = block.reserve(offsets, found);
    if (block.failed()) return;
    block.for_each(found, [&](int v) {
      const int* top = inside + tops[v];
      const float floor = background([&](int d) { return top[d]; });
      float total = 0;
      float moment = 0;
      for (int d = -reach; d <= reach; ++d) {
        const float above = max(to_float(top[d]) - floor, 0.F);
        total += above;
        moment += above * to_float(d);
      }
      out.z[v] = (to_float(tops[v] + far_side) + 0.5F + moment / total) * bin_width - max_z;
      sums.tracklets[v] = total;
      sums.x[v] = sums.y[v] = 0;
    });
    block.fill(histogram, bins(), -1);
    block.for_each(found, [&](int v) {
      for (int d = -reach; d <= reach; ++d) inside[tops[v] + d] = v;
    });
  }

  // A tracklet tells how far to one side of the beam its vertex is. Bending and the background average out.
  SLUICE_DEVICE void run(Block& block, Centre /*step*/) const {
    const int* vertex_of = block.reopen(votes).value;
    const auto views = block.read(index.views);
    const auto sums = block.reopen(offsets);
    const auto from = block.reopen(line)[0];
    const auto has_vertex = [&](Lanes at, Int bin) { return at.gather(vertex_of, bin) >= 0; };
    for_tracklets(block, has_vertex, [&](its::Point a, int b, int bin) {
      const float dx = views.x[b] - from.x - a.x, dy = views.y[b] - from.y - a.y;
      const float side = 1000.F * (a.x * dy - a.y * dx) / norm2(dx, dy);
      Block::atomic_add(sums.x[vertex_of[bin]], to_int(side * dy, -1000, 1000));
      Block::atomic_add(sums.y[vertex_of[bin]], to_int(-side * dx, -1000, 1000));
    });
  }

  SLUICE_DEVICE void run(Block& block, Finish /*step*/) const {
    // The beam is as precise as this many tracklets, so it holds a small collision in place.
    constexpr float beam_weight = 25;
    const auto sums = block.reopen(offsets);
    const auto out = block.reopen(vertices);
    const auto from = block.reopen(line)[0];
    block.for_each(out.size, [&](int v) {
      // On average a tracklet sees half of each coordinate.
      const float scale = 2e-3F / (sums.tracklets[v] + beam_weight);
      out.x[v] = from.x + to_float(sums.x[v]) * scale;
      out.y[v] = from.y + to_float(sums.y[v]) * scale;
    });
    if (out.size > 0) measured.add(block, out.x[0], out.y[0]);
  }
};

SLUICE_ALGORITHM(ItsVertexFinding, "its_vertices",
                 "Finds the collisions along the beam from the innermost ITS layers.");

}  // namespace sluice
