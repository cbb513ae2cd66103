// Primary vertices from VELO tracks: seeds along the beam line, then a robust fit of each.
#include "device/common/bin_sort.h"
#include "device/common/search.h"
#include "device/vertex/collections.h"
#include "device/vertex/seeds.h"
#include "stream/kernel.h"

namespace sluice {

struct PrimaryVertices {
  Input<VeloTracks> tracks;
  Constants<Beamline> beamline;
  Output<Vertices> vertices;
  vertex::SeedCuts seed_cuts;
  float max_chi2;
  int min_tracks;
  float max_radius;
  float min_separation;
  float beam_width;

  struct Track {
    float x, y, z, tx, ty, weight;
  };
  struct Fit {
    float x, y, z, var_x, var_y, var_z, sum_weights;
    int tracks;
  };

  void declare(Declaration& d) {
    int max_vertices = 0;
    d.parameter(seed_cuts.min_z, "min_z", -541, {-2000, 2000}, "mm",
                "Where the search along the beam line starts.");
    d.parameter(seed_cuts.max_z, "max_z", 307, {-2000, 2000}, "mm", "Where it ends.");
    d.parameter(seed_cuts.max_beam_chi2, "max_beam_chi2", 10, {0, 1000}, "",
                "Tracks farther from the beam line make no seed.");
    d.parameter(seed_cuts.max_z_error, "max_z_error", 1.5, {0, 20}, "mm",
                "Nor do tracks whose z is less certain.");
    d.parameter(seed_cuts.min_tracks, "min_seed_tracks", 1.75, {0, 1000}, "",
                "The least area of a peak, in tracks.");
    d.parameter(seed_cuts.min_dip, "min_dip", 0.7, {0, 1000}, "",
                "How far the density must fall between two peaks, in tracks per 0.25 mm.");
    d.parameter(max_chi2, "max_chi2", 16, {1, 1000}, "",
                "A track's weight in the fit falls to zero at this chi2.");
    d.parameter(min_tracks, "min_tracks", 4, {2, 1000}, "The fewest tracks of a vertex.");
    d.parameter(max_radius, "max_radius", 0.3, {0, 100}, "mm",
                "The largest distance of a vertex from the beam line.");
    d.parameter(min_separation, "min_separation", 6, {0, 1000}, "",
                "Of two vertices fewer z errors apart, the weaker is dropped.");
    d.parameter(beam_width, "beam_width", 0.1, {1e-3, 100}, "mm",
                "The fit ties a vertex to the beam line with this error.");
    d.parameter(max_vertices, "max_vertices", 256, {1, 10000}, "An event with more vertices is flagged.");
    d.require(seed_cuts.min_z < seed_cuts.max_z, "min_z must be below max_z");
    d.input(tracks, "tracks");
    d.constants(beamline);
    d.output(vertices, "vertices", {16, max_vertices});
    const Size seeds{32, vertex::Seeds::bins(seed_cuts) / 2};
    d.scratch(vertex::Seeds::scratch(tracks.size, seed_cuts) +
              BinSort::scratch(tracks.size, static_cast<int>(seeds.limit)) + tracks.size * sizeof(Track) +
              seeds * (sizeof(Fit) + 2 * sizeof(int)) + 1024);
  }

  // Least squares with Tukey's weights, which are renewed until the position settles. One thread adds up in
  // a fixed order, so the result is the same everywhere.
  SLUICE_DEVICE Fit fit(const Track* first, const Track* end, Beamline beam, float seed_z) const {
    constexpr int max_rounds = 8;
    constexpr float settled = 0.05F;  // z errors
    const float beam_weight = 1.F / square(beam_width);
    const float per_chi2 = 1.F / max_chi2;
    Fit v{beam.x, beam.y, seed_z, 0, 0, 0, 0, 0};
    for (int round = 0; round < max_rounds; ++round) {
      // The normal matrix is [[w, 0, -wx], [0, w, -wy], [-wx, -wy, wtt]].
      float w = beam_weight, wx = 0, wy = 0, wtt = 0;
      float pull_x = beam_weight * (beam.x - v.x), pull_y = beam_weight * (beam.y - v.y), pull_z = 0;
      v.sum_weights = 0;
      v.tracks = 0;
      for (const Track* track = first; track != end; ++track) {
        const float dx = fma(track->tx, v.z - track->z, track->x - v.x);
        const float dy = fma(track->ty, v.z - track->z, track->y - v.y);
        const float tukey = square(max(1.F - norm2(dx, dy) * track->weight * per_chi2, 0.F));
        const float weight = tukey * track->weight;
        w += weight;
        wx += weight * track->tx;
        wy += weight * track->ty;
        wtt += weight * norm2(track->tx, track->ty);
        pull_x += weight * dx;
        pull_y += weight * dy;
        pull_z -= weight * fma(track->tx, dx, track->ty * dy);
        v.sum_weights += tukey;
        v.tracks += tukey > 0.F ? 1 : 0;
      }
      const float mean_tx = wx / w;
      const float mean_ty = wy / w;
      const float z_weight = wtt - wx * mean_tx - wy * mean_ty;
      if (v.tracks < 2 || !(z_weight > 0.F)) return {0, 0, seed_z, 0, 0, 0, 0, 0};
      v.var_z = 1.F / z_weight;
      v.var_x = fma(square(mean_tx), v.var_z, 1.F / w);
      v.var_y = fma(square(mean_ty), v.var_z, 1.F / w);
      const float dz = (pull_z + mean_tx * pull_x + mean_ty * pull_y) * v.var_z;
      v.x += fma(mean_tx, dz, pull_x / w);
      v.y += fma(mean_ty, dz, pull_y / w);
      v.z += dz;
      if (square(dz) < square(settled) * v.var_z && round > 0) break;
    }
    if (v.tracks < min_tracks || !(norm2(v.x - beam.x, v.y - beam.y) < square(max_radius))) v.sum_weights = 0;
    return v;
  }

  [[nodiscard]] SLUICE_DEVICE bool is_kept(const Fit* fits, int n, int s) const {
    const auto hides = [&](int other) {
      const bool is_close =
          square(fits[other].z - fits[s].z) < square(min_separation) * (fits[other].var_z + fits[s].var_z);
      return is_close && (other < s ? fits[other].sum_weights >= fits[s].sum_weights
                                    : fits[other].sum_weights > fits[s].sum_weights);
    };
    return fits[s].sum_weights > 0.F && !(s > 0 && hides(s - 1)) && !(s + 1 < n && hides(s + 1));
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const Beamline beam = block.read(beamline);
    const vertex::Seeds seeds(block, in, beam, seed_cuts);
    if (block.failed() || seeds.size == 0) return;
    Track* grouped = block.scratch<Track>(in.size);
    Fit* fits = block.scratch<Fit>(seeds.size);
    int* passed = block.scratch<int>(seeds.size);
    int* kept = block.scratch<int>(seeds.size);
    const BinSort sorted(block, in.size, seeds.size);
    if (block.failed()) return;

    // Each track goes to the seed nearest in z.
    block.for_lanes(in.size, [&](Lanes at) {
      const Float z = at.load(in.z);
      const Int above = min(count_below(at, seeds.z, seeds.size, z), Int(seeds.size - 1));
      const Int below = max(above - 1, Int(0));
      at.store(sorted.bin,
               choose(z - at.gather(seeds.z, below) < at.gather(seeds.z, above) - z, below, above));
    });
    sorted.group(block);
    block.for_each(in.size, [&](int i) {
      const int t = sorted.order[i];
      grouped[i] = {in.x[t], in.y[t], in.z[t], in.tx[t], in.ty[t], 1.F / in.var_position[t]};
    });
    block.for_each(seeds.size, [&](int s) {
      fits[s] = fit(grouped + sorted.offsets[s], grouped + sorted.offsets[s + 1], beam, seeds.z[s]);
    });
    block.for_each(seeds.size, [&](int s) { passed[s] = is_kept(fits, seeds.size, s) ? 1 : 0; });
    const auto out = block.reserve(
        vertices, block.select(seeds.size, kept, [&](Lanes at) { return at.load(passed) != 0; }));
    if (block.failed()) return;
    block.for_each(out.size, [&](int i) {
      const Fit& v = fits[kept[i]];
      out.x[i] = v.x;
      out.y[i] = v.y;
      out.z[i] = v.z;
      out.var_x[i] = v.var_x;
      out.var_y[i] = v.var_y;
      out.var_z[i] = v.var_z;
      out.sum_weights[i] = v.sum_weights;
      out.tracks[i] = v.tracks;
    });
  }
};

SLUICE_ALGORITHM(PrimaryVertices, "vertices", "Finds and fits the primary vertices along the beam line.");

}  // namespace sluice
