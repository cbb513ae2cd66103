// Primary vertices from VELO tracks: seeds along the beam line, then a robust fit of each.
#include "device/common/beam_fit.h"
#include "device/vertex/collections.h"
#include "device/vertex/fit.h"
#include "device/vertex/seeds.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

struct PrimaryVertices {
  // Shared memory holds the histogram, and then the fits.
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 27 << 9, .registers = 128};

  // The longest tracks come first, and so many of them locate the beam to about 10 um.
  static constexpr int sighted_tracks = 64;

  struct Sightings : Scratch {
    int tracks;
    Table<beam::Sighting> rows = take(tracks);
  };
  struct Grouping : Scratch {
    int tracks, seeds;
    int* seed = take(tracks);
    Sort sort = take_list<Sort>(tracks, seeds);
    int* kept = take(seeds);
  };

  Input<VeloTracks> tracks;
  Constants<Beamline> beamline;
  Output<Vertices> vertices;
  beam::Record measured;
  vertex::SeedCuts seed_cuts;
  float max_chi2;
  int min_tracks;
  float max_radius;
  float min_separation;
  float beam_width;
  float beam_tolerance;

  using Fit = vertex::Fit;

  void declare(Declaration& d) {
    int max_vertices = 0;
    d.parameter(seed_cuts.min_z, "min_z", -541, {-2000, 2000}, "mm",
                "Where the search along the beam line starts.");
    d.parameter(seed_cuts.max_z, "max_z", 307, {-2000, 2000}, "mm",
                "Where the search along the beam line ends.");
    d.parameter(seed_cuts.max_beam_chi2, "max_beam_chi2", 10, {0, 1000}, "",
                "Tracks that miss the beam line by a larger chi2 make no seed.");
    d.parameter(seed_cuts.max_z_error, "max_z_error", 1.5, {0, 20}, "mm",
                "Tracks with a larger error in z make no seed.");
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
    d.parameter(
        beam_tolerance, "beam_tolerance", 0.06, {0, 1000}, "mm",
        "If an event's tracks put the beam farther than this from the geometry's, the event uses theirs.");
    d.parameter(max_vertices, "max_vertices", 256, {1, 10000}, "An event with more vertices is flagged.");
    d.require(seed_cuts.min_z < seed_cuts.max_z, "min_z must be below max_z");
    d.input(tracks, "tracks");
    d.constants(beamline);
    d.output(vertices, "vertices", {16, max_vertices});
    d.histogram(vertices, {30, -0.5, 29.5});
    d.histogram(vertices, "z", {100, -300, 300});
    measured.declare(d);
    d.scratch<Sightings>(sighted_tracks);
    const int bins = vertex::Density::bins(seed_cuts);
    const Size seeds{32, bins / 2};
    d.scratch<vertex::SeedMemory>(tracks.size, bins);
    d.scratch<int>(bins);
    d.scratch<Grouping>(tracks.size, seeds);
    d.scratch<vertex::FitMemory>(tracks.size, seeds);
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

  // The beam moves during a fill, and every track from it would then seem displaced.
  SLUICE_DEVICE vertex::Beam locate_beam(Block& block) const {
    const auto in = block.read(tracks);
    const Beamline given = block.read(beamline);
    const int n = min(in.size, sighted_tracks);
    beam::Position offset;
    block.with_shared<Sightings>(n)([&](const Sightings& sightings) {
      block.for_lanes_once(n, [&](Lanes at) {
        const auto track = at.load(in);
        const Float per_slope = 1.F / sqrt(norm2(track.tx, track.ty) + 1e-12F);
        const Float nx = -track.ty * per_slope, ny = track.tx * per_slope;
        at.store(sightings.rows,
                 {nx, ny, fma(track.x - given.x, nx, (track.y - given.y) * ny), track.var_position});
      });
      SLUICE_SHORT_LOOP
      for (float blur = 1; blur > 0.03F; blur *= 0.35F) offset.refine(block, sightings.rows, n, blur);
    });
    if (offset.tracks < to_float(min_tracks) - 1) return {given, false};
    const Beamline found{given.x + offset.x, given.y + offset.y};
    measured.add(block, found.x, found.y);
    const bool has_moved = offset.chi2 > 16 && norm2(offset.x, offset.y) > square(beam_tolerance);
    return {has_moved ? found : given, has_moved};
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const vertex::Beam beam = locate_beam(block);
    const int bins = vertex::Density::bins(seed_cuts);
    const auto seeds = block.global_scratch<vertex::SeedMemory>(in.size, bins);
    if (block.failed()) return;
    int n = 0;
    block.with_shared<ScratchArray<int>>(bins)([&](const ScratchArray<int>& density) {
      n = vertex::Density(density.items, bins, seed_cuts).find_seeds(block, in, beam, seeds);
    });
    if (block.failed() || n == 0) return;
    const auto groups = block.global_scratch<Grouping>(in.size, n);
    if (block.failed()) return;

    // Each track goes to the seed nearest in z.
    block.for_lanes(in.size, [&](Lanes at) {
      const Float z = beam.nearest(at.load(in)).z;
      const Int above = min(count_below(n, [&](int s) { return seeds.z[s]; }, z), Int(n - 1));
      const Int below = max(above - 1, Int(0));
      at.store(groups.seed,
               choose(z - at.gather(seeds.z, below) < at.gather(seeds.z, above) - z, below, above));
    });
    block.with_shared<vertex::FitMemory>(in.size, n)([&](const vertex::FitMemory& memory) {
      groups.sort.by_bin(
          block, [&](int t) { return groups.seed[t]; },
          [&](int t, int row) {
            const auto track = beam.nearest(in[t]);
            put(memory.lines, row, {track.x, track.y, track.z, track.tx, track.ty, 1.F / track.var_position});
          });
      vertex::Fitter(memory, beam.line, beam_width, max_chi2).run(block, groups.sort.offsets, seeds.z);
      write(block, beam.line, memory.fits, n, groups.kept);
    });
  }

  SLUICE_DEVICE void write(Block& block, Beamline beam, Fit* fits, int n, int* kept) const {
    block.for_each(n, [&](int s) {
      Fit& v = fits[s];
      if (v.tracks < min_tracks || !(norm2(v.x - beam.x, v.y - beam.y) < square(max_radius)))
        v.sum_weights = 0;
    });
    const auto passes = [&](int s) { return ones(is_kept(fits, n, s)); };
    const auto out = block.reserve(vertices, block.select(n, kept, [&](Lanes at) {
      return for_each_lane(at, passes, at.index()) != 0;
    }));
    if (block.failed()) return;
    block.for_each(out.size, [&](int i) {
      const Fit& v = fits[kept[i]];
      put(out, i, {v.x, v.y, v.z, v.var_x, v.var_y, v.var_z, v.sum_weights, v.tracks});
    });
  }
};

SLUICE_ALGORITHM(PrimaryVertices, "vertices", "Finds and fits the primary vertices along the beam line.");

}  // namespace sluice
