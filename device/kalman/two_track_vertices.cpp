// Fits a common vertex to each pair of tracks that miss every primary vertex.
#include "device/common/math.h"
#include "device/kalman/collections.h"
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
    d.scratch<int>(tracks.size);
    d.scratch<Pairs>(pairs);
  }

  struct Pair {
    int first, second;
  };

  struct Fit {
    float x, y, z;
    float tx, ty;             // the tracks' weighted mean, along which the error in z moves the vertex
    float var_across, var_z;  // the first is at a given z
    float chi2;
  };

  // Each track measures x and y equally well at any z, so the least squares have a closed form.
  SLUICE_DEVICE static Fit fit(const FittedTracks::View& in, int a, int b) {
    const auto x_at = [&](int t, float z) { return fma(z - in.z[t], in.tx[t], in.x[t]); };
    const auto y_at = [&](int t, float z) { return fma(z - in.z[t], in.ty[t], in.y[t]); };
    const auto variance = [&](int t, float z) {
      const float dz = z - in.z[t];
      return max(fma(dz, fma(dz, in.var_slope[t], 2.F * in.covariance[t]), in.var_position[t]), 1e-8F);
    };
    const float dtx = in.tx[a] - in.tx[b], dty = in.ty[a] - in.ty[b], opening2 = norm2(dtx, dty) + 1e-12F;
    const float z =
        in.z[a] - fma(in.x[a] - x_at(b, in.z[a]), dtx, (in.y[a] - y_at(b, in.z[a])) * dty) / opening2;
    const float dx = x_at(a, z) - x_at(b, z), dy = y_at(a, z) - y_at(b, z);
    const float both = variance(a, z) + variance(b, z), share = variance(a, z) / both;
    return {x_at(a, z) - share * dx, y_at(a, z) - share * dy, z,
            in.tx[a] - share * dtx,  in.ty[a] - share * dty,  share * variance(b, z),
            both / opening2,         norm2(dx, dy) / both};
  }

  struct Momentum {
    float x, y, z;
  };

  SLUICE_DEVICE static float pz_of(const FittedTracks::View& in, int t) {
    return in.p[t] / sqrt(1.F + norm2(in.tx[t], in.ty[t]));
  }
  SLUICE_DEVICE static Momentum momentum_of(const FittedTracks::View& in, int a, int b) {
    const float az = pz_of(in, a), bz = pz_of(in, b);
    return {fma(az, in.tx[a], bz * in.tx[b]), fma(az, in.ty[a], bz * in.ty[b]), az + bz};
  }

  // The primary vertex that the pair points back to. Each track alone may well pass nearer to another.
  SLUICE_DEVICE static int origin_of(const Fit& vertex, const Momentum& p, const Vertices::View& from) {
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
      const Fit vertex = fit(in, a, b);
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
    constexpr float pion_mass2 = 139.57F * 139.57F;
    const Fit vertex = fit(in, a, b);
    const float az = pz_of(in, a), bz = pz_of(in, b);
    const auto [px, py, pz] = momentum_of(in, a, b);
    // In a form that subtracts no large numbers.
    const float opening2 = norm2(az / in.p[a] * in.tx[a] - bz / in.p[b] * in.tx[b],
                                 az / in.p[a] * in.ty[a] - bz / in.p[b] * in.ty[b]) +
                           square(az / in.p[a] - bz / in.p[b]);
    const float mass2 =
        fma(in.p[a] * in.p[b], opening2, pion_mass2 * (2.F + in.p[a] / in.p[b] + in.p[b] / in.p[a]));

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
