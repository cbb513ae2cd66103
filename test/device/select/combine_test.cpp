// Expressions, networks and decays against plain arithmetic in double precision.
#include <fmt/format.h>

#include <fstream>

#include "device/kalman/collections.h"
#include "device/velo/collections.h"
#include "device/vertex/collections.h"
#include "host/detectors/detector.h"
#include "host/io/scratch_folder.h"
#include "host/simulation/particle.h"
#include "host/simulation/random.h"
#include "test/support/reference.h"
#include "test/support/trial.h"

namespace sluice::test::combine_test {
namespace {

using Json = nlohmann::json;

Events with_decay(const std::string& decay, uint64_t events, const std::string& pile_up = "1") {
  return drain(std::move(
      *make_detector("lhcb", {}, "test")
           ->simulate({.events = events, .seed = 3, .given = {{"--pile-up", pile_up}, {"--decay", decay}}})));
}

Json combine(const std::string& decay, const std::string& cuts, const Json& more = Json::object()) {
  Json line{{"type", "combine"}, {"parameters", more}};
  line["parameters"].update({{"decay", decay}, {"cuts", cuts}});
  return line;
}

// After the algorithms of a shipped sequence.
SequenceFile with_lines(std::vector<Json> lines, const char* base = "long_tracks") {
  Json json = Json::parse(read_text(source_folder / "sequences" / (std::string(base) + ".json")));
  for (size_t l = 0; l < lines.size(); ++l) lines[l]["name"] = fmt::format("l{}", l);
  json["lines"] = lines;
  return parse_sequence(json.dump(), "test");
}

template <class Collection = DecayCandidates>
typename Collection::View from_end(const Outcome& outcome, size_t back) {
  const Outcome::Table& table = outcome.tables[outcome.tables.size() - back];
  return {{const_cast<std::byte*>(table.columns.data()), static_cast<size_t>(table.size), 0}, table.size};
}

Vector3 momentum_of(const FittedTracks::View& in, int t) { return in.p[t] * unit({in.tx[t], in.ty[t], 1}); }

TEST(Combine, MistakesAreRefusedWithTheirPlace) {
  const std::vector<std::pair<Json, std::string>> cases{
      {combine("D0 -> K- pi+", "pt > 1 && mas > 1"),
       "character 11, at 'mas > 1': unknown column of decay_candidates 'mas'; did you mean 'mass'"},
      {combine("D0 -> K- pi+", "K.ptt > 1"), "did you mean 'pt'"},
      {combine("D0 -> K- pi+", "Pi.pt > 1"), "did you mean 'pi'"},
      {combine("D0 -> K- pi+", "sqr(pt) > 1"), "did you mean 'sqrt'"},
      {combine("D0 -> K- pi+", "min(pt) > 1"), "two arguments or more"},
      {combine("D0 -> K- pi+", "mass"), "expected a condition"},
      {combine("D0 -> K- pi+", "(mass > 1"), "expected ')'"},
      {combine("D0 -> K- pi+", "mass > 1 / 0"), "no finite number"},
      {combine("D0 -> K- pi+", std::string(100, '(')), "nest at most"},
      {combine("D0 -> K- pi+", "network(pt) > 1"), "name the network's file"},
      {combine("D0 -> K- pi+", "network(pt) > 1", {{"network", "two_track_network.json"}}),
       "takes 14 inputs, not 1"},
      {combine("D0 -> K- pi+", "pt > min_p", {{"min_pt", 1}}), "did you mean 'min_pt'"},
      {combine("D0 -> K- pi+", "pt > 1", {{"min_pt", 1}}), "unknown parameter 'min_pt'"},
      {combine("D0 -> K- pi+", "pt > 1", {{"pt", 1}}), "both a column and a parameter"},
      {combine("D0 -> K- pion+", ""), "character 10"},
      {combine("D0 K- pi+", ""), "expected '->'"},
      {combine("D0 -> pi+", ""), "two to four"},
      {combine("D+ -> K- pi+ pi", ""), "or none of them"},
      {combine("B+ -> J/psi K+", ""), "no earlier combine makes it"},
      {combine("B+ -> (J/psi -> mu+ mu-) K+", ""), "in an earlier combine"},
      {combine("J/psi -> mu+ mu-", ""), "no input that identifies muons"},
  };
  for (const auto& one : cases)
    EXPECT_CONTAINS(refusal([&] { resolve(with_lines({one.first}), open_backend("cpu")); }), one.second);
}

class Selections : public OnBackend {};
SLUICE_ON_EVERY_BACKEND(Selections);

// A random formula of a track's x and z, as text and as a function.
struct Formula {
  std::string text;
  std::function<double(double, double)> value;
};

// NOLINTNEXTLINE(misc-no-recursion): `depth` ends it
Formula random_formula(int depth, Random& random) {
  if (depth == 0) {
    const double number = std::round(random.uniform(-30, 30)) / 8;
    const std::array<Formula, 3> leaves{{{"x", [](double x, double) { return x; }},
                                         {"z / 64", [](double, double z) { return z / 64; }},
                                         {fmt::to_string(number), [=](double, double) { return number; }}}};
    return leaves[random.below(3)];
  }
  const Formula a = random_formula(depth - 1, random), b = random_formula(random.below(depth), random);
  static const std::array<std::pair<const char*, double (*)(double, double)>, 13> forms{
      {{"({0}) + ({1})", [](double p, double q) { return p + q; }},
       {"({0}) - ({1}) * 2", [](double p, double q) { return p - q * 2; }},
       {"-({0}) * ({1})", [](double p, double q) { return -p * q; }},
       {"({0}) / (1 + ({1})^2)", [](double p, double q) { return p / (1 + q * q); }},
       {"min({0}, 1, {1})", [](double p, double q) { return std::min({p, 1., q}); }},
       {"max({0}, abs({1}))", [](double p, double q) { return std::max(p, std::abs(q)); }},
       {"hypot({0}, {1})", [](double p, double q) { return std::hypot(p, q); }},
       {"log(1 + abs({0})) - exp(-abs({1}))",
        [](double p, double q) { return std::log(1 + std::abs(p)) - std::exp(-std::abs(q)); }},
       {"sin({0}) + cos({1})", [](double p, double q) { return std::sin(p) + std::cos(q); }},
       {"atan2({0}, 1 + abs({1}))", [](double p, double q) { return std::atan2(p, 1 + std::abs(q)); }},
       {"(1 + abs({0})) ** 0.5 + log10(2 + abs({1}))",
        [](double p, double q) { return std::sqrt(1 + std::abs(p)) + std::log10(2 + std::abs(q)); }},
       {"acos(sin({0}) / 2) + ({1})", [](double p, double q) { return std::acos(std::sin(p) / 2) + q; }},
       {"(x > 0 || !(z < 5)) * ({0}) + ({1})", nullptr}}};
  const auto& [form, apply] = forms[random.below(forms.size())];
  return {fmt::format(fmt::runtime(form), a.text, b.text), [=, f = apply](double x, double z) {
            return f != nullptr ? f(a.value(x, z), b.value(x, z))
                                : (x > 0 || z >= 5 ? a.value(x, z) : 0) + b.value(x, z);
          }};
}

TEST_P(Selections, ExpressionsPickTheRowsThatDoublePrecisionDoes) {
  Random random(7, 0);
  std::vector<Formula> formulas;
  std::vector<Json> lines;
  for (int i = 0; i < few_on_simt(60, 8); ++i) {
    formulas.push_back(random_formula(1 + i % 4, random));
    lines.push_back(
        {{"type", "cuts"},
         {"parameters", {{"collection", "velo_tracks"}, {"cuts", formulas.back().text + " > 0.7"}}}});
  }
  job.sequence = with_lines(lines, "velo_ut");
  const Outcome outcome = job.run_one(simulated({.seed = 21, .events = 1, .pile_up = 3})[0]);
  const auto tracks = outcome.read<VeloTracks>();
  ASSERT_GT(tracks.size, 30);
  for (size_t f = 0; f < formulas.size(); ++f) {
    const Outcome::Table& table = outcome.tables[outcome.tables.size() - formulas.size() + f];
    const std::span rows(reinterpret_cast<const int*>(table.columns.data()), table.size);
    for (int t = 0; t < tracks.size; ++t) {
      const double value = formulas[f].value(tracks.x[t], tracks.z[t]);
      if (std::abs(value - 0.7) < 2e-3) continue;
      EXPECT_EQ(std::ranges::count(rows, t), value > 0.7 ? 1 : 0) << formulas[f].text << " is " << value;
    }
  }
}

TEST_P(Selections, WholeNumbersAreExactAndANanPassesNothing) {
  const Event event = simulated({.seed = 21, .events = 1, .pile_up = 3})[0];
  const Outcome plain = Trial{}.run_one(event);
  const auto clusters = plain.read<VeloClusters>();
  std::vector<Json> lines;
  for (const std::string& cuts :
       std::vector<std::string>{fmt::format("lhcb_id == {}", clusters.lhcb_id[5]), "sqrt(-1 - abs(x)) != 1",
                                "!(sqrt(-1 - abs(x)) > 1)", "max(sqrt(-1 - abs(x)), 2) > 1",
                                "sqrt(-1 - abs(x)) > 1 or -1e9 < x < 1e9"})
    lines.push_back({{"type", "cuts"}, {"parameters", {{"collection", "velo_decode"}, {"cuts", cuts}}}});
  job.sequence = with_lines(lines, "velo_ut");
  const Outcome outcome = job.run_one(event);
  std::vector<int> sizes;
  for (const Outcome::Table& table : std::span(outcome.tables).last(5)) sizes.push_back(table.size);
  EXPECT_EQ(sizes, (std::vector{1, 0, 0, 0, clusters.size}));
  EXPECT_EQ(outcome.tables[outcome.tables.size() - 5].reals().at("y"), std::vector{clusters.y[5]});
}

using Bodies = std::vector<int>;

// Every choice of tracks for these charges and masses, or for the opposite charges.
std::map<Bodies, double> by_brute_force(const FittedTracks::View& in, const std::vector<int>& codes,
                                        bool has_conjugate, double min_pt) {
  std::map<Bodies, double> masses;
  std::vector<int> hard;
  for (int t = 0; t < in.size; ++t) {
    if (in.pt[t] > min_pt) hard.push_back(t);
  }
  for (int number = 0; number < std::pow(hard.size(), codes.size()); ++number) {
    Bodies rows;
    for (size_t rest = number; rows.size() < codes.size(); rest /= hard.size())
      rows.push_back(hard[rest % hard.size()]);
    const int sign = has_conjugate ? in.charge[rows[0]] * charge_of(codes[0]) : 1;
    bool fits = true;
    Vector3 momentum;
    double energy = 0;
    for (size_t d = 0; d < codes.size(); ++d) {
      fits = fits && in.charge[rows[d]] == sign * charge_of(codes[d]);
      for (size_t e = 0; e < d; ++e)
        fits = fits && in.velo_track[rows[e]] != in.velo_track[rows[d]] &&
               (codes[e] != codes[d] || in.pt[rows[e]] > in.pt[rows[d]]);
      momentum = momentum + momentum_of(in, rows[d]);
      energy += std::hypot(double{in.p[rows[d]]}, species(codes[d]).mass);
    }
    if (fits) masses[rows] = std::sqrt(energy * energy - dot(momentum, momentum));
  }
  return masses;
}

// The least chi2 in x and y at this z, with each track's variance at `weighed_at`.
double chi2_at(const FittedTracks::View& in, const Bodies& rows, double z, double weighed_at) {
  double weights = 0, squares = 0;
  Vector3 sum;
  for (const int t : rows) {
    const double dz = weighed_at - in.z[t];
    const double weight = 1 / (in.var_position[t] + 2 * dz * in.covariance[t] + dz * dz * in.var_slope[t]);
    const Vector3 at{in.x[t] + (z - in.z[t]) * in.tx[t], in.y[t] + (z - in.z[t]) * in.ty[t], 0};
    weights += weight, sum = sum + weight * at, squares += weight * perp2(at);
  }
  return squares - perp2(sum) / weights;
}

TEST_P(Selections, DecaysAreThoseOfBruteForce) {
  job.sequence = with_lines({combine("D0 -> K- pi+", "min(K.pt, pi+.pt) > 300"),
                             combine("K_S0 -> pi+ pi-", "pi1.pt > 300 && piminus.pt > 300"),
                             combine("D+ -> K- pi+ pi+", "min(K.pt, pi1.pt, pi2.pt) > 300"),
                             combine("B_s0 -> K+ K- K+ K-", "300 < min(K1.pt, K2.pt, third.pt, K4.pt)")});
  const std::vector<std::pair<std::vector<int>, bool>> decays{
      {{-321, 211}, true}, {{211, -211}, false}, {{-321, 211, 211}, true}, {{321, -321, 321, -321}, false}};
  int fitted = 0;
  for (const Outcome& outcome : job.run(with_decay("B_s0 -> phi phi", few_on_simt(6, 2))).events) {
    expect_finite(outcome);
    const auto in = outcome.read<FittedTracks>();
    const auto primaries = outcome.read<Vertices>();
    for (size_t d = 0; d < decays.size(); ++d) {
      const auto masses = by_brute_force(in, decays[d].first, decays[d].second, 300);
      const auto found = from_end(outcome, decays.size() - d);
      ASSERT_EQ(found.size, masses.size());
      for (int c = 0; c < found.size; ++c) {
        const auto one = found[c];
        Bodies rows{one.first, one.second, one.third, one.fourth};
        std::erase(rows, -1);
        ASSERT_TRUE(masses.contains(rows));
        EXPECT_NEAR(one.mass / masses.at(rows), 1, 1e-4);
        EXPECT_EQ(one.sign, decays[d].second ? -in.charge[one.first] : 0);
        if (one.chi2 > 30 || one.vertex < 0 || one.flight < 1) continue;
        ++fitted;
        EXPECT_NEAR(one.chi2, chi2_at(in, rows, one.z, one.z), 0.05 + 0.02 * one.chi2);
        for (const double step : {-0.5, 0.5})
          EXPECT_GT(chi2_at(in, rows, one.z + step, one.z), chi2_at(in, rows, one.z, one.z));
        Vector3 p;
        for (const int t : rows) p = p + momentum_of(in, t);
        const Vector3 flight{one.x - primaries.x[one.vertex], one.y - primaries.y[one.vertex],
                             one.z - primaries.z[one.vertex]};
        const double missing = norm(cross(p, unit(flight)));
        EXPECT_NEAR(one.dira, dot(unit(p), unit(flight)), 1e-5);
        EXPECT_NEAR(one.ip, norm(cross(unit(p), flight)), 1e-3);
        EXPECT_NEAR(one.lifetime, dot(flight, p) * one.mass / dot(p, p) / 0.299792458,
                    1e-3 * (1 + std::abs(one.lifetime)));
        EXPECT_NEAR(one.corrected_mass / (std::hypot(one.mass, missing) + missing), 1, 2e-3);
      }
    }
  }
  EXPECT_GT(fitted, 3);
}

TEST_P(Selections, AnEarlierDecayIsADaughter) {
  job.sequence = with_lines({combine("D0 -> K- pi+", "min(K.pt, pi.pt) > 200 && abs(mass - 1865) < 400"),
                             combine("B+ -> anti-D0 pi+", "pi.pt > 200 && D0.K.pt > 250")});
  int candidates = 0;
  for (const Outcome& outcome : job.run(with_decay("B+ -> anti-D0 pi+", few_on_simt(6, 2))).events) {
    const auto in = outcome.read<FittedTracks>();
    const auto d0 = from_end(outcome, 2), b = from_end(outcome, 1);
    int expected = 0;
    for (int d = 0; d < d0.size; ++d) {
      for (int t = 0; t < in.size; ++t)
        expected += in.pt[t] > 200 && in.pt[d0.first[d]] > 250 && in.charge[t] == in.charge[d0.first[d]] &&
                            t != d0.first[d]
                        ? 1
                        : 0;
    }
    EXPECT_EQ(b.size, expected);
    for (int c = 0; c < b.size; ++c, ++candidates) {
      const int kaon = d0.first[b.first[c]], pion = d0.second[b.first[c]], bachelor = b.second[c];
      const Vector3 p = momentum_of(in, kaon) + momentum_of(in, pion) + momentum_of(in, bachelor);
      const double energy = std::hypot(in.p[kaon], 493.68) + std::hypot(in.p[pion], 139.57) +
                            std::hypot(in.p[bachelor], 139.57);
      EXPECT_NEAR(b.mass[c] / std::sqrt(energy * energy - dot(p, p)), 1, 1e-4);
      EXPECT_EQ(b.sign[c], in.charge[bachelor]);
    }
  }
  EXPECT_GT(candidates, 0);
}

TEST(Combine, ADaughterThatIsItsOwnConjugateCountsOnce) {
  const std::string hard = "min(first.pt, second.pt) > 500";
  const Trial job{.sequence = with_lines({combine("D0 -> K- K+", hard), combine("D0 -> K- pi+", hard),
                                          combine("B_s0 -> l0 anti-l0", ""),
                                          combine("B0 -> l0 pi+ pi-", "min(pi1.pt, pi2.pt) > 500"),
                                          combine("B+ -> anti-l1 pi+", "")})};
  const Outcome outcome = job.run_one(with_decay("D~0 -> K+ pi- pi+ pi-", 1, "2")[0]);
  for (const size_t back : {3, 2}) {
    const auto found = from_end(outcome, back);
    std::set<std::array<int, 3>> distinct;
    for (int c = 0; c < found.size; ++c) {
      std::array rows{found.first[c], found.second[c], found.third[c]};
      std::sort(rows.begin() + (back == 2 ? 1 : 0), rows.end());
      distinct.insert(rows);
    }
    EXPECT_GT(found.size, 0);
    EXPECT_EQ(distinct.size(), found.size);
  }
  const auto b = from_end(outcome, 1);
  for (int c = 0; c < b.size; ++c) EXPECT_EQ(from_end(outcome, 4).sign[b.first[c]], -b.sign[c]);
}

TEST_P(Selections, AnEventPastALimitIsFlagged) {
  const Event event = with_decay("D0 -> K- pi+", 1, "3")[0];
  job.sequence = with_lines({combine("K_S0 -> pi+ pi-", "")});
  const int all = from_end(job.run_one(event), 1).size;
  ASSERT_GT(all, 10);
  for (const auto& [limit, cause] : {std::pair("max_combinations", Cause::too_many_combinations),
                                     {"max_candidates", Cause::too_many_rows}}) {
    for (const int most : {all, all - 1}) {
      job.sequence = with_lines({combine("K_S0 -> pi+ pi-", "", {{limit, most}})});
      EXPECT_EQ(job.run_one(event).cause, most == all ? Cause::none : cause) << limit;
    }
  }
}

TEST_P(Selections, NetworksGiveWhatTheirLayersSay) {
  const ScratchFolder folder;
  std::ofstream(folder / "own.json") << R"({"layers": [
    {"weights": [[1, -2], [0.5, 3], [-1, 0], [0, 0.2], [1, 1]], "bias": [0, 1, 2, -1, -4], "activation": "relu"},
    {"weights": [[1, 0, -1, 0, 0.3], [0, 0.1, 0, 1, 0]], "bias": [0, -1], "activation": "tanh"},
    {"weights": [[2, -1]], "bias": [0.5], "activation": "sigmoid"}]})";
  std::ofstream(folder / "lhcb.json") << R"({"sigmanet.sigma": [0.5], "nominal_cut": 0.9,
    "sigmanet.nn.0.weight_orig": [[1, 0, 0, 0], [0, 0, 3, 0]], "sigmanet.nn.0.bias": [0, 0.5],
    "sigmanet.nn.2.weight_orig": [[1, -2]], "sigmanet.nn.2.bias": [1]})";
  job.sequence =
      with_lines({combine("D0 -> K- pi+", "network(eta, pt / GeV) > 0", {{"network", folder / "own.json"}}),
                  combine("D0 -> K- pi+", "network(eta, 2, pt / GeV, -1, mass) >= 0",
                          {{"network", folder / "lhcb.json"}})});
  const Outcome outcome = job.run_one(with_decay("D0 -> K- pi+", 1, "3")[0]);
  const auto own = from_end(outcome, 2), lhcb = from_end(outcome, 1);
  ASSERT_GT(own.size, 10);
  ASSERT_EQ(lhcb.size, own.size);
  const auto relu = [](double a) { return std::max(a, 0.); };
  const auto sigmoid = [](double a) { return 1 / (1 + std::exp(-a)); };
  for (int c = 0; c < own.size; ++c) {
    const double a = own.eta[c], b = own.pt[c] / 1e3;
    const double first = std::tanh(relu(a - 2 * b) - relu(2 - a) + 0.3 * relu(a + b - 4));
    const double second = std::tanh(0.1 * relu(0.5 * a + 3 * b + 1) + relu(0.2 * b - 1) - 1);
    EXPECT_NEAR(own.score[c], sigmoid(2 * first - second + 0.5), 1e-5);
    EXPECT_NEAR(lhcb.score[c],
                sigmoid(std::min(a, 3 * b + 0.5) - 2 * std::max(a, 3 * b + 0.5) + 1 + 0.5 * (a + 2 - 1)),
                1e-5);
  }
}

}  // namespace
}  // namespace sluice::test::combine_test
