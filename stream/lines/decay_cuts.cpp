// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "stream/json_file.h"
#include "stream/lines/cut_compiler.h"
#include "stream/lines/particle_table.h"
#include "stream/lines/selections.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

constexpr const char* daughter_columns[]{"first", "second", "third", "fourth"};

// What cuts call it: K for K-, Jpsi for J/psi and Kst0 for anti-K*0.
std::string label_of(const std::string& written) {
  std::string_view name = written;
  if (const int code = find_particle(written); code != 0) name = particle_name(code);
  if (name.starts_with("anti-")) name.remove_prefix(5);
  std::string label;
  for (const char c : name) {
    if (c == '*') label += "st";
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_') label += c;
  }
  return label;
}

int sign_of(int number) { return number > 0 ? 1 : (number < 0 ? -1 : 0); }

// NOLINTBEGIN(misc-no-recursion): the parser limits the trees, and a decay reads only earlier ones
class DecayBuilder {
 public:
  DecayBuilder(Sequence& sequence, const AlgorithmEntry& entry, DecayCuts& cuts, CutCompiler& compiler,
               const UserText& descriptor, int tracks, int own)
      : sequence_(sequence),
        entry_(entry),
        cuts_(cuts),
        compiler_(compiler),
        descriptor_(descriptor),
        tracks_(tracks),
        own_(own) {}

  void read_decay(std::initializer_list<Identification> identifications) {
    const WrittenDecay decay = parse_decay(descriptor_);
    const int mother = particle_of(decay, descriptor_);
    if (decay.daughters.size() < 2 || decay.daughters.size() > DecayCuts::most_daughters)
      descriptor_.refuse(decay.daughters.back().at, "combine takes two to four daughters");
    compiler_.source(tracks_);
    for (const WrittenDecay& daughter : decay.daughters) add_daughter(daughter, decay, identifications);
    sequence_.slots[own_].particle = mother;

    std::multiset<Kind> kinds, conjugates;
    for (const auto& [slot, code, sign] : kinds_)
      kinds.insert({slot, code, sign}), conjugates.insert({slot, code, -sign});
    sequence_.slots[own_].has_conjugate = cuts_.has_conjugate = kinds != conjugates;
  }

  void compile(const std::vector<Expression>& conditions) {
    for (const Expression& condition : conditions) assign(condition);
    for (int d = 0; d < cuts_.daughter_count; ++d) {
      int& like = cuts_.daughters[d].like;
      while (std::get<0>(kinds_[like]) != std::get<0>(kinds_[d]) || before_[like] != before_[d]) ++like;
      if (like == d) cuts_.daughters[d].program = compiler_.compile(before_[d], {std::get<0>(kinds_[d])});
    }
    std::ranges::copy(no_track_twice(), std::back_inserter(after_[DecayCuts::vertex]));
    for (int stage = 0; stage < DecayCuts::stages; ++stage)
      cuts_.programs[stage] = compiler_.compile(after_[stage], {own_, cuts_.value_of});
  }

 private:
  using Kind = std::tuple<int, int, int>;  // the slot, the code of a track, and the sign

  void add_daughter(const WrittenDecay& written, const WrittenDecay& decay,
                    std::initializer_list<Identification> identifications) {
    if (!written.daughters.empty())
      descriptor_.refuse(written.at, "make this decay in an earlier combine, and name only its mother here");
    const int d = cuts_.daughter_count++;
    const std::string base = label_of(written.name);
    const auto is_alike = [&](const WrittenDecay& other) { return label_of(other.name) == base; };
    const std::string label =
        std::ranges::count_if(decay.daughters, is_alike) == 1
            ? base
            : base + std::to_string(
                         std::count_if(decay.daughters.begin(), decay.daughters.begin() + d + 1, is_alike));
    const Kind kind = kind_of(written, label);
    const auto [slot, code, sign] = kind;
    const auto twin = std::find(kinds_.rbegin(), kinds_.rend(), kind);
    cuts_.daughters[d] = {compiler_.source(slot),
                          sign,
                          static_cast<float>(species(code).mass),
                          static_cast<int>(kinds_.rend() - twin) - 1,
                          0,
                          {}};
    for (const auto& [other_slot, other_code, other_sign] : kinds_) {
      if (other_slot == slot && other_code == code && (other_sign == 0) != (sign == 0))
        descriptor_.refuse(written.at, "give all daughters of one kind a charge, or none of them");
    }
    kinds_.push_back(kind);

    sequence_.link(own_, daughter_columns[d], label, slot);
    sequence_.link(own_, daughter_columns[d], daughter_columns[d], slot);
    if (slot == tracks_ && sign != 0 &&
        std::ranges::count(decay.daughters, written.name, &WrittenDecay::name) == 1)
      sequence_.link(own_, daughter_columns[d], base + (sign > 0 ? "plus" : "minus"), slot);
    for (const Identification& identification : identifications) {
      if (identification.code != code) continue;
      const Stage& maker = sequence_.stage_of(tracks_);
      if (std::ranges::count(maker.inputs, identification.input, &Stage::InputPort::name) == 0)
        descriptor_.refuse(
            written.at, fmt::format("{} has no input that identifies {}", maker.name, identification.input));
      before_[d] = parse_cuts({identification.cut, ""});
    }
  }

  Kind kind_of(const WrittenDecay& written, const std::string& label) {
    // A track without its charge may have either.
    const bool is_signed = find_particle(written.name + "+") == 0;
    int code = find_particle(is_signed ? written.name : written.name + "+");
    constexpr double least_c_tau = 1000;
    if (charge_of(code) != 0 && species(code).c_tau > least_c_tau)
      return {tracks_, std::abs(code), is_signed ? charge_of(code) : 0};

    std::vector<std::string> labels;
    int chosen = -1;
    const auto named = entry_.inputs.find(label);
    for (int s = 0; s < own_; ++s) {
      const int made = sequence_.slots[s].particle;
      const std::string& name = sequence_.stage_of(s).name;
      if (made == 0 || (code != 0 ? std::abs(made) != std::abs(code)
                                  : name != written.name && "anti-" + name != written.name))
        continue;
      labels.push_back(sequence_.label(s));
      if (named == entry_.inputs.end() || named->second == labels.back() || named->second == name) chosen = s;
    }
    const std::string place = entry_.place + "/inputs/" + label;
    if (labels.empty()) {
      if (code == 0) particle_of(written, descriptor_);
      descriptor_.refuse(written.at,
                         fmt::format("{} leaves no track, and no earlier combine makes it", written.name));
    }
    if (chosen < 0) refuse(place, unknown("source of " + written.name, named->second, labels));
    if (labels.size() > 1 && named == entry_.inputs.end())
      refuse(place, fmt::format("choose one of {}", fmt::join(labels, ", ")));
    const Stage& maker = sequence_.stage_of(chosen);
    if (std::ranges::count(maker.inputs, tracks_, &Stage::InputPort::slot) == 0)
      descriptor_.refuse(written.at, fmt::format("{} was made from other tracks", maker.name));
    sequence_.stages.back().inputs.push_back({label, sequence_.slots[chosen].layout, chosen});
    const int made = sequence_.slots[chosen].particle;
    if (code == 0) code = written.name.starts_with("anti-") ? -made : made;
    return {chosen, 0,
            is_signed && sequence_.slots[chosen].has_conjugate && antiparticle_of(made) != made
                ? sign_of(code) * sign_of(made)
                : 0};
  }

  // The daughter that a name starts with, or -1.
  [[nodiscard]] int daughter_of(const std::string& name) const {
    const Slot& own = sequence_.slots[own_];
    for (const Slot::Link& link : own.links) {
      const auto* column =
          std::ranges::find(daughter_columns, std::string_view(own.layout->columns[link.column].name));
      if (name.starts_with(link.label + ".") && column != std::end(daughter_columns))
        return static_cast<int>(column - daughter_columns);
    }
    return -1;
  }

  // Adds the daughters that it reads, and -1 for the candidate itself, and takes their names off up to the
  // dot.
  void strip(Expression& cut, std::set<int>& read) const {
    if (cut.kind == Expression::Kind::name && !compiler_.is_parameter(cut.word)) {
      read.insert(daughter_of(cut.word));
      cut.word.erase(0, cut.word.find('.'));
    }
    if (cut.calls("network")) read.insert(-1);
    for (Expression& part : cut.arguments) strip(part, read);
  }

  [[nodiscard]] DecayCuts::Stage stage_of(const Expression& cut) const {
    constexpr std::string_view of_momenta[]{"mass", "p", "pt", "eta", "charge", "tx", "ty"};
    if (cut.kind == Expression::Kind::name && cut.word == "score")
      compiler_.refuse_at(cut.at, "this is set after the cuts; cut on network(...) itself");
    if (cut.calls("network")) return DecayCuts::scored;
    const bool needs_vertex = cut.kind == Expression::Kind::name && !compiler_.is_parameter(cut.word) &&
                              daughter_of(cut.word) < 0 && std::ranges::count(of_momenta, cut.word) == 0;
    DecayCuts::Stage stage = needs_vertex ? DecayCuts::vertex : DecayCuts::momenta;
    for (const Expression& part : cut.arguments) stage = std::max(stage, stage_of(part));
    return stage;
  }

  // A cut on one daughter applies before combining, and "min(K.pt, pi.pt) > 800" is one on each.
  void assign(const Expression& condition) {
    for (const int side : {0, 1}) {
      if (!condition.calls("<") && !condition.calls("<=")) break;
      const Expression& extreme = condition.arguments[side];
      if (!extreme.calls(side == 0 ? "max" : "min") || extreme.arguments.size() < 2) continue;
      Expression limit = condition.arguments[1 - side];
      std::set<int> read;
      strip(limit, read);
      if (!read.empty()) continue;
      for (const Expression& part : extreme.arguments) {
        Expression one{condition.kind, condition.at, condition.word, 0, {limit, limit}};
        one.arguments[side] = part;
        assign(one);
      }
      return;
    }
    Expression stripped = condition;
    std::set<int> read;
    strip(stripped, read);
    if (read.size() == 1 && *read.begin() >= 0) return before_[*read.begin()].push_back(stripped);
    after_[stage_of(condition)].push_back(condition);
  }

  void add_tracks(int slot, const std::string& path, std::vector<std::string>& paths) const {
    if (slot == tracks_) return paths.push_back(path + "velo_track");
    for (const Slot::Link& link : sequence_.slots[slot].links) {
      if (std::ranges::count(daughter_columns, link.label) > 0)
        add_tracks(link.slot, path + link.label + ".", paths);
    }
  }

  // Two long tracks with one VELO track are one particle too.
  [[nodiscard]] std::vector<Expression> no_track_twice() const {
    constexpr size_t most_tracks = 12;
    std::vector<Expression> conditions;
    std::vector<std::string> earlier;
    for (int d = 0; d < cuts_.daughter_count; ++d) {
      std::vector<std::string> own;
      add_tracks(std::get<0>(kinds_[d]), daughter_columns[d] + std::string("."), own);
      if (earlier.size() + own.size() > most_tracks)
        descriptor_.refuse(0, fmt::format("a candidate has at most {} tracks", most_tracks));
      for (const std::string& one : own) {
        for (const std::string& other : earlier)
          conditions.push_back(parse_cuts({fmt::format("{} != {}", one, other), ""})[0]);
      }
      earlier.insert(earlier.end(), own.begin(), own.end());
    }
    return conditions;
  }

  Sequence& sequence_;
  const AlgorithmEntry& entry_;
  DecayCuts& cuts_;
  CutCompiler& compiler_;
  const UserText& descriptor_;
  int tracks_, own_;  // slots
  std::vector<Kind> kinds_;
  std::array<std::vector<Expression>, DecayCuts::most_daughters> before_;
  std::array<std::vector<Expression>, DecayCuts::stages> after_;
};

bool uses_mass(const Expression& cut) {
  if (cut.kind == Expression::Kind::name) return cut.word == "mass";
  return !cut.calls("network") && std::ranges::any_of(cut.arguments, uses_mass);
}
// NOLINTEND(misc-no-recursion)

// Close round the mother's mass if the cuts set an upper limit, and else from zero to twice that.
HistogramEntry mass_histogram(const AlgorithmEntry& entry, int mother,
                              const std::vector<Expression>& conditions) {
  const bool has_window = std::ranges::any_of(conditions, [](const Expression& cut) {
    return (cut.calls("<") || cut.calls("<=")) && uses_mass(cut.arguments[0]);
  });
  const double mass = 10 * std::round(species(mother).mass / 10);
  const double reach = has_window ? 100 * std::ceil(mass / 1000) : std::max(mass, 1000.);
  return {entry.place, "candidates", "mass", 100, mass - reach, mass + reach};
}

}  // namespace

void set_up_decay_cuts(Sequence& sequence, const AlgorithmEntry& entry, bool connect, DecayCuts& cuts,
                       int tracks_slot, int candidates_slot,
                       std::initializer_list<Identification> identifications) {
  CutCompiler compiler(sequence, entry, cuts);
  const UserText descriptor = compiler.text("decay", "Such as `D0 -> K- pi+`. Its conjugate is found too.");
  const std::vector<Expression> conditions =
      compiler.read_cuts("Such as `abs(mass - 1865) < 60 && min(K.pt, pi.pt) > 800`.");
  if (!connect) return;
  DecayBuilder builder(sequence, entry, cuts, compiler, descriptor, tracks_slot, candidates_slot);
  builder.read_decay(identifications);
  builder.compile(conditions);
  compiler.finish();
  sequence.add_histogram(mass_histogram(entry, sequence.slots[candidates_slot].particle, conditions));
}

}  // namespace sluice
