#include "benchmarks/map_straw_finder.h"

namespace sluice::baseline {
namespace {

// Each plain cell adopts its plain neighbours' lowest state until none changes.
void settle_tracklets(StrawStates& states) {
  for (bool changed = true; changed;) {
    changed = false;
    for (auto& [tube, state] : states.tracklet) {
      for (const int neighbour : states.neighbours.at(tube)) {
        const auto other = states.tracklet.find(neighbour);
        if (other == states.tracklet.end() || other->second >= state) continue;
        state = other->second;
        changed = true;
      }
    }
  }
}

// Each ambiguous cell copies its neighbours' states until none changes.
void settle_junctions(StrawStates& states) {
  for (bool changed = true; changed;) {
    changed = false;
    for (auto& [tube, set] : states.touching) {
      const size_t before = set.size();
      for (const int neighbour : states.neighbours.at(tube)) {
        if (const auto other = states.touching.find(neighbour); other != states.touching.end()) {
          set.insert(other->second.begin(), other->second.end());
        } else {
          set.insert(states.tracklet.at(neighbour));
        }
      }
      changed |= set.size() != before;
    }
  }
}

// From the automaton's states to candidates.
class TrackletCombiner {
 public:
  TrackletCombiner(const Straws& straws, StrawEvent& event)
      : straws_(straws), event_(event), states_(event.states), tolerance_(1.001 * straws.tube_radius / 10) {
    for (const auto& [tube, label] : states_.tracklet) tracklets_[label].cells.push_back(tube);
    for (auto& [label, tracklet] : tracklets_) tracklet.beyond = set_beyond(tracklet.cells);
  }

  void combine(int first_layer) {
    for (const auto& [label, tracklet] : tracklets_) {
      if (straws_.layers[label] != first_layer) continue;
      std::vector<int> chain{label};
      extend(chain);
    }
    std::erase_if(chains_, [&](const std::set<int>& chain) { return !fits(cells_of(chain)); });
    add_ambiguous_cells();
    for (const std::set<int>& chain : chains_) add_candidate(cells_of(chain));
    add_leftovers();
  }

 private:
  struct Tracklet {
    std::vector<int> cells;
    const std::set<int>* beyond = nullptr;  // the tracklets at the junction after its exit
  };

  [[nodiscard]] const std::set<int>* first_junction(int tube) const {
    for (const int neighbour : states_.neighbours.at(tube)) {
      if (const auto found = states_.touching.find(neighbour); found != states_.touching.end())
        return &found->second;
    }
    return nullptr;
  }

  // The exit is the end of the highest degree and id. The first cell is it only if there is no other end.
  [[nodiscard]] const std::set<int>* set_beyond(const std::vector<int>& cells) const {
    const std::set<int>* beyond = nullptr;
    size_t best = 0;
    for (const int tube : cells) {
      const size_t degree = states_.neighbours.at(tube).size();
      const std::set<int>* junction = first_junction(tube);
      if ((degree > 1 && junction == nullptr) || degree < best) continue;
      beyond = junction;
      if (tube != cells.front()) best = degree;
    }
    return beyond;
  }

  void extend(std::vector<int>& chain) {
    if (++steps_ > MapStrawFinder::max_chain_steps) {
      event_.reached_bound = true;
      return;
    }
    const std::set<int>* next = tracklets_.at(chain.back()).beyond;
    if (next == nullptr ||
        std::any_of(chain.begin(), chain.end() - 1, [&](int label) { return next->contains(label); })) {
      if (chain.size() > 1) chains_.emplace(chain.begin(), chain.end());
      return;
    }
    for (const int label : *next) {
      if (label == chain.back()) continue;
      chain.push_back(label);
      extend(chain);
      chain.pop_back();
    }
  }

  [[nodiscard]] std::vector<int> cells_of(const std::set<int>& chain) const {
    std::vector<int> cells;
    for (const int label : chain) {
      const std::vector<int>& more = tracklets_.at(label).cells;
      cells.insert(cells.end(), more.begin(), more.end());
    }
    return cells;
  }

  // In cm, as in PandaRoot: the fitted plane depends on the unit.
  [[nodiscard]] Vector3 centre(int tube) const {
    return RiemannCircle::lifted(straws_.wires[tube].x / 10., straws_.wires[tube].y / 10.);
  }
  [[nodiscard]] bool is_axial(int tube) const {
    return straws_.wires[tube].dx_dz == 0 && straws_.wires[tube].dy_dz == 0;
  }
  [[nodiscard]] std::vector<Vector3> axial_centres(const std::vector<int>& cells) const {
    std::vector<Vector3> points;
    points.reserve(cells.size());
    for (const int tube : cells) {
      if (is_axial(tube)) points.push_back(centre(tube));
    }
    return points;
  }

  [[nodiscard]] bool fits(const std::vector<int>& cells) const {
    const std::vector<Vector3> points = axial_centres(cells);
    const auto circle = RiemannCircle::fit(points);
    return circle &&
           std::ranges::all_of(points, [&](const Vector3& p) { return circle->distance(p) <= tolerance_; });
  }

  void add_ambiguous_cells() {
    std::map<int, std::optional<RiemannCircle>> circles;  // of plain cells alone
    for (const auto& [label, tracklet] : tracklets_)
      circles.emplace_hint(circles.end(), label, RiemannCircle::fit(axial_centres(tracklet.cells)));
    for (const auto& [tube, set] : states_.touching) {
      if (set.empty() || set.size() > 2) continue;
      const std::optional<RiemannCircle>& circle = circles.at(*set.begin());
      if (set.size() == 1 || (circle && circle->distance(centre(tube)) <= tolerance_))
        tracklets_.at(*set.begin()).cells.push_back(tube);
    }
  }

  void add_candidate(const std::vector<int>& cells) {
    event_.candidates.push_back({{cells.begin(), cells.end()}, RiemannCircle::fit(axial_centres(cells))});
  }

  void add_leftovers() {
    std::set<int> chained;
    for (const std::set<int>& chain : chains_) chained.insert(chain.begin(), chain.end());
    for (const auto& [label, tracklet] : tracklets_) {
      if (chained.contains(label)) continue;
      if (std::ranges::count_if(tracklet.cells, [&](int tube) { return is_axial(tube); }) >= 3) {
        add_candidate(tracklet.cells);
        continue;
      }
      for (const int tube : tracklet.cells) {
        if (is_axial(tube)) give_to_nearest_chain(tube);
      }
    }
  }

  void give_to_nearest_chain(int tube) {
    const auto half = [&](int id) { return straws_.wires[id].x < 0; };
    StrawCandidate* nearest = nullptr;
    double least = tolerance_;
    for (StrawCandidate& chain : std::span(event_.candidates).first(chains_.size())) {
      if (!chain.circle || half(*chain.tubes.begin()) != half(tube)) continue;
      if (const double distance = chain.circle->distance(centre(tube)); distance < least) {
        least = distance;
        nearest = &chain;
      }
    }
    if (nearest != nullptr) nearest->tubes.insert(tube);
  }

  const Straws& straws_;
  StrawEvent& event_;
  const StrawStates& states_;
  double tolerance_;
  std::map<int, Tracklet> tracklets_;
  std::set<std::set<int>> chains_;
  int steps_ = 0;
};

}  // namespace

MapStrawFinder::MapStrawFinder(const Straws& straws) : straws_(straws) {
  for (int tube = 1; tube < straws.id_count; ++tube) {
    if (straws.wires[tube].half_length > 0) first_layer_ = std::min<int>(first_layer_, straws.layers[tube]);
  }
}

StrawStates MapStrawFinder::run_automaton(std::span<const stt::Isochrone> hits) const {
  StrawStates states;
  for (const stt::Isochrone& hit : hits) states.neighbours.try_emplace(hit.tube);
  for (auto& [tube, fired] : states.neighbours) {
    for (int link = straws_.first_link[tube]; link < straws_.first_link[tube + 1]; ++link) {
      if (states.neighbours.contains(straws_.neighbours[link])) fired.push_back(straws_.neighbours[link]);
    }
    if (fired.size() > 2) {
      states.touching.try_emplace(states.touching.end(), tube);
    } else if (!fired.empty()) {
      states.tracklet.try_emplace(states.tracklet.end(), tube, tube);
    }
  }
  settle_tracklets(states);
  settle_junctions(states);
  return states;
}

StrawEvent MapStrawFinder::find(std::span<const stt::Isochrone> hits) const {
  StrawEvent event{run_automaton(hits), {}};
  TrackletCombiner(straws_, event).combine(first_layer_);
  return event;
}

}  // namespace sluice::baseline
