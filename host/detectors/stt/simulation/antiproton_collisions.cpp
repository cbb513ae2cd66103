#include "host/detectors/stt/simulation/antiproton_collisions.h"

namespace sluice {
namespace {

// Makes the products in the centre of mass.
class AntiprotonCollision {
 public:
  explicit AntiprotonCollision(Random& random) : random_(random) {}

  std::vector<Particle> draw(int collision) {
    constexpr double coulomb_share = 0.17, elastic_share = 0.25;
    constexpr double coulomb_transfer = 2e3, elastic_transfer = 70e3;  // the mean of -t, in MeV^2
    const double kind = random_.uniform();
    if (kind < coulomb_share + elastic_share) {
      scatter_elastically(kind < coulomb_share ? coulomb_transfer : elastic_transfer);
    } else {
      choose_mesons();
      share_energy();
    }
    for (Particle& product : products_) {
      Vector3& p = product.momentum;
      p.z = ((beam_energy_ + proton_mass) * p.z + beam_momentum * energy_of(product, 1)) / root_s_;
      product.collision = collision;
    }
    return products_;
  }

 private:
  static constexpr double beam_momentum = 1500, proton_mass = species(pdg::proton).mass;

  static double energy_of(const Particle& particle, double scale) {
    return std::hypot(scale * norm(particle.momentum), species(particle.pdg).mass);
  }

  void add(int code, const Vector3& momentum = {}) { products_.push_back({code, {}, momentum}); }

  void scatter_elastically(double mean_transfer) {
    const double p = beam_momentum * proton_mass / root_s_;
    const double cosine = std::max(-1., 1 - random_.exponential(mean_transfer) / (2 * p * p));
    const double pt = p * std::sqrt(1 - cosine * cosine), phi = random_.azimuth();
    const Vector3 momentum{pt * std::cos(phi), pt * std::sin(phi), p * cosine};
    add(-pdg::proton, momentum);
    add(pdg::proton, -1 * momentum);
  }

  void choose_mesons() {
    constexpr double kaon_share = 0.08, pair_chance = 0.45;
    auto count = static_cast<size_t>(std::clamp(std::round(random_.normal(5.3, 1.1)), 3., 8.));
    if (random_.chance(kaon_share)) {
      const bool charged = random_.chance(0.5);
      add(charged ? pdg::kaon : pdg::k_short);
      add(charged ? -pdg::kaon : pdg::k_long);
      --count;
    }
    while (products_.size() < count) {
      if (products_.size() + 2 <= count && random_.chance(pair_chance)) {
        add(pdg::pion);
        add(-pdg::pion);
      } else {
        add(pdg::pi_zero);
      }
    }
  }

  // Close to phase space: Gaussian momenta, balanced, and scaled to the energy that there is.
  void share_energy() {
    Vector3 sum;
    for (Particle& product : products_) {
      product.momentum = {random_.normal(0, 1), random_.normal(0, 1), random_.normal(0, 1)};
      sum = sum + product.momentum;
    }
    double magnitudes = 0;
    for (Particle& product : products_) {
      product.momentum = product.momentum - 1 / static_cast<double>(products_.size()) * sum;
      magnitudes += norm(product.momentum);
    }
    double low = 0, high = root_s_ / magnitudes;
    for (int halving = 0; halving < 24; ++halving) {
      const double scale = (low + high) / 2;
      double energy = 0;
      for (const Particle& product : products_) energy += energy_of(product, scale);
      (energy < root_s_ ? low : high) = scale;
    }
    for (Particle& product : products_) product.momentum = low * product.momentum;
  }

  double beam_energy_ = std::hypot(beam_momentum, proton_mass);
  double root_s_ = std::sqrt(2 * proton_mass * (proton_mass + beam_energy_));
  Random& random_;
  std::vector<Particle> products_;
};

}  // namespace

std::vector<Particle> draw_antiproton_collision(int collision, Random& random) {
  return AntiprotonCollision(random).draw(collision);
}

}  // namespace sluice
