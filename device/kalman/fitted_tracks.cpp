// Fits the VELO hits of each VELO-UT track again, now that its momentum says how much it scatters.
#include "device/common/line_filter.h"
#include "device/kalman/collections.h"
#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "device/vertex/collections.h"
#include "stream/kernel.h"

namespace sluice {

struct KalmanFit {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 64};

  Input<UtTracks> ut_tracks;
  Input<VeloTracks> velo_tracks;
  Input<VeloTrackClusters> track_clusters;
  Input<VeloClusters> clusters;
  Input<Vertices> vertices;
  Output<FittedTracks> fitted;
  float hit_error, scattering, foil_scattering, max_p;

  void declare(Declaration& d) {
    d.parameter(hit_error, "hit_error", 0.0125, {1e-3, 1}, "mm", "A cluster's resolution in x and in y.");
    d.parameter(scattering, "scattering", 1.2, {0, 100}, "MeV",
                "The scattering angle at each hit, times the momentum.");
    d.parameter(foil_scattering, "foil_scattering", 2.1, {0, 100}, "MeV",
                "The scattering angle in the first hit and the foil before it, times the momentum.");
    d.parameter(max_p, "max_p", 100000, {1000, 1e7}, "MeV",
                "The UT cannot tell a track this stiff from a straight one, so 1 / max_p is added to 1 / p "
                "in quadrature.");
    d.input(ut_tracks, "tracks");
    d.input(velo_tracks, "velo_tracks");
    d.input(track_clusters, velo_tracks);
    d.input(clusters, "clusters");
    d.input(vertices, "vertices");
    d.made_from(ut_tracks, velo_tracks);
    d.made_from(velo_tracks, clusters);
    d.output(fitted, "tracks", ut_tracks.size);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(ut_tracks);
    const auto velo = block.read(velo_tracks);
    const auto hits = block.read(clusters);
    const int* lists = block.read(track_clusters).cluster;
    const auto out = block.reserve(fitted, in.size);
    if (block.failed()) return;
    block.for_lanes_once(in.size, [&](Lanes at) {
      const auto track = at.load(in);
      const auto start = at.gather(velo, track.velo_track);
      const Int size = start.hits.size();
      const Float per_p2 = fma(track.qop, track.qop, Float(1.F / square(max_p)));
      const auto hit = [&](int h) {
        return at.gather(hits, at.gather(lists, start.hits.begin + min(size - 1, Int(h))));
      };
      // Against the flight, so that it ends at the beam line.
      LineFilter<Float> line =
          filter_line(size, -least(-size), hit, start.tx, start.ty, hit_error, square(scattering) * per_p2)
              .onward;
      line.scatter(square(foil_scattering) * per_p2);
      line.move_to(start.z);

      const Float p = 1.F / sqrt(per_p2), slope2 = norm2(line.tx, line.ty);
      const Approach closest = closest_vertex(line, block.read(vertices));
      at.store(out, {.velo_track = track.velo_track,
                     .charge = choose(track.qop < 0.F, -1, 1),
                     .p = p,
                     .pt = p * sqrt(slope2 / (1.F + slope2)),
                     .eta = logarithm((1.F + sqrt(1.F + slope2)) / sqrt(slope2 + 1e-12F)),
                     .phi = azimuth_of(line.tx, line.ty),
                     .x = line.x,
                     .y = line.y,
                     .z = line.z,
                     .tx = line.tx,
                     .ty = line.ty,
                     .var_position = line.var_position,
                     .covariance = line.covariance,
                     .var_slope = line.var_slope,
                     .chi2 = line.chi2 / to_float(size * 2 - 4),
                     .cost = track.cost,
                     .vertex = closest.vertex,
                     .ip = closest.ip,
                     .ip_chi2 = closest.chi2});
    });
  }

  struct Approach {
    Int vertex;
    Float ip, chi2;
  };

  SLUICE_DEVICE static Approach closest_vertex(const LineFilter<Float>& line, const Vertices::View& from) {
    Int nearest = -1;
    Float least_chi2 = 0.F, miss2 = 0.F;
    const Float slope2 = norm2(line.tx, line.ty);
    SLUICE_SHORT_LOOP
    for (int v = 0; v < from.size; ++v) {
      LineFilter<Float> there = line;
      there.move_to(from.z[v]);
      const Float dx = there.x - from.x[v], dy = there.y - from.y[v], apart2 = norm2(dx, dy);
      // The vertex's error in z counts only along the track's own direction.
      const Float variance = there.var_position + 0.5F * (from.var_x[v] + from.var_y[v]);
      const Float along2 = square(fma(dx, line.tx, dy * line.ty));
      const Float chi2 =
          max(apart2 - along2 * from.var_z[v] / fma(slope2, Float(from.var_z[v]), variance), Float(0.F)) /
          variance;
      const Mask is_nearer = nearest < 0 || chi2 < least_chi2;
      nearest = choose(is_nearer, Int(v), nearest);
      least_chi2 = choose(is_nearer, chi2, least_chi2);
      miss2 = choose(is_nearer, max(apart2 - along2 / (1.F + slope2), Float(0.F)), miss2);
    }
    return {nearest, sqrt(miss2), least_chi2};
  }
};

SLUICE_ALGORITHM(
    KalmanFit, "fitted_tracks",
    "Fits VELO-UT tracks with their momentum by a Kalman filter, and finds their impact parameters.");

}  // namespace sluice
