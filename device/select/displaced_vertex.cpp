// Two tracks from a beauty decay.
#include "device/common/math.h"
#include "device/kalman/collections.h"
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(DisplacedVertexCandidates, "displaced_vertex_candidates",
                  (int32_t, vertex, "", "A row of `two_track_vertices`."),
                  (int32_t, first, "", "The rows of its tracks."), (int32_t, second),
                  (float, score, "", "What `min_score` cuts on."),
                  (float, pt, "MeV", "As in `two_track_vertices`."), (float, corrected_mass, "MeV"),
                  (float, flight, "mm"));

struct DisplacedVertex {
  static constexpr LaunchShape shape = line_shape;

  Input<TwoTrackVertices> vertices;
  RowSelection<DisplacedVertexCandidates> selection;
  float min_score, mass;

  void declare(Declaration& d) {
    d.parameter(min_score, "min_score", 0, {-100, 100}, "",
                "About the logarithm of the odds of signal. Lower it to keep more.");
    d.parameter(mass, "mass", 5000, {100, 1e6}, "MeV", "The corrected mass that scores best.");
    d.input(vertices, "vertices");
    selection.declare(d, vertices);
    d.link(selection.candidates, "vertex", "vertex", vertices);
  }

  // The weights are a logistic fit of simulated beauty against minimum bias.
  template <class F>
  SLUICE_DEVICE F score(const TwoTrackVertices::Row<F>& pair) const {
    const F hardness = 2.9F * rough_log(pair.min_pt * 1e-3F) + 0.9F * rough_log(pair.pt * 1e-3F);
    const F displacement = 1.8F * rough_log(min(pair.min_ip_chi2, F(100.F))) +
                           0.5F * rough_log(min(pair.flight_chi2, F(1000.F)));
    const F doubt = 0.2F * pair.chi2 + 0.4F * pair.max_cost + 0.6F * pair.max_track_chi2;
    // Far out, pairs are mostly from strange particles or from matter.
    return hardness + displacement - doubt - 0.035F * pair.flight -
           5.5F * square(rough_log(pair.corrected_mass / mass)) - 7.2F;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(vertices);
    const auto test = [&](Lanes at) { return score(at.load(in)) >= min_score; };
    selection.run(block, in.size, test, [&](const auto& out, int i, int v) {
      const auto pair = in[v];
      put(out, i,
          {.vertex = v,
           .first = pair.first,
           .second = pair.second,
           .score = score(pair),
           .pt = pair.pt,
           .corrected_mass = pair.corrected_mass,
           .flight = pair.flight});
    });
  }
};

SLUICE_ALGORITHM(DisplacedVertex, "displaced_vertex",
                 "Fires on two tracks that meet away from their collision, as in a beauty decay.");

}  // namespace sluice
