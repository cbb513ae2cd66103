// The particles that decays can name, as EvtGen spells them. The figures are the Particle Data Group's.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

namespace sluice {

struct Species {
  static constexpr double stable = std::numeric_limits<double>::infinity();

  int code = 0;  // the PDG's. Its negative is the antiparticle
  const char* name = "";
  const char* anti_name = "";  // empty if it is its own antiparticle
  double mass = 0;
  int charge = 0;
  double c_tau = stable;
  double width = 0;
  std::array<int, 3> daughters{};  // one mode stands for all, wherever no other is named
};

// By rising code.
inline constexpr auto particle_table = std::to_array<Species>({
    {11, "e-", "e+", 0.511, -1},
    {12, "nu_e", "anti-nu_e"},
    {13, "mu-", "mu+", 105.66, -1},
    {14, "nu_mu", "anti-nu_mu"},
    {15, "tau-", "tau+", 1776.86, -1, 0.08703, 0, {-211, 16}},
    {16, "nu_tau", "anti-nu_tau"},
    {22, "gamma", ""},
    {23, "Z0", "", 91187.6, 0, 0, 2495, {13, -13}},
    {24, "W+", "W-", 80377, 1, 0, 2085, {-13, 14}},
    {111, "pi0", "", 134.98, 0, 0, 0, {22, 22}},
    {113, "rho0", "", 775.26, 0, 0, 147.4, {211, -211}},
    {130, "K_L0", "", 497.61},
    {211, "pi+", "pi-", 139.57, 1, 7804, 0, {-13, 14}},
    {213, "rho+", "rho-", 775.11, 1, 0, 149.1, {211, 111}},
    {221, "eta", "", 547.86, 0, 0, 0, {22, 22}},
    {223, "omega", "", 782.66, 0, 0, 8.68, {211, -211, 111}},
    {310, "K_S0", "", 497.61, 0, 26.84, 0, {211, -211}},
    {311, "K0", "anti-K0", 497.61, 0, 0, 0, {310}},
    {313, "K*0", "anti-K*0", 895.55, 0, 0, 47.3, {321, -211}},
    {321, "K+", "K-", 493.68, 1, 3711, 0, {-13, 14}},
    {323, "K*+", "K*-", 891.67, 1, 0, 51.4, {321, 111}},
    {331, "eta'", "", 957.78, 0, 0, 0.188, {211, -211, 221}},
    {333, "phi", "", 1019.46, 0, 0, 4.249, {321, -321}},
    {411, "D+", "D-", 1869.66, 1, 0.3097, 0, {-321, 211, 211}},
    {413, "D*+", "D*-", 2010.26, 1, 0, 0.0834, {421, 211}},
    {421, "D0", "anti-D0", 1864.84, 0, 0.123, 0, {-321, 211}},
    {423, "D*0", "anti-D*0", 2006.85, 0, 0, 0, {421, 111}},
    {431, "D_s+", "D_s-", 1968.35, 1, 0.1503, 0, {321, -321, 211}},
    {433, "D_s*+", "D_s*-", 2112.2, 1, 0, 0, {431, 22}},
    {441, "eta_c", "", 2983.9, 0, 0, 32, {2212, -2212}},
    {443, "J/psi", "", 3096.9, 0, 0, 0.0926, {13, -13}},
    {445, "chi_c2", "", 3556.17, 0, 0, 1.97, {443, 22}},
    {511, "B0", "anti-B0", 5279.66, 0, 0.4554, 0, {321, -211}},
    {521, "B+", "B-", 5279.34, 1, 0.4911, 0, {443, 321}},
    {531, "B_s0", "anti-B_s0", 5366.92, 0, 0.4557, 0, {443, 333}},
    {541, "B_c+", "B_c-", 6274.47, 1, 0.1529, 0, {443, 211}},
    {553, "Upsilon", "", 9460.4, 0, 0, 0.054, {13, -13}},
    {2112, "n0", "anti-n0", 939.57},
    {2212, "p+", "anti-p-", 938.27, 1},
    {2224, "Delta++", "anti-Delta--", 1232, 2, 0, 117, {2212, 211}},
    {3112, "Sigma-", "anti-Sigma+", 1197.45, -1, 44.34, 0, {2112, -211}},
    {3122, "Lambda0", "anti-Lambda0", 1115.68, 0, 78.9, 0, {2212, -211}},
    {3124, "Lambda(1520)0", "anti-Lambda(1520)0", 1519, 0, 0, 16, {2212, -321}},
    {3212, "Sigma0", "anti-Sigma0", 1192.64, 0, 0, 0, {3122, 22}},
    {3222, "Sigma+", "anti-Sigma-", 1189.37, 1, 24.04, 0, {2212, 111}},
    {3312, "Xi-", "anti-Xi+", 1321.71, -1, 49.1, 0, {3122, -211}},
    {3322, "Xi0", "anti-Xi0", 1314.86, 0, 87.1, 0, {3122, 111}},
    {3334, "Omega-", "anti-Omega+", 1672.45, -1, 24.61, 0, {3122, -321}},
    {4112, "Sigma_c0", "anti-Sigma_c0", 2453.75, 0, 0, 1.83, {4122, -211}},
    {4122, "Lambda_c+", "anti-Lambda_c-", 2286.46, 1, 0.0607, 0, {2212, -321, 211}},
    {4132, "Xi_c0", "anti-Xi_c0", 2470.44, 0, 0.0451, 0, {3312, 211}},
    {4222, "Sigma_c++", "anti-Sigma_c--", 2453.97, 2, 0, 1.89, {4122, 211}},
    {4232, "Xi_c+", "anti-Xi_c-", 2467.71, 1, 0.1358, 0, {2212, -321, 211}},
    {4332, "Omega_c0", "anti-Omega_c0", 2695.2, 0, 0.082, 0, {3334, 211}},
    {4422, "Xi_cc++", "anti-Xi_cc--", 3621.6, 2, 0.0767, 0, {4232, 211}},
    {5122, "Lambda_b0", "anti-Lambda_b0", 5619.6, 0, 0.441, 0, {4122, -211}},
    {5132, "Xi_b-", "anti-Xi_b+", 5797, -1, 0.4713, 0, {443, 3312}},
    {5232, "Xi_b0", "anti-Xi_b0", 5791.9, 0, 0.4437, 0, {4232, -211}},
    {5332, "Omega_b-", "anti-Omega_b+", 6045.2, -1, 0.492, 0, {443, 3334}},
    {10441, "chi_c0", "", 3414.71, 0, 0, 10.8, {321, -321}},
    {20213, "a_1+", "a_1-", 1230, 1, 0, 420, {211, 211, -211}},
    {20443, "chi_c1", "", 3510.67, 0, 0, 0.84, {443, 22}},
    {100443, "psi(2S)", "", 3686.1, 0, 0, 0.294, {13, -13}},
    {100553, "Upsilon(2S)", "", 10023.4, 0, 0, 0.032, {13, -13}},
    {200553, "Upsilon(3S)", "", 10355.1, 0, 0, 0.02, {13, -13}},
    {9010221, "f_0", "", 990, 0, 0, 55, {211, -211}},
    {1000010020, "deuteron", "anti-deuteron", 1875.61, 1},
});
static_assert(std::ranges::is_sorted(particle_table, {}, &Species::code));

inline constexpr Species unknown_species;

// The properties of the particle, also when given the code of its antiparticle. An unknown one has code 0.
constexpr const Species& species(int code) {
  const int own = code < 0 ? -code : code;
  const auto* found = std::ranges::lower_bound(particle_table, own, {}, &Species::code);
  return found != particle_table.end() && found->code == own ? *found : unknown_species;
}

constexpr int charge_of(int code) { return code < 0 ? -species(code).charge : species(code).charge; }
constexpr int antiparticle_of(int code) { return *species(code).anti_name == '\0' ? code : -code; }
constexpr const char* particle_name(int code) {
  return code < 0 && *species(code).anti_name != '\0' ? species(code).anti_name : species(code).name;
}

// Whether a hadron, known or not, holds a quark or antiquark of this number: 4 is charm and 5 is beauty.
constexpr bool has_quark(int code, int quark) {
  const int digits = (code < 0 ? -code : code) % 10000;
  return digits > 100 && code < 10'000'000 && code > -10'000'000 &&
         (digits / 1000 == quark || digits / 100 % 10 == quark || digits / 10 % 10 == quark);
}

}  // namespace sluice
