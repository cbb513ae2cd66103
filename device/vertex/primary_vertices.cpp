// Primary vertices from VELO tracks: seeds along the beam line, then a robust fit of each.
#include "device/common/bin_sort.h"
#include "device/common/search.h"
#include "device/vertex/collections.h"
#include "device/vertex/fit.h"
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

  using Fit = vertex::Fit;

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
              BinSort::scratch(tracks.size, static_cast<int>(seeds.limit)) +
              vertex::Fitter::scratch(tracks.size, seeds) + seeds * 2 * sizeof(int) + 1024);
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
    const vertex::Fitter fitter(block, in.size, seeds.size, beam, beam_width, max_chi2);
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
    fitter.run(block, in, sorted.order, sorted.offsets, seeds.z);
    Fit* fits = fitter.fits;
    block.for_each(seeds.size, [&](int s) {
      Fit& v = fits[s];
      if (v.tracks < min_tracks || !(norm2(v.x - beam.x, v.y - beam.y) < square(max_radius)))
        v.sum_weights = 0;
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
