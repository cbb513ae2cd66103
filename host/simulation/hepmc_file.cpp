#include "host/simulation/hepmc_file.h"

#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/ReaderAscii.h>
#include <fmt/format.h>

#include <ranges>
#include <sstream>
#include <utility>

#include "host/io/input_paths.h"

namespace sluice {
namespace {

// Not a quark, a gluon, a string or a diquark.
bool is_observable(int code) {
  const int own = std::abs(code);
  return (own > 10 && own < 19) || own == pdg::photon || (own > 100 && own / 10 % 10 != 0);
}

// The place of the first, or -1.
int parent_of(const HepMC3::GenParticle& particle) {
  const auto vertex = particle.production_vertex();
  return vertex && vertex->id() != 0 && !vertex->particles_in().empty() ? vertex->particles_in()[0]->id() - 1
                                                                        : -1;
}

// The file's order, but for a parent that comes late. A loop of parents is cut somewhere.
std::vector<int> parents_first(const HepMC3::GenEvent& event) {
  std::vector<int> order;
  std::vector<bool> is_placed(event.particles().size());
  for (int i = 0; i < std::ssize(is_placed); ++i) {
    const auto before = std::ssize(order);
    for (int up = i; up >= 0 && !is_placed[up]; up = parent_of(*event.particles()[up])) {
      is_placed[up] = true;
      order.push_back(up);
    }
    std::reverse(order.begin() + before, order.end());
  }
  return order;
}

std::vector<Particle> particles_of(const HepMC3::GenEvent& event) {
  constexpr int final_status = 1, decayed_status = 2;
  constexpr double least_momentum = 2, same_place = 1e-6;
  const auto vector_of = [](const HepMC3::FourVector& v) { return Vector3{v.x(), v.y(), v.z()}; };
  // By the generator's particle: where it starts, and the nearest kept one among itself and its ancestors.
  std::vector<std::optional<Vector3>> starts(event.particles().size());
  std::vector<int> nearest(starts.size());
  std::vector<Particle> kept;
  Vector3 origin;
  for (const int i : parents_first(event)) {
    const auto& particle = event.particles()[i];
    const auto vertex = particle->production_vertex();
    const int parent = parent_of(*particle);
    const bool is_known = parent >= 0 && starts[parent];
    const int mother = nearest[i] = is_known ? nearest[parent] : Particle::none;
    const Vector3 start = vertex && vertex->has_set_position() ? vector_of(vertex->data().position)
                          : is_known                           ? *starts[parent]
                                                               : vector_of(event.event_pos());
    starts[i] = start;
    const bool is_final = particle->status() == final_status;
    if (!is_final && (particle->status() != decayed_status || !is_observable(particle->pid()))) continue;

    if (kept.empty()) origin = start;
    Particle made{particle->pid(), start - origin, vector_of(particle->momentum()), mother};
    if (norm(made.position) < same_place) made.collision = 0;
    if (!is_final || is_neutrino(made.pdg) || norm(made.momentum) < least_momentum) made.length = 0;
    if (mother != Particle::none && leaves_a_trail(kept[mother].pdg) &&
        norm(kept[mother].momentum) >= least_momentum)
      kept[mother].length = norm(made.position - kept[mother].position);
    if (!is_final) nearest[i] = static_cast<int>(kept.size());
    kept.push_back(made);
  }
  return kept;
}

}  // namespace

HepmcFile::HepmcFile(const std::filesystem::path& path) {
  const InputPaths checked({path});
  std::error_code is_pipe;
  if (const uint64_t size = file_size(path, is_pipe); !is_pipe) size_ = static_cast<double>(size);
  lines_.open(path);
}

bool HepmcFile::read_line() {
  if (std::exchange(is_held_, false)) return true;
  while (const std::optional<std::string_view> line = lines_.next()) {
    lines_.expect_intact();
    if (without_blanks(*line).empty()) continue;
    fields_.split(without_blanks(*line), ' ');
    return true;
  }
  if (!lines_.fault().empty()) throw MalformedLine(lines_.fault());
  if (!has_begun_)
    throw MalformedLine("this is no HepMC3 text: it has no HepMC::Asciiv3-START_EVENT_LISTING");
  if (is_listing_) throw MalformedLine("the file is cut short: it has no HepMC::Asciiv3-END_EVENT_LISTING");
  return false;
}

void HepmcFile::add_position(size_t field) {
  if (fields_.all.size() > field) {
    if (fields_.all.size() != field + 5 || fields_.all[field] != "@")
      throw MalformedLine("a position is '@' and four numbers");
    event_ += " @";
    for (const std::string_view text : std::span(fields_.all).subspan(field + 1))
      event_ += fmt::format(" {}", number_field(text, "the position", -1e30, 1e30));
  }
  event_ += '\n';
}

void HepmcFile::add_heading() {
  if (fields_.all.size() < 4) throw MalformedLine("an event starts with E, its number and two counts");
  first_line_ = lines_.line();
  promised_vertices_ = integer_field(fields_.all[2], "the number of vertices", 0, most_particles);
  promised_particles_ = integer_field(fields_.all[3], "the number of particles", 0, most_particles);
  vertices_ = 0;
  particles_ = 0;
  ends_.assign(promised_particles_ + 1, 0);
  places_.clear();
  event_ = fmt::format("E 0 {} {}", promised_vertices_, promised_particles_);
  add_position(4);
}

void HepmcFile::add_particle() {
  const std::vector<std::string_view>& all = fields_.all;
  if (all.size() != 10) throw MalformedLine(fmt::format("a particle has 10 fields, not {}", all.size()));
  const int64_t number = ++particles_;
  if (number > promised_particles_ ||
      integer_field(all[1], "the particle's number", 1, most_particles) != number)
    throw MalformedLine(fmt::format("expected particle {} of {}", number, promised_particles_));
  int64_t from = integer_field(all[2], "its mother or vertex", -INT32_MAX, promised_particles_);
  if (from < 0 && !places_.contains(from))
    throw MalformedLine(fmt::format("no vertex {} comes before this", from));
  // A vertex that has only one particle going in is not written.
  if (from > 0 && ends_[from] == 0) event_ += fmt::format("V {} 0 [{}]\n", ends_[from] = -++vertices_, from);
  if (from != 0) from = from < 0 ? places_[from] : ends_[from];
  const int64_t code = integer_field(all[3], "the PDG code", -INT32_MAX, INT32_MAX);
  const int64_t status = integer_field(all[9], "the status", -INT32_MAX, INT32_MAX);
  if (status == 1 && species(static_cast<int>(code)).code == 0)
    throw MalformedLine(fmt::format("unknown particle with the PDG code {} in the final state", code));
  event_ += fmt::format("P {} {} {}", number, from, code);
  for (const std::string_view text : std::span(all).subspan(4, 5))
    event_ += fmt::format(" {}", number_field(text, "the momentum or mass", -1e9, 1e9));
  event_ += fmt::format(" {}\n", status);
}

void HepmcFile::add_vertex() {
  const std::vector<std::string_view>& all = fields_.all;
  if (all.size() < 4 || !all[3].starts_with('[') || !all[3].ends_with(']'))
    throw MalformedLine("a vertex has a number, a status and its incoming particles, as in [1,2]");
  if (!places_.emplace(integer_field(all[1], "the vertex's number", -INT32_MAX, -1), -++vertices_).second)
    throw MalformedLine("this vertex comes twice");
  std::vector<int64_t> incoming;
  for (const auto part : std::views::split(all[3].substr(1, all[3].size() - 2), ',')) {
    incoming.push_back(
        integer_field({part.begin(), part.end()}, "an incoming particle", 1, promised_particles_));
    if (std::exchange(ends_[incoming.back()], -vertices_) != 0)
      throw MalformedLine(fmt::format("particle {} has ended in another vertex", incoming.back()));
  }
  if (incoming.empty()) throw MalformedLine("a vertex needs an incoming particle");
  event_ += fmt::format("V {} 0 [{}]", -vertices_, fmt::join(incoming, ","));
  add_position(4);
}

void HepmcFile::expect_whole_event() const {
  if (particles_ == promised_particles_ && vertices_ == promised_vertices_) return;
  throw MalformedLine(
      fmt::format("the event of line {} ends after {} of its {} particles and {} of its {} vertices",
                  first_line_, particles_, promised_particles_, vertices_, promised_vertices_));
}

std::optional<std::vector<Particle>> HepmcFile::next() try {
  event_.clear();
  while (read_line()) {
    const std::string_view key = fields_.all[0];
    if (!event_.empty() && (key == "E" || key.starts_with("HepMC::"))) {
      is_held_ = true;
      break;
    }
    if (key.starts_with("HepMC::IO_"))
      throw MalformedLine("this is HepMC2; have the generator write HepMC3, or convert the file");
    if (key.starts_with("HepMC::Asciiv3-")) {
      is_listing_ = key.ends_with("START_EVENT_LISTING");
      has_begun_ = has_begun_ || is_listing_;
      continue;
    }
    // A generator's own words may stand round the listing. Weights, tools and attributes are of no use here.
    const bool is_record = key == "E" || key == "P" || key == "V" || key == "U";
    if ((!is_listing_ && !is_record) || key.starts_with("HepMC::") || key == "W" || key == "T" ||
        key == "A" || key == "N")
      continue;
    if (!is_listing_)
      throw MalformedLine("this stands outside the listing that HepMC::Asciiv3-START_EVENT_LISTING opens");
    if (lines_.too_long())
      throw MalformedLine(fmt::format("a line has at most {} bytes", TextLines::max_bytes));
    if (!is_record) refuse_field(key, "the line's first field", "none of E, U, W, A, T, P and V");
    if (key == "E") {
      add_heading();
    } else if (event_.empty()) {
      throw MalformedLine("this comes before any event's E line");
    } else if (key == "U") {
      std::string units = fmt::format("{}\n", fmt::join(fields_.all, " "));
      for (char& c : units) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
      if (std::ranges::count(std::array{"U GEV MM\n", "U MEV MM\n", "U GEV CM\n", "U MEV CM\n"}, units) ==
              0 ||
          particles_ > 0)
        throw MalformedLine("the units are GEV or MEV, and MM or CM, and come before the particles");
      event_ += units;
    } else {
      key == "P" ? add_particle() : add_vertex();
    }
  }
  if (event_.empty()) return std::nullopt;
  expect_whole_event();

  std::istringstream text(event_ + "HepMC::Asciiv3-END_EVENT_LISTING\n");
  HepMC3::GenEvent event;
  if (!HepMC3::ReaderAscii(text).read_event(event))
    throw MalformedLine(fmt::format("the event of line {} cannot be read", first_line_));
  event.set_units(HepMC3::Units::MEV, HepMC3::Units::MM);
  return particles_of(event);
} catch (const MalformedLine& fault) {
  throw std::runtime_error(lines_.located(lines_.line(), fault.what()));
}

}  // namespace sluice
