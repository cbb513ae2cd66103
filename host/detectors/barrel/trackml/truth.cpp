#include "host/detectors/barrel/trackml/truth.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "host/detectors/barrel/trackml/table.h"
#include "host/io/text/numbers.h"

namespace sluice::trackml {
namespace {

// A particle's id is one column, or in newer files of ACTS the five that older ones pack into it.
class ParticleIdColumns {
 public:
  void find_in(const CsvTable& table) {
    is_split_ = !table.find({"particle_id"}) && table.find({parts[0].first});
    for (size_t p = 0; p < (is_split_ ? parts.size() : 1); ++p)
      columns_[p] = table.require({is_split_ ? parts[p].first : "particle_id"});
  }

  [[nodiscard]] int64_t read(const CsvTable& table) const {
    if (!is_split_) return read_whole(table);
    int64_t id = 0;
    for (size_t p = 0; p < parts.size(); ++p)
      id = id << parts[p].second | table.integer(columns_[p], 0, (1 << parts[p].second) - 1);
    return id;
  }

  static bool is_secondary_in_acts(int64_t id) { return (id >> 16 & 0xFF) != 0; }

 private:
  // With their bits, from the highest below the sign.
  static constexpr auto parts =
      std::to_array<std::pair<std::string_view, int>>({{"particle_id_pv", 11},
                                                       {"particle_id_sv", 12},
                                                       {"particle_id_part", 16},
                                                       {"particle_id_gen", 8},
                                                       {"particle_id_subpart", 16}});

  [[nodiscard]] int64_t read_whole(const CsvTable& table) const {
    try {
      return table.integer(columns_[0], 0, INT64_MAX);
    } catch (const MalformedLine& error) {
      const std::string_view text = table.field(columns_[0]);
      if (parse_field<double>(text).value_or(0) < 0)
        refuse_field(text, "particle_id", "negative; noise is 0");
      // Spreadsheets round them.
      throw MalformedLine(
          fmt::format("{}; write all of an id's digits, with no point or exponent", error.what()));
    }
  }

  std::array<size_t, parts.size()> columns_{};
  bool is_split_ = false;
};

// What tells how a file's ids were damaged.
struct ParticleIdSummary {
  void add(int64_t id) {
    largest = std::max(largest, id);
    while (id >= digits_16 && id % 10 == 0) id /= 10;
    has_16_digits = has_16_digits || id >= digits_16;
  }
  [[nodiscard]] bool looks_rounded() const { return largest >= digits_16 && !has_16_digits; }

  static constexpr int64_t digits_16 = 1'000'000'000'000'000;
  int64_t largest = 0;
  bool has_16_digits = false;  // before the zeros at an id's end
};

// A selection of particles lacks some of the truth's, and a selection of hits leaves `strangers`: charged
// particles that the truth lacks. So neither alone is a fault.
void judge_missing_particles(const std::filesystem::path& file, const TruthTable& truth,
                             const std::unordered_set<int64_t>& seen, const ParticleIdSummary& listed,
                             size_t strangers, const TextOptions& options) {
  ParticleIdSummary in_truth;
  size_t missing = 0, beyond_last = 0, earlier = 0, missing_earlier = 0;
  for (const auto& [id, number] : truth.number_of_particle) {
    in_truth.add(id);
    // TrackML's rows rise only by collision, which is in the id's top bits.
    const bool is_earlier = id >> 52 < listed.largest >> 52;
    if (is_earlier) ++earlier;
    // ACTS's initial particles are the primaries.
    if (seen.contains(id) || (truth.is_of_acts && ParticleIdColumns::is_secondary_in_acts(id))) continue;
    ++missing;
    if (id > listed.largest) ++beyond_last;
    if (is_earlier) ++missing_earlier;
  }
  if (missing == 0) return;
  const std::string lack = fmt::format("{}: it lacks {} of the {} particles that have hits", file.string(),
                                       missing, truth.number_of_particle.size());
  if (strangers > 0 && listed.looks_rounded() != in_truth.looks_rounded()) {
    throw DamagedFile(fmt::format("{}, since {} ids are cut to 15 digits, as by a spreadsheet", lack,
                                  listed.looks_rounded() ? "its" : "the truth's"));
  }
  if (seen.empty()) throw DamagedFile(file.string() + ": it has none of the truth file's particles");
  constexpr size_t a_few = 5;
  if (missing > a_few && std::min(missing, strangers) > seen.size())
    throw DamagedFile(lack + ", and most of its own have none, so it is of another event");
  if (missing > a_few && (beyond_last == missing || (earlier > a_few && missing_earlier == 0)))
    throw DamagedFile(lack + ", all from where it ends, so it is cut short");
  if (options.warning) options.warning(lack + "; they count in no efficiency");
}

}  // namespace

TruthTable read_truth(const std::filesystem::path& file, const TextOptions& options) {
  TruthTable truth;
  ParticleIdColumns particle;
  std::optional<size_t> hit;     // ACTS's hits are named by their rows
  std::optional<size_t> weight;  // only the score needs it
  const auto find_columns = [&](const CsvTable& table) {
    truth.is_of_acts = is_of_acts_hits(table);
    if (!truth.is_of_acts) hit = table.require({"hit_id"});
    particle.find_in(table);
    weight = table.find({"weight"});
  };
  read_table(
      file, find_columns,
      [&](const CsvTable& table) {
        if (truth.labels.size() == hough::max_hits)
          throw MalformedLine(fmt::format("the event has more than {} hits", hough::max_hits));
        const int32_t id = hit ? hit_id_in(table, *hit) : static_cast<int32_t>(truth.labels.size());
        if (!truth.row_of_hit.emplace(id, truth.labels.size()).second)
          throw MalformedLine(fmt::format("hit_id {} is repeated", id));
        const int64_t name = particle.read(table);
        auto& numbers = truth.number_of_particle;
        const int32_t number = name == 0 ? -1 : numbers.try_emplace(name, numbers.size()).first->second;
        truth.labels.push_back({number, weight ? table.real(*weight, 0, 1e9F) : 0});
      },
      options);
  return truth;
}

std::vector<hough::Label> labels_of(const hough::EventHits& hits, const TruthTable& truth,
                                    const std::filesystem::path& file) {
  std::vector<hough::Label> labels(hits.size());
  for (size_t row = 0; row < hits.size(); ++row) {
    const auto found = truth.row_of_hit.find(hits.id(row));
    if (found == truth.row_of_hit.end())
      throw DamagedFile(fmt::format("{}: it has no row for hit {}", file.string(), hits.id(row)));
    labels[row] = truth.labels[found->second];
  }
  if (truth.labels.size() != hits.size()) {
    throw DamagedFile(fmt::format("{}: it has {} rows, but the hits file has {}", file.string(),
                                  truth.labels.size(), hits.size()));
  }
  return labels;
}

std::vector<hough::TrueParticle> read_particles(const std::filesystem::path& file, const TruthTable& truth,
                                                const TextOptions& options) {
  ParticleIdColumns id;
  size_t charge = 0;
  std::array<size_t, 3> vertex{}, momentum{};
  const auto find_columns = [&](CsvTable& table) {
    id.find_in(table);
    vertex = {table.require({"vx"}), table.require({"vy"}), table.require({"vz"})};
    momentum = {table.require({"px"}), table.require({"py"}), table.require({"pz"})};
    charge = table.require({"q"});
    for (const size_t column : vertex) table.in_unit("mm", column);
    for (const size_t column : momentum) table.in_unit("GeV", column);
  };
  std::vector<hough::TrueParticle> particles(truth.number_of_particle.size());
  std::unordered_set<int64_t> seen;
  ParticleIdSummary listed;
  size_t strangers = 0;
  read_table(
      file, find_columns,
      [&](const CsvTable& table) {
        constexpr float mev_per_gev = 1000, max_gev = 1e9F;
        const auto place = [&](int axis) {
          return table.real(vertex[axis], -max_coordinate, max_coordinate);
        };
        const auto mev = [&](int axis) {
          return mev_per_gev * table.real(momentum[axis], -max_gev, max_gev);
        };
        const int64_t name = id.read(table);
        const hough::TrueParticle particle{place(0),
                                           place(1),
                                           place(2),
                                           mev(0),
                                           mev(1),
                                           mev(2),
                                           static_cast<int32_t>(std::lround(table.real(charge, -100, 100)))};
        const auto found = truth.number_of_particle.find(name);
        listed.add(name);
        if (found == truth.number_of_particle.end()) {
          if (particle.charge != 0) ++strangers;
          return;
        }
        if (!seen.insert(name).second) throw MalformedLine(fmt::format("particle_id {} is repeated", name));
        particles[found->second] = particle;
      },
      options);
  judge_missing_particles(file, truth, seen, listed, strangers, options);
  return particles;
}

}  // namespace sluice::trackml
