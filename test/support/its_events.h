// ITS events for tests: made from helices, or read from the shared samples.
#pragma once

#include <cmath>
#include <numbers>

#include "device/its/readout.h"
#include "host/detectors/detector.h"
#include "test/support/events.h"
#include "test/support/reference.h"

namespace sluice::test {

using ItsHits = std::vector<its::Cluster>;

inline constexpr double turn = 2 * std::numbers::pi;
inline constexpr std::array radii{23.4, 31.4, 39.2, 196.2, 245.6, 343.9, 393.3};

inline Event its_event(const ItsHits& clusters, const std::vector<its::Vertex>& vertices = {{0, 0, 0}}) {
  Event event;
  append_bank(event, {its::vertex_bank, its::bank_version, 0, std::as_bytes(std::span(vertices))});
  std::span rest(clusters);
  for (uint16_t source = 0; !rest.empty(); ++source) {
    const size_t n = std::min<size_t>(rest.size(), its::clusters_per_bank);
    append_bank(event, {its::cluster_bank, its::bank_version, source, std::as_bytes(rest.first(n))});
    rest = rest.subspan(n);
  }
  return event;
}

// A helix from (0, 0, z) whose circle has the signed radius `rho`.
inline void add_helix(ItsHits& clusters, double phi, double slope, double rho, double z = 0) {
  for (int l = 0; l < its::layers; ++l) {
    const double half_turn = std::asin(radii[l] / (2 * rho));
    clusters.push_back({l, static_cast<float>(radii[l] * std::cos(phi + half_turn)),
                        static_cast<float>(radii[l] * std::sin(phi + half_turn)),
                        static_cast<float>(z + slope * 2 * rho * half_turn), 2.5e-5F, 2.5e-5F, 0,
                        static_cast<float>(phi + half_turn)});
  }
}

inline Events its_sample(const std::string& name) {
  const auto complain = [](const std::string& message) { ADD_FAILURE() << message; };
  const auto detector = make_detector("its", {}, "test");
  const auto source =
      detector->read({reference_data() / "its" / (name + ".events.txt.gz")}, {complain, complain});
  return drain(std::move(*source));
}

}  // namespace sluice::test
