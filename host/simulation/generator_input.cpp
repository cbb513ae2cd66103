#include "host/simulation/generator_input.h"

#include <fmt/format.h>

#include <set>

#include "host/simulation/signal_decays.h"

namespace sluice {
namespace {

struct HeavyDecay {
  int mother;  // among the event's particles
  std::string name;
  bool is_forward;
};

bool is_heavy_mother(int code) {
  return kind_of_signal(code) != SignalKind::other && species(code).code != 0 &&
         (species(code).c_tau > 0 || antiparticle_of(code) == code);
}

// The weak decays of beauty and charm, and those of quarkonia, named without their radiated photons.
std::vector<HeavyDecay> heavy_decays(const std::vector<Particle>& particles) {
  std::map<int, std::vector<int>> families;
  for (int i = 0; i < std::ssize(particles); ++i) {
    if (particles[i].mother == Particle::none) continue;
    if (is_heavy_mother(particles[particles[i].mother].pdg)) families[particles[i].mother].push_back(i);
  }
  std::vector<HeavyDecay> decays;
  for (const auto& [mother, daughters] : families) {
    const int code = particles[mother].pdg;
    std::multiset<std::string> names;
    bool is_forward = true;
    for (const int daughter : daughters) {
      const int own = particles[daughter].pdg, named = code < 0 ? antiparticle_of(own) : own;
      if (own == pdg::photon && daughters.size() > 2) continue;
      names.insert(species(own).code != 0 ? particle_name(named) : fmt::to_string(std::abs(own)));
      is_forward = is_forward && is_in_forward_cone(particles[daughter].momentum);
    }
    // One daughter is a meson that has oscillated.
    if (names.size() > 1)
      decays.push_back(
          {mother, fmt::format("{} -> {}", species(code).name, fmt::join(names, " ")), is_forward});
  }
  return decays;
}

// What a generator left undecayed, and would not reach the detector, decays here.
void place_collision(const std::vector<Particle>& generated, double turn, int collision,
                     const Vector3& vertex, Random& random, std::vector<Particle>& particles) {
  const auto before = static_cast<int>(particles.size());
  const double cosine = std::cos(turn), sine = std::sin(turn);
  const auto turned = [&](const Vector3& v) {
    return Vector3{cosine * v.x - sine * v.y, sine * v.x + cosine * v.y, v.z};
  };
  for (Particle particle : generated) {
    particle.position = vertex + turned(particle.position);
    particle.momentum = turned(particle.momentum);
    if (particle.mother != Particle::none) particle.mother += before;
    if (particle.collision != Particle::none || particle.mother == Particle::none)
      particle.collision = collision;
    particles.push_back(particle);
  }
  for (int i = before; i < before + std::ssize(generated); ++i) {
    const Species& own = species(particles[i].pdg);
    if (particles[i].is_final() && !leaves_a_trail(own.code))
      DecayTree::usual(particles[i].pdg).grow(i, own.mass, random, particles);
  }
}

}  // namespace

std::vector<DetectorType::Option> GeneratorInput::with_options(std::vector<DetectorType::Option> others) {
  others.push_back({"--hepmc", "a generator's collisions in HepMC3, one for each event", {}, "FILE"});
  others.push_back({"--hepmc-pile-up", "the same for the other collisions", {}, "FILE"});
  return others;
}

GeneratorInput::GeneratorInput(const SimulationOptions& options)
    : pile_up_name_(options.text("--hepmc-pile-up")) {
  const auto open = [&](const char* option) -> std::shared_ptr<HepmcFile> {
    if (!options.given.contains(option)) return nullptr;
    return std::make_shared<HepmcFile>(options.text(option) == "-" ? "/dev/stdin" : options.text(option));
  };
  hard_file_ = open("--hepmc");
  pile_up_file_ = open("--hepmc-pile-up");
  if (!options.given.contains("--hepmc-signal")) return;
  const UserText named{options.text("--hepmc-signal"), "--hepmc-signal"};
  const int code = particle_of({named.text}, named);
  if (!hard_file_ || !is_heavy_mother(code))
    throw ConfigurationError(
        "--hepmc-signal: it needs --hepmc, and names a quarkonium or a hadron of beauty or charm that decays "
        "weakly");
  signal_mother_ = std::abs(code);
  signal_ = "";
}

void GeneratorInput::find_signal() {
  constexpr size_t telling_events = 16;
  while (hard_.size() < telling_events) {
    std::optional<std::vector<Particle>> next = hard_file_->next();
    if (!next) break;
    hard_.push_back(std::move(*next));
  }
  signal_ = "";
  if (hard_.size() < 2) return;
  double heaviest = 0;
  for (const HeavyDecay& decay : heavy_decays(hard_[0])) {
    const double mass = species(hard_[0][decay.mother].pdg).mass;
    const auto has_it = [&](const std::vector<Particle>& event) {
      return std::ranges::count(heavy_decays(event), decay.name, &HeavyDecay::name) > 0;
    };
    if (mass > heaviest && std::ranges::all_of(hard_, has_it)) heaviest = mass, signal_ = decay.name;
  }
}

bool GeneratorInput::reaches(uint64_t event) {
  if (!hard_file_) return true;
  if (event < first_) throw std::logic_error("a generator's events come in order");
  if (!signal_) find_signal();
  for (;; hard_.pop_front(), ++first_) {
    if (hard_.empty()) {
      std::optional<std::vector<Particle>> next = hard_file_->next();
      if (!next) return false;
      hard_.push_back(std::move(*next));
    }
    if (first_ == event) return true;
  }
}

std::string GeneratorInput::add_hard(uint64_t event, bool marks_signal, int collision, const Vector3& vertex,
                                     Random& random, std::vector<Particle>& particles) {
  if (!reaches(event)) throw std::out_of_range("the generator has no such event");
  std::vector<Particle> generated = hard_.front();
  std::optional<HeavyDecay> signal;
  for (const HeavyDecay& decay : heavy_decays(generated)) {
    const bool is_wanted = decay.name == signal_ || std::abs(generated[decay.mother].pdg) == signal_mother_;
    if (marks_signal && is_wanted && (!signal || (decay.is_forward && !signal->is_forward))) signal = decay;
  }
  for (int i = 0; signal && i < std::ssize(generated); ++i) {
    const int mother = generated[i].mother;
    generated[i].is_signal = i == signal->mother || (mother != Particle::none && generated[mother].is_signal);
  }
  place_collision(generated, 0, collision, vertex, random, particles);
  return signal ? signal->name : "";
}

void GeneratorInput::add_pile_up(uint64_t event, double usual, int collision, const Vector3& vertex,
                                 Random& random, std::vector<Particle>& particles) {
  const uint64_t turn = event * static_cast<uint64_t>(std::ceil(usual)) + collision;
  while (pile_up_.size() <= turn && pile_up_.size() < most_pile_up) {
    std::optional<std::vector<Particle>> next = pile_up_file_->next();
    if (!next) break;
    pile_up_.push_back(std::move(*next));
  }
  if (pile_up_.empty()) throw ConfigurationError(pile_up_name_ + ": it has no event to take pile-up from");
  // Turned about the beam, so that a collision that is used again leaves other hits.
  place_collision(pile_up_[turn % pile_up_.size()], random.azimuth(), collision, vertex, random, particles);
}

std::optional<Collision> GeneratorInput::collision(uint64_t event, int count, int collision,
                                                   const Vector3& vertex, Random& random) {
  Collision made{vertex};
  if (collision == 0 && has_hard_collisions()) {
    add_hard(event, false, collision, vertex, random, made.particles);
  } else if (has_pile_up()) {
    add_pile_up(event, count, collision, vertex, random, made.particles);
  } else {
    return std::nullopt;
  }
  std::erase_if(made.particles, [](const Particle& particle) { return !particle.is_final(); });
  for (Particle& particle : made.particles) particle.mother = Particle::none;
  return made;
}

bool is_unseen_in_silicon(const Particle& particle) {
  constexpr double min_c_tau = 1000, max_slope = 13.5;  // eta = 3.3, beyond which it misses every barrel
  return charge_of(particle.pdg) == 0 || species(particle.pdg).c_tau < min_c_tau ||
         particle.momentum.z * particle.momentum.z > max_slope * max_slope * perp2(particle.momentum);
}

}  // namespace sluice
