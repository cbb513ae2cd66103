// Learns which surfaces follow which, from a fan of ideal tracks.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "host/detectors/barrel/description.h"

namespace sluice::hough {
namespace {

class RouteFinder {
 public:
  explicit RouteFinder(const Description& description)
      : tracker_(description.tracker),
        surfaces_(description.surfaces()),
        tubes_(description.tubes),
        n_(tracker_.count),
        seen_(static_cast<size_t>(Routes::levels) * 2 * n_ * Routes::bands * n_),
        gaps_(static_cast<size_t>(n_) * n_),
        before_(n_) {}

  std::shared_ptr<const Routes> find() {
    tracker_.is_telescope != 0 ? follow_beam() : follow_collisions();
    put_in_order();
    for (int s = 0; s < n_; ++s) {
      for (int band = 0; band < Routes::bands; ++band) list_choices(s, band);
      for (int other = 0; other < n_; ++other) {
        if (gaps_[s * n_ + other].tracks > 0)
          routes_->between[s][other] = routes_->between[other][s] = gaps_[s * n_ + other].mean();
      }
      for (const int depth : routes_->depth[s]) routes_->depths[s] |= depth < 31 ? 1 << depth : 0;
      routes_->inside[s] = before_[s].mean();
      if (surfaces_[s].half_depth > 0) routes_->has_overlaps = 1;
      if (surfaces_[s].shape != Surface::cylinder && tracker_.is_telescope == 0) routes_->has_discs = 1;
    }
    return routes_;
  }

 private:
  struct Meeting {
    double arc;
    int surface;  // -1 for a tube
    int band;
    double r, material;
  };

  // The material of the tracks that pass the fewest surfaces on the way.
  struct Gap {
    int skipped = INT32_MAX, tracks = 0;
    double material = 0;

    void add(int surfaces, double path) {
      if (surfaces < skipped) *this = {surfaces, 0, 0};
      if (surfaces == skipped) ++tracks, material += path;
    }
    [[nodiscard]] float mean() const { return tracks > 0 ? static_cast<float>(material / tracks) : 0; }
  };

  // A telescope's planes come in the order of z, and the search checks their edges.
  void follow_beam() {
    for (int band = 0; band < Routes::bands; ++band) {
      std::vector<Meeting> route;
      route.reserve(n_);
      for (int s = 0; s < n_; ++s)
        route.push_back({surfaces_[s].position, s, band, surfaces_[s].position, surfaces_[s].thickness});
      std::ranges::stable_sort(route, {}, &Meeting::arc);
      learn(route);
      for (int i = 0; i < n_; ++i) routes_->depth[route[i].surface][band] = i;
      routes_->first_position = static_cast<float>(route.front().r);
      routes_->main_depth = std::max(2 * n_ / 5, 1);
      routes_->main_radius = static_cast<float>(route[routes_->main_depth].r);
    }
  }

  void follow_collisions() {
    double widest = 0;
    for (const Surface& surface : surfaces_)
      widest = std::max<double>(widest, surface.shape == Surface::cylinder ? surface.position : surface.high);
    const double max_z0 = std::max(4.5 * tracker_.beam_length + 10, 0.15 * widest);
    for (int step = -300; step <= 300; ++step) {
      const double slope = std::sinh(0.02 * (step + 0.25));
      for (const double z0 : {-1., -0.5, 0., 0.5, 1.}) {
        for (const double bend : {0., 1.8, 4., 9.}) learn(route_of(z0 * max_z0, slope, bend / widest));
      }
    }
    for (int s = 0; s < n_; ++s) {
      const Surface& surface = surfaces_[s];
      for (int band = 0; band < Routes::bands; ++band) {
        const double along = std::lerp<double>(surface.low, surface.high, (band + 0.5) / Routes::bands);
        const auto route = sensors_of(route_of(
            0, surface.shape == Surface::cylinder ? along / surface.position : surface.position / along, 0));
        routes_->depth[s][band] =
            static_cast<int>(std::ranges::find(route, s, &Meeting::surface) - route.begin());
      }
    }
    int longest = 0;
    for (int s = 0; s < n_; ++s) longest = std::max(longest, std::ranges::max(routes_->depth[s]) + 1);
    routes_->main_depth = std::clamp(2 * longest / 5, 1, 4);
    // Between the radii of the pivots, so that all are near it.
    double sum = 0;
    int pivots = 0;
    for (double eta = -4; eta < 4; eta += 0.125) {
      const auto route = sensors_of(route_of(0, std::sinh(eta + 0.06), 0));
      for (int depth = 1; depth <= routes_->main_depth && depth + 1 < std::ssize(route); ++depth)
        sum += route[depth].r, ++pivots;
    }
    routes_->main_radius = static_cast<float>(sum / std::max(pivots, 1));
  }

  static std::vector<Meeting> sensors_of(std::vector<Meeting> route) {
    std::erase_if(route, [](const Meeting& meeting) { return meeting.surface < 0; });
    return route;
  }

  // On its first way out, in a uniform field.
  [[nodiscard]] std::vector<Meeting> route_of(double z0, double slope, double curvature) const {
    const double half_k = std::max(curvature / 2, 1e-12), secant = std::hypot(1, slope);
    std::vector<Meeting> route;
    const auto meet = [&](int s, double arc, double r, double along, double thickness) {
      const double place = s < 0 ? 0 : (along - surfaces_[s].low) / (surfaces_[s].high - surfaces_[s].low);
      if (place >= 0 && place < 1)
        route.push_back({arc, s, static_cast<int>(place * Routes::bands), r, thickness * secant});
    };
    const auto meet_cylinder = [&](int s, double r, double thickness) {
      if (half_k * r > 0.97) return;
      const double arc = curvature > 0 ? std::asin(half_k * r) / half_k : r;
      meet(s, arc, r, z0 + slope * arc, thickness);
    };
    for (int s = 0; s < n_; ++s) {
      const Surface& surface = surfaces_[s];
      if (surface.shape == Surface::cylinder) {
        meet_cylinder(s, surface.position, surface.thickness);
      } else if (const double arc = (surface.position - z0) / slope;
                 arc > 0 && half_k * arc < 1.4 && slope * surface.position > 0) {
        const double r = curvature > 0 ? std::sin(half_k * arc) / half_k : arc;
        meet(s, arc, r, r, surface.thickness / std::max(std::abs(slope), 0.1));
      }
    }
    for (const Tube& tube : tubes_) meet_cylinder(-1, tube.radius, tube.thickness);
    std::ranges::sort(route, {},
                      [](const Meeting& meeting) { return std::pair{meeting.arc, meeting.surface}; });
    return route;
  }

  [[nodiscard]] int* seen(int level, int way, int surface, int band) {
    return &seen_[static_cast<size_t>(((level * 2 + way) * n_ + surface) * Routes::bands + band) * n_];
  }

  void learn(const std::vector<Meeting>& route) {
    int crossed = 0;
    double inside = 0;
    for (auto from = route.begin(); from != route.end(); inside += from++->material) {
      if (from->surface < 0) continue;
      before_[from->surface].add(crossed++, inside);
      int level = 0;
      double material = 0;
      for (auto to = from + 1; to != route.end() && level <= Routes::levels; material += to++->material) {
        if (to->surface < 0) continue;
        gaps_[from->surface * n_ + to->surface].add(level, material);
        if (level < Routes::levels) {
          ++seen(level, Routes::outwards, from->surface, from->band)[to->surface];
          ++seen(level, Routes::inwards, to->surface, to->band)[from->surface];
        }
        ++level;
      }
    }
    routes_->deepest = std::max(routes_->deepest, crossed);
  }

  // Each surface comes after all that any track meets before it.
  void put_in_order() {
    std::vector<int> rank(n_), by_rank(n_);
    for (int turn = 0; turn < n_; ++turn) {
      for (int pair = 0; pair < n_ * n_; ++pair) {
        if (gaps_[pair].tracks > 0) rank[pair % n_] = std::max(rank[pair % n_], rank[pair / n_] + 1);
      }
    }
    std::iota(by_rank.begin(), by_rank.end(), 0);
    std::ranges::stable_sort(by_rank, {}, [&](int s) { return rank[s]; });
    for (int place = 0; place < n_; ++place) routes_->order[by_rank[place]] = place;
  }

  void list_choices(int s, int band) {
    for (int level = 0; level < Routes::levels; ++level) {
      for (const int way : {Routes::inwards, Routes::outwards}) {
        const int* tracks = seen(level, way, s, band);
        std::vector<int> choices;
        for (int other = 0; other < n_; ++other) {
          if (tracks[other] > 0) choices.push_back(other);
        }
        std::ranges::stable_sort(choices, {}, [&](int other) { return -tracks[other]; });
        choices.resize(std::min<size_t>(choices.size(), Routes::most_choices));
        std::ranges::sort(choices, {}, [&](int other) {
          return way == Routes::outwards ? routes_->order[other] : -routes_->order[other];
        });
        for (size_t i = 0; i < choices.size(); ++i)
          routes_->choices[level][way][s][band][i / 4] |= (choices[i] + 1) << 8 * (i % 4);
      }
    }
  }

  const Tracker& tracker_;
  std::span<const Surface> surfaces_;
  std::span<const Tube> tubes_;
  int n_;
  std::vector<int> seen_;  // how many tracks went from a band to a surface
  std::vector<Gap> gaps_, before_;
  std::shared_ptr<Routes> routes_ = std::make_shared<Routes>();
};

}  // namespace

std::shared_ptr<const Routes> find_routes(const Description& description) {
  return RouteFinder(description).find();
}

}  // namespace sluice::hough
