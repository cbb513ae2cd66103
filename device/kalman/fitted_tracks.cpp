// Makes particles of VELO-UT tracks, or of long tracks.
#include "device/ecal/collections.h"
#include "device/kalman/particle_fit.h"
#include "device/muon/collections.h"
#include "device/scifi/collections.h"
#include "device/ut/collections.h"

namespace sluice {

struct KalmanFit {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 64};

  Input<UtTracks> tracks;
  ParticleFit fit;
  float max_p;

  void declare(Declaration& d) {
    fit.declare_parameters(d);
    d.parameter(max_p, "max_p", 100000, {1000, 1e7}, "MeV",
                "The UT cannot tell a track this stiff from a straight one, so 1 / max_p is added to 1 / p "
                "in quadrature.");
    d.input(tracks, "tracks");
    fit.declare_ports(d, tracks);
  }

  SLUICE_DEVICE void run(Block& block) const {
    constexpr float resolution = 0.19F;
    const auto in = block.read(tracks);
    const auto out = block.reserve(fit.fitted, in.size);
    if (block.failed()) return;
    block.for_lanes_once(in.size, [&](Lanes at) {
      const auto track = at.load(in);
      const Float per_p2 = fma(track.qop, track.qop, Float(1.F / square(max_p)));
      at.store(out, fit(block, at, track, per_p2, norm2(track.qop * resolution, Float(1.F / max_p))));
    });
  }
};

SLUICE_ALGORITHM(
    KalmanFit, "fitted_tracks",
    "Fits VELO-UT tracks with their momentum by a Kalman filter, and finds their impact parameters.");

struct LongFit {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 80};

  Input<LongTracks> tracks;
  OptionalInput<MuonIds> muons;
  OptionalInput<ElectronIds> electrons;
  ParticleFit fit;

  void declare(Declaration& d) {
    fit.declare_parameters(d);
    d.input(tracks, "tracks");
    d.input(muons, "muons");
    d.input(electrons, "electrons");
    if (muons.is_connected) d.made_from(muons, tracks);
    if (electrons.is_connected) d.made_from(electrons, tracks);
    fit.declare_ports(d, tracks);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const auto out = block.reserve(fit.fitted, in.size);
    if (block.failed()) return;
    block.for_lanes_once(in.size, [&](Lanes at) {
      const auto track = at.load(in);
      auto particle = fit(block, at, track, max(square(track.qop), Float(1e-14F)), track.var_qop);
      if (muons.is_connected) {
        particle.is_muon = at.load(block.read(muons).is_muon);
        particle.muon_chi2 = at.load(block.read(muons).muon_chi2);
      }
      if (electrons.is_connected) particle.energy_over_p = at.load(block.read(electrons).energy_over_p);
      at.store(out, particle);
    });
  }
};

SLUICE_ALGORITHM(LongFit, "long_fit",
                 "Does what `fitted_tracks` does for long tracks, and adds what is known of their kind.");

}  // namespace sluice
