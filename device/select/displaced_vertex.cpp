// Two tracks from a beauty or charm decay.
#include "device/kalman/collections.h"
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(DisplacedVertexCandidates, "displaced_vertex_candidates", (int32_t, vertex),
                  (int32_t, first), (int32_t, second), (float, pt), (float, corrected_mass), (float, flight),
                  (float, flight_chi2));

struct DisplacedVertex {
  Input<TwoTrackVertices> vertices;
  RowSelection<DisplacedVertexCandidates> selection;
  float min_pt, min_track_pt, min_ip_chi2, max_chi2, min_flight_chi2, max_flight, min_mass,
      min_corrected_mass, max_corrected_mass;

  void declare(Declaration& d) {
    d.parameter(min_pt, "min_pt", 2000, {0, 1e7}, "MeV", "Of the pair.");
    d.parameter(min_track_pt, "min_track_pt", 500, {0, 1e7}, "MeV", "Of each track.");
    d.parameter(min_ip_chi2, "min_ip_chi2", 9, {0, 1e6}, "", "Of each track.");
    d.parameter(max_chi2, "max_chi2", 9, {0, 1e6}, "", "Of the vertex fit.");
    d.parameter(min_flight_chi2, "min_flight_chi2", 40, {0, 1e9}, "",
                "Of its distance from the primary vertex.");
    d.parameter(max_flight, "max_flight", 100, {0, 1e5}, "mm",
                "Beyond this, pairs are mostly from strange particles or from matter.");
    d.parameter(min_mass, "min_mass", 600, {0, 1e7}, "MeV", "Of two pions. The default is above the K0.");
    d.parameter(min_corrected_mass, "min_corrected_mass", 1000, {0, 1e7}, "MeV", "Of the pair.");
    d.parameter(max_corrected_mass, "max_corrected_mass", 10000, {0, 1e7}, "MeV",
                "A pair above it does not point back to the collision.");
    d.input(vertices, "vertices");
    selection.declare(d, vertices);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(vertices);
    const auto test = [&](Lanes at) {
      const Float corrected_mass = at.load(in.corrected_mass);
      return at.load(in.pt) >= min_pt && at.load(in.min_pt) >= min_track_pt &&
             at.load(in.min_ip_chi2) >= min_ip_chi2 && at.load(in.chi2) <= max_chi2 &&
             at.load(in.flight_chi2) >= min_flight_chi2 && at.load(in.flight) <= max_flight &&
             at.load(in.mass) >= min_mass && corrected_mass >= min_corrected_mass &&
             corrected_mass <= max_corrected_mass;
    };
    selection.run(block, in.size, test, [&](const auto& out, int i, int v) {
      out.vertex[i] = v;
      out.first[i] = in.first[v];
      out.second[i] = in.second[v];
      out.pt[i] = in.pt[v];
      out.corrected_mass[i] = in.corrected_mass[v];
      out.flight[i] = in.flight[v];
      out.flight_chi2[i] = in.flight_chi2[v];
    });
  }
};

SLUICE_ALGORITHM(DisplacedVertex, "displaced_vertex",
                 "Fires on two tracks that meet away from their collision.");

}  // namespace sluice
