// Fits a common vertex to each pair of tracks that miss every primary vertex.
#include "device/kalman/pair.h"
#include "device/vertex/collections.h"
#include "stream/kernel.h"

namespace sluice {

struct TwoTrackFit {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 96};

  struct Pairs : Scratch {
    int size;
    int* origin = take(size);  // its primary vertex, or -1 for a pair that makes no vertex
    int* kept = take(size);
  };

  Input<FittedTracks> tracks;
  Input<Vertices> primaries;
  Output<TwoTrackVertices> vertices;
  float min_pt, min_ip_chi2, max_track_chi2, max_chi2;
  int max_tracks;

  void declare(Declaration& d) {
    d.parameter(min_pt, "min_pt", 300, {0, 1e6}, "MeV", "The least transverse momentum of each track.");
    d.parameter(min_ip_chi2, "min_ip_chi2", 6, {0, 1e6}, "",
                "The least chi2 by which each track misses every primary vertex.");
    d.parameter(max_track_chi2, "max_track_chi2", 4, {0, 1e6}, "",
                "The largest chi2 of each track's fit, per degree of freedom.");

    d.parameter(max_chi2, "max_chi2", 16, {0, 1e6}, "",
                "The largest chi2 of the vertex, which has one degree of freedom.");
    d.parameter(max_tracks, "max_tracks", 250, {2, 2000},
                "An event is flagged if more tracks pass those cuts.");
    d.input(tracks, "tracks");
    d.input(primaries, "vertices");
    d.made_from(tracks, primaries);
    const Size pairs{128, int64_t{max_tracks} * (max_tracks - 1) / 2};
    d.output(vertices, "vertices", {16, pairs.limit});
    for (const char* track : {"first", "second"}) d.link(vertices, track, track, tracks);
    d.link(vertices, "vertex", "pv", primaries);
    d.scratch<int>(tracks.size);
    d.scratch<Pairs>(pairs);
  }

  struct Pair {
    int first, second;
  };

  // The primary vertex that the pair points back to. Each track alone may well pass nearer to another.
  SLUICE_DEVICE static int origin_of(const PairVertex& vertex, const PairMomentum& p,
                                     const Vertices::View& from) {
    int origin = 0;
    float least_miss = 1e30F;
    SLUICE_SHORT_LOOP
    for (int v = 0; v < from.size; ++v) {
      const float back = (from.z[v] - vertex.z) / p.z;
      const float miss = norm2(fma(back, p.x, vertex.x) - from.x[v], fma(back, p.y, vertex.y) - from.y[v]);
      if (miss < least_miss) least_miss = miss, origin = v;
    }
    return origin;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const auto from = block.read(primaries);
    int* chosen = block.global_scratch<int>(in.size);
    if (block.failed()) return;
    const int n = block.select(in.size, chosen, [&](Lanes at) {
      const auto track = at.load(in);
      return track.vertex >= 0 && track.pt >= min_pt && track.ip_chi2 >= min_ip_chi2 &&
             track.chi2 <= max_track_chi2;
    });
    if (n > max_tracks) return block.flag(Cause::too_many_combinations);

    const auto pairs = block.global_scratch<Pairs>(n * (n - 1) / 2);
    if (block.failed()) return;

    // In the order (0, 1), (0, 2) and so on. A float holds the square exactly for up to 2,048 tracks.
    const auto pair_of = [&](int pair) {
      const int odd = 2 * n - 1;
      const int i = to_int(0.5F * (to_float(odd) - sqrt(to_float(odd * odd - 8 * pair))), 0, to_float(n));
      return Pair{chosen[i], chosen[pair - i * (odd - i) / 2 + i + 1]};
    };
    block.for_each(pairs.size, [&](int pair) {
      const auto [a, b] = pair_of(pair);
      const PairVertex vertex = fit_pair(in, a, b);
      pairs.origin[pair] = -1;
      if (!(vertex.chi2 <= max_chi2)) return;
      const int v = origin_of(vertex, momentum_of(in, a, b), from);
      if (vertex.z > from.z[v]) pairs.origin[pair] = v;
    });
    const auto out = block.reserve(
        vertices, block.select(pairs.size, pairs.kept, [&](Lanes at) { return at.load(pairs.origin) >= 0; }));
    if (block.failed()) return;
    block.for_each(out.size, [&](int row) {
      const auto [a, b] = pair_of(pairs.kept[row]);
      put(out, row, describe(in, from, a, b, pairs.origin[pairs.kept[row]]));
    });
  }

  SLUICE_DEVICE static TwoTrackVertices::Row<float> describe(const FittedTracks::View& in,
                                                             const Vertices::View& from, int a, int b,
                                                             int v) {
    const PairVertex vertex = fit_pair(in, a, b);
    const auto [px, py, pz] = momentum_of(in, a, b);
    const float mass2 = pair_mass2(in, a, b, 139.57F);

    const float dx = vertex.x - from.x[v], dy = vertex.y - from.y[v], dz = vertex.z - from.z[v];
    const float across2 = norm2(dx, dy) + 1e-12F, flight = sqrt(across2 + square(dz));
    const float missing2 =
        (norm2(py * dz - pz * dy, pz * dx - px * dz) + square(px * dy - py * dx)) / square(flight);
    const float flight_chi2 = square(dz) / (vertex.var_z + from.var_z[v]) +
                              norm2(dx - vertex.tx * dz, dy - vertex.ty * dz) /
                                  (vertex.var_across + 0.5F * (from.var_x[v] + from.var_y[v] +
                                                               norm2(vertex.tx, vertex.ty) * from.var_z[v]));
    return {.first = a,
            .second = b,
            .vertex = v,
            .charge = in.charge[a] + in.charge[b],
            .x = vertex.x,
            .y = vertex.y,
            .z = vertex.z,
            .chi2 = vertex.chi2,
            .pt = sqrt(norm2(px, py)),
            .mass = sqrt(mass2),
            .corrected_mass = sqrt(mass2 + missing2) + sqrt(missing2),
            .flight = flight,
            .flight_chi2 = flight_chi2,
            .eta = logarithm((flight + dz) / sqrt(across2)),
            .min_pt = min(in.pt[a], in.pt[b]),
            .min_ip_chi2 = min(in.ip_chi2[a], in.ip_chi2[b]),
            .max_cost = max(in.cost[a], in.cost[b]),
            .max_track_chi2 = max(in.chi2[a], in.chi2[b])};
  }
};

SLUICE_ALGORITHM(TwoTrackFit, "two_track_vertices", "Fits vertices to pairs of displaced tracks.");

}  // namespace sluice
