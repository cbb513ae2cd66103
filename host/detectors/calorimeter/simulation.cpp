#include "host/detectors/calorimeter/simulation.h"

#include <tuple>

#include "host/detectors/calorimeter/truth.h"
#include "host/detectors/displacement.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/simulation/random.h"
#include "stream/error.h"

namespace sluice::calorimeter {
namespace {

// The margin is for the banks' headers.
static_assert((sizeof(Hit) + sizeof(int32_t)) * max_layers * Sample::max_layer_points + 100'000 <
              max_event_bytes);

struct LabelledHits {
  std::vector<Hit> hits;
  std::vector<int32_t> labels;
  std::vector<TrueShower> showers;

  void add(double x, double y, double weight, int layer, int32_t label) {
    hits.push_back({static_cast<float>(x), static_cast<float>(y), static_cast<float>(weight), layer});
    labels.push_back(label);
  }
};

LabelledHits draw_synthetic(int points, Random& random) {
  constexpr int group_size = 10;
  const int groups = (points - points / 20) / group_size;
  LabelledHits event;
  for (int layer = 0; layer < max_layers; ++layer) {
    for (int group = 0; group < groups; ++group) {
      const double x = random.uniform(-240, 240), y = random.uniform(-240, 240);
      for (int i = 0; i < group_size; ++i) {
        const auto [u, v] = random.normal_pair();
        event.add(x + 3 * u, y + 3 * v, 1, layer, layer * groups + group);
      }
    }
    for (int i = groups * group_size; i < points; ++i) {
      const double x = random.uniform(-250, 250), y = random.uniform(-250, 250);
      event.add(x, y, 1, layer, noise_label);
    }
  }
  return event;
}

// Builds showers from spots of energy, and sums the spots in cells.
class ShowerMaker {
 public:
  ShowerMaker(const Calorimeter& geometry, Random& random) : geometry_(geometry), random_(random) {
    for (int l = 0; l < geometry.layer_count; ++l) endcaps_[geometry.z[l] > 0 ? 1 : 0].push_back(l);
  }

  void add_shower() {
    const bool forward = endcaps_[0].empty() || (!endcaps_[1].empty() && random_.chance(0.5));
    const double energy = random_.log_uniform(10, 100);
    const double eta = random_.uniform(1.7, 2.7), phi = random_.azimuth();
    const bool is_photon = random_.chance(0.5);
    const Axis axis{endcaps_[forward ? 1 : 0], std::cos(phi) / std::sinh(eta), std::sin(phi) / std::sinh(eta),
                    static_cast<int32_t>(event_.showers.size())};
    event_.showers.push_back({static_cast<float>(energy), static_cast<float>(forward ? eta : -eta),
                              static_cast<float>(phi), is_photon ? 22 : 211 * random_.sign()});
    if (is_photon) return cascade(axis, energy, 0, 9 + 0.7 * std::log(energy), 0, 0, 0.45);

    // A pion ionises up to its first interaction. A few secondaries then share what is visible.
    const double start = random_.uniform(0, 20) + 2;
    for (int depth = 0; depth < static_cast<int>(start); ++depth)
      deposit(axis, depth, 0, 0, random_.erlang(4, 0.015));
    const double visible = energy * random_.uniform(0.7, 0.95);
    const double leading = random_.uniform(0.5, 0.9);
    cascade(axis, visible * leading, start, 9, 0, 0, 0.6);
    constexpr int secondaries = 3;
    for (int i = 0; i < secondaries; ++i) {
      const auto [u, v] = random_.normal_pair();
      cascade(axis, visible * (1 - leading) / secondaries, start + random_.exponential(5), 6, 2.5 * u,
              2.5 * v, 0.8);
    }
  }

  // Flat in eta, so denser near the beam.
  void add_noise() {
    constexpr double cells_per_layer = 30;
    for (int layer = 0; layer < geometry_.layer_count; ++layer) {
      for (int n = random_.poisson(cells_per_layer); n > 0; --n) {
        const double r = std::abs(geometry_.z[layer]) / std::sinh(random_.uniform(1.5, 3));
        const double phi = random_.azimuth();
        add_spot(layer, r * std::cos(phi), r * std::sin(phi), threshold + random_.exponential(0.015),
                 noise_label);
      }
    }
  }

  LabelledHits read_out() {
    // Stable, so that the sums do not depend on the library.
    std::ranges::stable_sort(spots_, {},
                             [](const Spot& s) { return std::tuple(s.layer, s.x, s.y, s.label); });
    for (size_t i = 0; i < spots_.size();) {
      const Spot& cell = spots_[i];
      const auto in_cell = [&] {
        return i < spots_.size() && spots_[i].layer == cell.layer && spots_[i].x == cell.x &&
               spots_[i].y == cell.y;
      };
      double total = 0, largest = 0;
      int32_t owner = noise_label;
      while (in_cell()) {
        const int32_t label = spots_[i].label;
        double part = 0;
        for (; in_cell() && spots_[i].label == label; ++i) part += spots_[i].energy;
        total += part;
        if (part > largest) owner = label;
        largest = std::max(largest, part);
      }
      if (total >= threshold) event_.add(cell.x, cell.y, total, cell.layer, owner);
    }
    return std::move(event_);
  }

 private:
  static constexpr double threshold = 0.01;  // GeV

  // A line from the origin, through the layers of one endcap.
  struct Axis {
    const std::vector<int>& layers;
    double x_slope, y_slope;
    int32_t label;
  };
  struct Spot {
    int layer;
    float x, y;  // of its cell's centre
    int32_t label;
    double energy;
  };

  // A gamma distribution in depth, which counts layers. Across, a core and a halo around (dx, dy).
  void cascade(const Axis& axis, double energy, double start, double length, double dx, double dy,
               double core) {
    constexpr double spot_energy = 0.02;
    for (int n = random_.poisson(energy / spot_energy); n > 0; --n) {
      const double depth = start + random_.erlang(5, length);
      const double r = random_.erlang(2, (random_.chance(0.85) ? 2 : 6) * core);
      const double phi = random_.azimuth();
      deposit(axis, static_cast<int>(depth), dx + r * std::cos(phi), dy + r * std::sin(phi),
              random_.erlang(4, spot_energy));
    }
  }

  void deposit(const Axis& axis, int depth, double dx, double dy, double energy) {
    if (depth >= std::ssize(axis.layers)) return;  // it leaks out of the back
    const int layer = axis.layers[depth];
    const double z = std::abs(geometry_.z[layer]);
    add_spot(layer, axis.x_slope * z + dx, axis.y_slope * z + dy, energy, axis.label);
  }

  // Silicon has squares of 1 cm. Scintillator has rings of tiles that grow with the radius.
  void add_spot(int layer, double x, double y, double energy, int32_t label) {
    const double r = std::hypot(x, y), inner = geometry_.silicon_radius[layer], step = geometry_.tile_angle;
    const auto middle = [](double value, double width) { return (std::floor(value / width) + 0.5) * width; };
    double cell_x = middle(x, 1), cell_y = middle(y, 1);
    if (r > inner) {
      const double ring = inner * std::exp(middle(std::log(r / inner), step));
      const double phi = middle(std::atan2(y, x), std::numbers::pi / std::round(std::numbers::pi / step));
      cell_x = ring * std::cos(phi);
      cell_y = ring * std::sin(phi);
    }
    spots_.push_back({layer, static_cast<float>(cell_x), static_cast<float>(cell_y), label, energy});
  }

  const Calorimeter& geometry_;
  Random& random_;
  std::array<std::vector<int>, 2> endcaps_;
  std::vector<Spot> spots_;
  LabelledHits event_;
};

LabelledHits draw_showers(const Calorimeter& geometry, double pile_up, Random& random) {
  constexpr double usual_showers = 40;
  ShowerMaker maker(geometry, random);
  for (long n = std::lround(usual_showers * pile_up); n > 0; --n) maker.add_shower();
  maker.add_noise();
  return maker.read_out();
}

// As layers read it out that have moved, or are dead or noisy.
LabelledHits spoiled(const LabelledHits& sound, const Adjustments::Part& state, Random& random) {
  constexpr int hits_of_noisy_layer = 8000;
  LabelledHits read{{}, {}, sound.showers};
  for (size_t i = 0; i < sound.hits.size(); ++i) {
    const Hit& hit = sound.hits[i];
    Vector3 at{hit.x, hit.y, 0};
    if (state.modules.contains(hit.layer))
      at = 1 / mm_per_unit * Move::of(state, hit.layer).nominal_point(mm_per_unit * at);
    if (!state.dead.has_source(hit.layer)) read.add(at.x, at.y, hit.weight, hit.layer, sound.labels[i]);
  }
  for (const int layer : state.noisy.sources) {
    for (int n = hits_of_noisy_layer; n > 0; --n) {
      const Vector3 at{random.uniform(-250, 250), random.uniform(-250, 250), 0};
      read.add(at.x, at.y, random.exponential(0.03), layer, noise_label);
    }
  }
  return read;
}

}  // namespace

Simulation::Simulation(const Calorimeter& geometry, const Sample& sample)
    : SimulatedEvents(sample.events), geometry_(geometry), sample_(sample) {
  if (!(sample.pile_up >= 0 && sample.pile_up <= Sample::max_pile_up)) {
    throw ConfigurationError(
        fmt::format("the pile-up must be from 0 to {}, not {}", Sample::max_pile_up, sample.pile_up));
  }
  if (sample.points < 0 || sample.points > Sample::max_layer_points) {
    throw ConfigurationError(
        fmt::format("--points: an event of {} MiB holds 0 to {} points per layer, not {}",
                    max_event_bytes >> 20, Sample::max_layer_points, sample.points));
  }
}

RawEvent Simulation::event(uint64_t index) {
  Random random(sample_.seed, index);
  const LabelledHits made = spoiled(sample_.synthetic ? draw_synthetic(sample_.points, random)
                                                      : draw_showers(geometry_, sample_.pile_up, random),
                                    sample_.state, random);
  banks_.clear();
  append_bank_array(banks_, hit_bank, bank_version, made.hits, hits_per_bank);
  append_bank_array(banks_, label_bank, bank_version, made.labels);
  append_bank_array(banks_, shower_bank, bank_version, made.showers);
  return RawEvent{banks_};
}

}  // namespace sluice::calorimeter
