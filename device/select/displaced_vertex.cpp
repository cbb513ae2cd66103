// Two tracks from a beauty decay.
#include "device/common/math.h"
#include "device/kalman/collections.h"
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(DisplacedVertexCandidates, "displaced_vertex_candidates", (int32_t, vertex),
                  (int32_t, first), (int32_t, second), (float, score), (float, pt), (float, corrected_mass),
                  (float, flight));

struct DisplacedVertex {
  Input<TwoTrackVertices> vertices;
  RowSelection<DisplacedVertexCandidates> selection;
  float min_score, mass;

  void declare(Declaration& d) {
    d.parameter(min_score, "min_score", 0, {-100, 100}, "",
                "About the logarithm of the odds of signal. Lower it to keep more.");
    d.parameter(mass, "mass", 5000, {100, 1e6}, "MeV", "The corrected mass that scores best.");
    d.input(vertices, "vertices");
    selection.declare(d, vertices);
  }

  // The weights are a logistic fit of simulated beauty against minimum bias. get(column) gives a vertex's
  // value.
  template <class F, class Get>
  SLUICE_DEVICE F score(const TwoTrackVertices::View& in, Get get) const {
    const F hardness = 2.9F * rough_log(get(in.min_pt) * 1e-3F) + 0.9F * rough_log(get(in.pt) * 1e-3F);
    const F displacement = 1.8F * rough_log(min(get(in.min_ip_chi2), F(100.F))) +
                           0.5F * rough_log(min(get(in.flight_chi2), F(1000.F)));
    const F doubt = 0.2F * get(in.chi2) + 0.4F * get(in.max_cost) + 0.6F * get(in.max_track_chi2);
    // Far out, pairs are mostly from strange particles or from matter.
    return hardness + displacement - doubt - 0.035F * get(in.flight) -
           5.5F * square(rough_log(get(in.corrected_mass) / mass)) - 7.2F;
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(vertices);
    const auto test = [&](Lanes at) {
      return score<Float>(in, [&](const float* column) { return at.load(column); }) >= min_score;
    };
    selection.run(block, in.size, test, [&](const auto& out, int i, int v) {
      out.vertex[i] = v;
      out.first[i] = in.first[v];
      out.second[i] = in.second[v];
      out.score[i] = score<float>(in, [&](const float* column) { return column[v]; });
      out.pt[i] = in.pt[v];
      out.corrected_mass[i] = in.corrected_mass[v];
      out.flight[i] = in.flight[v];
    });
  }
};

SLUICE_ALGORITHM(DisplacedVertex, "displaced_vertex",
                 "Fires on two tracks that meet away from their collision, as in a beauty decay.");

}  // namespace sluice
