// Fits a track's VELO hits again, now that its momentum says how much it scatters.
#pragma once

#include "device/common/line_filter.h"
#include "device/kalman/collections.h"
#include "device/velo/collections.h"
#include "device/vertex/collections.h"
#include "stream/kernel.h"

namespace sluice {

// The part of an algorithm that all trackers' fits share.
struct ParticleFit {
  Input<VeloTracks> velo_tracks;
  Input<VeloTrackClusters> track_clusters;
  Input<VeloClusters> clusters;
  Input<Vertices> vertices;
  Output<FittedTracks> fitted;
  float hit_error, scattering, foil_scattering;

  void declare_parameters(Declaration& d) {
    d.parameter(hit_error, "hit_error", 0.0125, {1e-3, 1}, "mm", "A cluster's resolution in x and in y.");
    d.parameter(scattering, "scattering", 1.2, {0, 100}, "MeV",
                "The scattering angle at each hit, times the momentum.");
    d.parameter(foil_scattering, "foil_scattering", 2.1, {0, 100}, "MeV",
                "The scattering angle in the first hit and the foil before it, times the momentum.");
  }

  void declare_ports(Declaration& d, const Buffer& tracks) {
    d.input(velo_tracks, "velo_tracks");
    d.input(track_clusters, velo_tracks);
    d.input(clusters, "clusters");
    d.input(vertices, "vertices");
    d.made_from(tracks, velo_tracks);
    d.made_from(velo_tracks, clusters);
    d.output(fitted, "tracks", tracks.size);
    d.histogram(fitted, "pt", {100, 0, 5000});
    d.link(fitted, "vertex", "pv", vertices);
  }

  // `track` has a velo_track, a qop and a cost. `per_p2` is one over the square of its momentum.
  template <class Track>
  SLUICE_DEVICE FittedTracks::Row<Float> operator()(const Block& block, Lanes at, const Track& track,
                                                    Float per_p2, Float var_qop) const {
    const auto hits = block.read(clusters);
    const int* lists = block.read(track_clusters).cluster;
    const auto start = at.gather(block.read(velo_tracks), track.velo_track);
    const Int size = start.hits.size();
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
    return {.velo_track = track.velo_track,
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
            .ip_chi2 = closest.chi2,
            .var_qop = var_qop,
            .is_muon = 0,
            .muon_chi2 = 0.F,
            .energy_over_p = 0.F};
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

}  // namespace sluice
