// Runs once per job, so it is not optimised.
#include "stream/lines/decay_descriptor.h"

#include <fmt/format.h>

#include <cctype>

#include "stream/json_file.h"
#include "stream/lines/particle_table.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

class DecayReader {
 public:
  explicit DecayReader(const UserText& descriptor) : source_(descriptor), text_(descriptor.text) {}

  WrittenDecay whole() {
    // Conjugates are always included, so LHCb's way to ask for them changes nothing.
    const bool has_bracket = skip("[");
    WrittenDecay all = decay();
    if (has_bracket && !skip("]cc") && !skip("]CC")) source_.refuse(at_, "expected ']cc'");
    if (!is_done()) source_.refuse(at_, "expected the end; a daughter's own decay stands in round brackets");
    return all;
  }

 private:
  static constexpr int most_particles = 64;
  static constexpr std::array<std::string_view, 4> arrows{"->", "==>", "=>", "→"};

  bool is_done() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_ == text_.size();
  }
  bool skip(std::string_view word) {
    if (is_done() || !text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }
  [[nodiscard]] bool is_at_arrow() const {
    return std::ranges::any_of(arrows, [&](auto arrow) { return text_.substr(at_).starts_with(arrow); });
  }

  WrittenDecay particle() {
    is_done();
    const size_t begin = at_;
    // A name may have brackets of its own, as psi(2S) does.
    for (bool is_open = false; at_ < text_.size() && !is_at_arrow(); ++at_) {
      const auto c = static_cast<unsigned char>(text_[at_]);
      const bool opens = c == '(' && at_ > begin && at_ + 1 < text_.size() &&
                         std::isdigit(static_cast<unsigned char>(text_[at_ + 1])) != 0;
      if (std::isspace(c) != 0 || c == ']' || (c == '(' && !opens) || (c == ')' && !is_open)) break;
      is_open = opens || (is_open && c != ')');
    }
    if (at_ == begin) source_.refuse(at_, "expected a particle, as in 'D0 -> K- pi+'");
    if (++particles_ > most_particles)
      source_.refuse(begin, fmt::format("a decay has at most {} particles", most_particles));
    return {std::string(text_.substr(begin, at_ - begin)), begin};
  }

  // NOLINTNEXTLINE(misc-no-recursion): each level takes a particle
  WrittenDecay decay() {
    WrittenDecay mother = particle();
    if (std::ranges::none_of(arrows, [&](auto arrow) { return skip(arrow); }))
      source_.refuse(at_, "expected '->', as in 'D0 -> K- pi+'");
    do {
      const bool decays = skip("(");
      mother.daughters.push_back(decays ? decay() : particle());
      if (decays && !skip(")")) source_.refuse(at_, "expected ')'");
    } while (!is_done() && text_[at_] != ')' && text_[at_] != ']' && !is_at_arrow());
    return mother;
  }

  const UserText& source_;
  std::string_view text_;
  size_t at_ = 0;
  int particles_ = 0;
};

}  // namespace

void UserText::refuse(size_t at, const std::string& cause) const {
  const std::string there = at < text.size() ? "'" + text.substr(at, 20) + "'" : "the end";
  sluice::refuse(place, fmt::format("character {}, at {}: {}", at + 1, there, cause));
}

WrittenDecay parse_decay(const UserText& descriptor) { return DecayReader(descriptor).whole(); }

int find_particle(std::string name) {
  // As LHCb's own tools write them, too.
  for (const std::string_view state : {"(1S)", "(770)", "(782)", "(892)", "(1020)", "(2007)", "(2010)"}) {
    if (const size_t at = name.find(state); at != std::string::npos) name.erase(at, state.size());
  }
  if (std::erase(name, '~') > 0) name.insert(0, "anti-");
  for (const Species& one : particle_table) {
    if (name == one.name) return one.code;
    if (name == one.anti_name && !name.empty()) return -one.code;
  }
  return name == "p-" ? -2212 : 0;
}

int particle_of(const WrittenDecay& particle, const UserText& descriptor) {
  if (const int code = find_particle(particle.name); code != 0) return code;
  std::vector<std::string> names;
  for (const Species& one : particle_table) names.insert(names.end(), {one.name, one.anti_name});
  std::erase(names, "");
  // Most mistakes are in the signs between the letters, as in Bs0, KS0 and Jpsi.
  const auto bare = [](std::string name) {
    std::erase_if(name, [](char c) { return c == '_' || c == '/' || c == '0'; });
    return name;
  };
  for (const std::string& name : names) {
    if (edit_distance(bare(particle.name.substr(0, 100)), bare(name)) == 0)
      descriptor.refuse(particle.at,
                        fmt::format("unknown particle '{}'; did you mean '{}'?", particle.name, name));
  }
  descriptor.refuse(particle.at, unknown("particle", particle.name, names));
}

}  // namespace sluice
