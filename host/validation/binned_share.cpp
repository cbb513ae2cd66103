#include "host/validation/binned_share.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numbers>

namespace sluice {
namespace {

std::vector<double> even_edges(double from, double to, int bins) {
  std::vector<double> edges(bins + 1);
  for (int i = 0; i <= bins; ++i) edges[i] = std::lerp(from, to, static_cast<double>(i) / bins);
  return edges;
}

}  // namespace

BinnedShare::Axis::Axis(std::vector<double> bounds)
    : edges(std::move(bounds)), count(edges.size() - 1), total(edges.size() - 1) {}

void BinnedShare::Axis::add(double value, bool has_property) {
  if (!(value >= edges.front() && value < edges.back())) return;
  const auto bin = std::ranges::upper_bound(edges, value) - edges.begin() - 1;
  ++total[bin];
  if (has_property) ++count[bin];
}

nlohmann::ordered_json BinnedShare::Axis::summary() const {
  nlohmann::ordered_json share;
  for (size_t bin = 0; bin < total.size(); ++bin) share.push_back(as_json(ratio(count[bin], total[bin])));
  return {{"edges", edges}, {"count", count}, {"total", total}, {"share", share}};
}

BinnedShare::BinnedShare(double from_eta, double to_eta, bool with_p)
    : p_({0, 2000, 3000, 4000, 5000, 7000, 10000, 20000, 50000, 1e9}),
      pt_({0, 100, 150, 200, 300, 500, 700, 1000, 2000, 5000, 1e8}),
      eta_(even_edges(from_eta, to_eta, 16)),
      phi_(even_edges(0, 2 * std::numbers::pi, 12)),
      with_p_(with_p) {}

void BinnedShare::add(const Kinematics& at, bool has_property) {
  const double turn = phi_.edges.back();
  p_.add(at.pt * std::cosh(at.eta), has_property);
  pt_.add(at.pt, has_property);
  eta_.add(at.eta, has_property);
  phi_.add(std::fmod(std::fmod(at.phi, turn) + turn, turn), has_property);
}

nlohmann::ordered_json BinnedShare::summary() const {
  nlohmann::ordered_json json{{"pt", pt_.summary()}, {"eta", eta_.summary()}, {"phi", phi_.summary()}};
  if (with_p_) json["p"] = p_.summary();
  return json;
}

}  // namespace sluice
