// Two muons from one vertex: a heavy pair from anywhere, or a lighter one that misses the collisions.
#include "device/kalman/pair.h"
#include "device/select/line.h"

namespace sluice {

SLUICE_COLLECTION(DimuonCandidates, "dimuon_candidates",
                  (int32_t, first, "", "The rows of the muons in `fitted_tracks`."), (int32_t, second),
                  (float, mass, "MeV", "The mass of the pair."),
                  (float, pt, "MeV", "Its transverse momentum."),
                  (float, chi2, "", "The chi2 of its vertex."));

struct Dimuon {
  static constexpr LaunchShape shape = line_shape;
  static constexpr float muon_mass = 105.658F;

  Input<FittedTracks> tracks;
  Output<DimuonCandidates> candidates;
  float min_pt, min_mass, min_ip_chi2, max_chi2;
  int max_muons;

  void declare(Declaration& d) {
    d.parameter(min_pt, "min_pt", 500, {0, 1e7}, "MeV", "The least transverse momentum of each muon.");
    d.parameter(min_mass, "min_mass", 2700, {0, 1e7}, "MeV", "A heavier pair passes wherever it comes from.");
    d.parameter(min_ip_chi2, "min_ip_chi2", 9, {0, 1e6}, "",
                "In a lighter pair, each muon must miss every primary vertex by this chi2.");
    d.parameter(max_chi2, "max_chi2", 16, {0, 1e6}, "", "The largest chi2 of the vertex.");
    d.parameter(max_muons, "max_muons", 200, {2, 2000}, "An event with more muons is flagged.");
    d.input(tracks, "tracks");
    const Size pairs{16, int64_t{max_muons} * max_muons};
    d.candidates(candidates, {1, pairs.limit / 4 + 1});
    for (const char* muon : {"first", "second"}) d.link(candidates, muon, muon, tracks);
    d.scratch<int>(tracks.size);
    d.scratch<int>(pairs);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    int* muons = block.global_scratch<int>(in.size);
    if (block.failed()) return;
    const int n = block.select(
        in.size, muons, [&](Lanes at) { return at.load(in.is_muon) != 0 && at.load(in.pt) >= min_pt; });
    if (n < 2) return;
    if (n > max_muons) return block.flag(Cause::too_many_combinations);
    int* pairs = block.global_scratch<int>(n * n);
    if (block.failed()) return;
    const auto passes = [&](int pair) {
      const int a = muons[pair / n], b = muons[pair % n];
      return ones(a < b && in.charge[a] != in.charge[b] && fit_pair(in, a, b).chi2 <= max_chi2 &&
                  (pair_mass2(in, a, b, muon_mass) >= square(min_mass) ||
                   min(in.ip_chi2[a], in.ip_chi2[b]) >= min_ip_chi2));
    };
    const auto out = block.reserve(candidates, block.select(n * n, pairs, [&](Lanes at) {
      return for_each_lane(at, passes, at.index()) != 0;
    }));
    if (block.failed()) return;
    block.for_each(out.size, [&](int i) {
      const int a = muons[pairs[i] / n], b = muons[pairs[i] % n];
      const PairMomentum p = momentum_of(in, a, b);
      put(out, i,
          {a, b, sqrt(pair_mass2(in, a, b, muon_mass)), sqrt(norm2(p.x, p.y)), fit_pair(in, a, b).chi2});
    });
  }
};

SLUICE_ALGORITHM(Dimuon, "dimuon",
                 "Fires on two muons of opposite charge that are heavy together, or displaced.");

}  // namespace sluice
