// Decays from a descriptor, and collisions from a generator.
#include <fmt/format.h>

#include <fstream>

#include "host/detectors/lhcb/truth.h"
#include "host/io/scratch_folder.h"
#include "host/simulation/generator_input.h"
#include "host/simulation/signal_decays.h"
#include "host/validation/figures.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::decays_test {
namespace {

std::vector<Particle> decayed(const DecayTree& tree, const Vector3& momentum, Random& random) {
  std::vector<Particle> particles{{tree.code, {}, momentum}};
  tree.grow(0, species(tree.code).mass, random, particles);
  return particles;
}

// Of the final particles that descend from this one, and their charge.
std::pair<double, int> mass_below(const std::vector<Particle>& particles, int ancestor) {
  Vector3 momentum;
  double energy = 0;
  int charge = 0;
  for (int i = 0; i < std::ssize(particles); ++i) {
    int up = i;
    while (up > ancestor) up = particles[up].mother;
    if (up != ancestor || !(particles[i].is_final() || is_neutrino(particles[i].pdg))) continue;
    momentum = momentum + particles[i].momentum;
    energy += std::hypot(norm(particles[i].momentum), species(particles[i].pdg).mass);
    charge += charge_of(particles[i].pdg);
  }
  return {std::sqrt(energy * energy - dot(momentum, momentum)), charge};
}

TEST(Decays, EveryParticleAndAntiparticleConservesEnergyAndCharge) {
  Random random(1, 0);
  for (const Species& one : particle_table) {
    for (const int code : {one.code, antiparticle_of(one.code)}) {
      EXPECT_EQ(find_particle(particle_name(code)), code);
      const DecayTree tree = DecayTree::usual(code);
      if (tree.daughters.empty()) continue;
      EXPECT_EQ(DecayTree::of({tree.text(), ""}).text(), tree.text());
      const auto [mass, charge] = mass_below(decayed(tree, {300, -400, 9000}, random), 0);
      EXPECT_NEAR(mass, one.mass, 1e-3) << tree.text();
      EXPECT_EQ(charge, charge_of(code)) << tree.text();
    }
  }
}

TEST(Decays, HaveTheirLifetimesAndWidths) {
  const DecayTree tree = DecayTree::of({"[B_s0->(phi -> K+ K-)(K*0 -> K+ pi-)]cc", ""});
  Random random(2, 0);
  Moments c_t, within_width;
  for (int i = 0; i < 4000; ++i) {
    const std::vector<Particle> particles = decayed(tree, {0, 0, 50000}, random);
    c_t.add(particles[1].position.z * 5366.92 / 50000);
    within_width.add(std::abs(mass_below(particles, 1).first - 1019.46) < 4.249 / 2 ? 1 : 0);
  }
  EXPECT_NEAR(c_t.mean().value_or(0), 0.4557, 0.025);
  EXPECT_NEAR(within_width.mean().value_or(0), 0.515, 0.025);  // a half, but for the tails that are cut
}

// For n massless bodies, each one's share x of half the mass goes as x (1 - x)^(n - 3).
TEST(Decays, FillPhaseSpaceEvenly) {
  Random random(3, 0);
  for (const int n : {3, 4}) {
    const DecayTree tree =
        DecayTree::of({n == 3 ? "B0 -> gamma gamma gamma" : "B0 -> gamma gamma gamma gamma", ""});
    std::vector<Moments> shares(n);
    for (int i = 0; i < 3000; ++i) {
      const std::vector<Particle> particles = decayed(tree, {0, 0, 1e-6}, random);
      for (int d = 0; d < n; ++d) shares[d].add(2 * norm(particles[1 + d].momentum) / 5279.66);
    }
    for (const Moments& share : shares) {
      EXPECT_NEAR(share.mean().value_or(0), 2. / n, 0.015);
      EXPECT_NEAR(share.width().value_or(0), std::sqrt(2. * (n - 2) / (n * n * (n + 1))), 0.01);
    }
  }
}

TEST(Decays, WrongOnesAreRefusedWithTheirPlace) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"Bs0 -> mu+ mu-", "character 1, at 'Bs0 -> mu+ mu-': unknown particle 'Bs0'; did you mean 'B_s0'"},
      {"B0 -> (j/psi -> mu+ mu-) K_S0", "character 8"},
      {"B+ -> K+ pi+", "B+ has charge 1, but its daughters have 2"},
      {"K_S0 -> K+ K-", "its daughters need 987.4"},
      {"B0 -> (psi(2S) -> mu+ mu- K_S0", "expected ')'"},
      {"B0 -> D- -> K+ pi- pi-", "stands in round brackets"},
      {"p+ -> pi+ pi0", "does not decay"},
      {"B0 ->", "expected a particle"},
      {"B0", "expected '->'"}};
  for (const auto& one : cases)
    EXPECT_CONTAINS(refusal([&] { DecayTree::of({one.first, "--decay"}); }), one.second);
}

// A B0 that oscillates, and decays to two muons 1 cm on. The vertices' numbers are not in order, as Pythia's
// are not.
constexpr std::string_view one_event = R"(E 7 3 7
U GEV CM
W 1
A 0 cycles 1
P 1 0 2212 0 0 6800 6800 0.938 4
P 2 1 511 3 0 60 60.3 5.28 2
P 3 1 211 0.5 0.1 9 9 0.14 1
V -9 0 [2] @ 0.05 0 1 1
P 4 -9 -511 3 0 60 60.3 5.28 2
V -2 0 [4]
P 5 -2 13 1.5 2.63 30 30.1 0.1 1
P 6 -2 -13 1.5 -2.63 30 30.1 0.1 1
P 7 -2 22 0 0 0.1 0.1 0 1
)";

class Generator : public testing::Test {
 protected:
  // Of so many such events, with one piece of the text replaced.
  std::string file(int events, std::string_view from = "", std::string_view to = "") const {
    std::string text = "HepMC::Version 3.03.00\nHepMC::Asciiv3-START_EVENT_LISTING\n";
    for (int e = 0; e < events; ++e) text += one_event;
    text += "HepMC::Asciiv3-END_EVENT_LISTING\n";
    std::ofstream(folder / "a.hepmc") << text.replace(text.rfind(from), from.size(), to);
    return folder / "a.hepmc";
  }
  static Events events_of(const char* detector, std::map<std::string, std::string> given,
                          uint64_t events = 100) {
    return drain(std::move(
        *make_detector(detector, {}, "test")->simulate({.events = events, .given = std::move(given)})));
  }

  const ScratchFolder folder;
};

TEST_F(Generator, TruthKeepsVerticesAndAncestry) {
  const Events events = events_of("lhcb", {{"--hepmc", file(3)}, {"--pile-up", "0"}});
  ASSERT_EQ(events.size(), 3);
  for (const Event& event : events) {
    const SignalMark mark = read_signal_mark(event).value();
    EXPECT_EQ(mark.decay, "B0 -> mu+ mu-");
    EXPECT_EQ(mark.pt, 3000);
    const LhcbTruth truth = read_truth(event).value();
    ASSERT_EQ(truth.vertices.size(), 1);
    EXPECT_EQ(std::ranges::count_if(truth.particles, &TruthParticle::from_signal), 2);
    for (const TruthParticle& particle : truth.particles) {
      EXPECT_EQ(particle.from_b, particle.from_signal);
      if (!particle.from_signal) continue;
      EXPECT_EQ(std::pair(particle.mother_pdg, particle.ancestor_pdg), std::pair(-511, 511));
      EXPECT_NEAR(particle.z - truth.vertices[0].z, 10, 1e-3);
      EXPECT_NEAR(particle.pt, std::hypot(1500, 2630), 0.1);
    }
  }
}

TEST_F(Generator, ASignalOfSeveralModesMustBeNamed) {
  std::map<std::string, std::string> given{{"--hepmc", file(2, "P 6 -2 -13", "P 6 -2 211")},
                                           {"--pile-up", "0"}};
  EXPECT_FALSE(read_signal_mark(events_of("lhcb", given).at(0)));
  given["--hepmc-signal"] = "B0";
  EXPECT_EQ(read_signal_mark(events_of("lhcb", given).at(1)).value().decay, "B0 -> mu+ pi-");
}

TEST_F(Generator, PileUpComesFromItsFileAndIsNoSignal) {
  const Event event = events_of("lhcb", {{"--hepmc-pile-up", file(2)}, {"--pile-up", "6"}}, 1).at(0);
  EXPECT_FALSE(read_signal_mark(event));
  const LhcbTruth truth = read_truth(event).value();
  std::set<float> azimuths;
  for (const TruthParticle& particle : truth.particles) {
    if (particle.from_b) azimuths.insert(particle.phi);
  }
  EXPECT_GE(azimuths.size(), 4);
  EXPECT_LE(azimuths.size(), 2 * truth.vertices.size());
}

TEST_F(Generator, ServesEveryDetectorThatHasCollisions) {
  for (const char* detector : {"its", "barrel12", "trackml", "stt", "composite"}) {
    const Events forward = events_of(detector, {{"--hepmc", file(2)}});
    const Events central = events_of(detector, {{"--hepmc", file(2, "0.5 0.1 9 9", "0.9 0.1 0.2 1")}});
    ASSERT_EQ(central.size(), 2) << detector;
    EXPECT_TRUE(central[0] == forward[0]) << detector;
    EXPECT_FALSE(central[1] == forward[1]) << detector;
  }
}

TEST_F(Generator, DamageIsToldWithItsLine) {
  const std::vector<std::array<std::string, 3>> cases{
      {"P 3 1 211 0.5", "P 3 1 211 0,5", "line 22: the momentum or mass is '0,5'"},
      {"P 3 1 211", "P 3 1 1000022", "line 22: unknown particle with the PDG code 1000022"},
      {"P 3 1 211 0.5 0.1 9 9 0.14 1\n", "", "line 23: expected particle 3 of 7"},
      {"P 7 -2 22 0 0 0.1 0.1 0 1\n", "", "the event of line 16 ends after 6 of its 7 particles"},
      {"P 5 -2", "P 5 -3", "line 26: no vertex -3"},
      {"[4]", "[8]", "line 25: an incoming particle is '8'"},
      {"[4]", "[2]", "line 25: particle 2 has ended"},
      {"E 7 3 7", "E 7 3 99999999999", "line 16: the number of particles"},
      {"W 1", "X 1", "line 18: the line's first field is 'X', which is none of E"},
      {"GEV CM", "GEV M", "line 17: the units"},
      {" 1\nHepMC::Asciiv3-END_EVENT_LISTING\n", " 1\n", "the file is cut short"},
      {"Asciiv3-START", "IO_GenEvent-START", "line 2: this is HepMC2"}};
  for (const auto& [from, to, message] : cases) {
    try {
      for (HepmcFile reader(file(2, from, to)); reader.next();) {
      }
      ADD_FAILURE() << message;
    } catch (const std::runtime_error& error) {
      EXPECT_CONTAINS(error.what(), message);
    }
  }
}

// The final particles of a collision carry all of the beams' energy, and their charge.
TEST_F(Generator, ReadsPythiasFilesWhole) {
  SLUICE_REQUIRE_REFERENCE_DATA();
  for (const auto& [name, decay] :
       {std::pair("minbias", ""), {"bs_mumu", "B_s0 -> mu+ mu-"}, {"bs_mumu_evtgen", "B_s0 -> mu+ mu-"}}) {
    const std::string path = reference_data() / "hepmc" / (std::string(name) + ".hepmc.gz");
    HepmcFile reader(path);
    int events = 0;
    for (; const auto particles = reader.next(); ++events) {
      double energy = 0;
      int charge = 0;
      for (const Particle& one : *particles) {
        if (!one.is_final() && !is_neutrino(one.pdg)) continue;
        energy += std::hypot(norm(one.momentum), species(one.pdg).mass);
        charge += charge_of(one.pdg);
      }
      EXPECT_NEAR(energy, 13.6e6, 100);
      EXPECT_EQ(charge, 2);
    }
    EXPECT_EQ(events, *decay == '\0' ? 20 : 5);
    const Event first = events_of("lhcb", {{"--hepmc", path}, {"--pile-up", "0"}}, 1).at(0);
    EXPECT_EQ(read_signal_mark(first).value_or(SignalMark{}).decay, decay);
  }
}

}  // namespace
}  // namespace sluice::test::decays_test
