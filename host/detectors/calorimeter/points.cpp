#include "host/detectors/calorimeter/points.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "device/clue/collections.h"
#include "device/clue/readout.h"
#include "stream/huge_pages.h"

namespace sluice {
namespace {

class PointEvent final : public EventSource {
 public:
  explicit PointEvent(const PointArrays& points) {
    using namespace calorimeter;
    const size_t n = points.size, d = points.dimensions, more = std::max<size_t>(d, 2) - 2;
    banks_.reserve((n * (sizeof(Hit) + more * sizeof(float))) * 1001 / 1000 + 64);
    prefer_huge_pages({banks_.data(), banks_.capacity()});
    const auto coordinate = [&](size_t row, size_t c) {
      const float value = c < d ? points.coordinates[row * d + c] : 0;
      if (!(std::abs(value) <= max_coordinate))
        throw ConfigurationError(fmt::format("points: row {}, column {}: {} is not a number within {:g} of 0",
                                             row, c, value, max_coordinate));
      return value;
    };
    bool is_plain = d == 2;
    append<Hit>(hit_bank, n, hits_per_bank, [&](size_t row) {
      const Hit hit{coordinate(row, 0), coordinate(row, 1),
                    points.weights != nullptr ? points.weights[row] : 1,
                    points.layers != nullptr ? points.layers[row] : 0};
      if (!(hit.weight >= 0 && hit.weight <= max_weight))
        throw ConfigurationError(
            fmt::format("weights: row {}: {} is not a number from 0 to {:g}", row, hit.weight, max_weight));
      is_plain = is_plain && hit.layer >= 0 && hit.layer < max_layers;
      return hit;
    });
    if (is_plain) return;
    size_t point = 0, c = 1;
    append<float>(coordinate_bank, 1 + n * more, coordinates_per_bank, [&](size_t i) {
      if (i == 0) return static_cast<float>(d);
      if (++c == d) ++point, c = 2;
      return coordinate(point, c);
    });
  }

  std::optional<RawEvent> next() override {
    return std::exchange(is_given_, true) ? std::nullopt : std::optional(RawEvent{.banks = banks_});
  }

 private:
  // As append_bank_array, but a bank at a time, so that the caller's arrays are copied only once.
  template <class Row, class Make>
  void append(uint8_t type, size_t n, size_t per_bank, Make make) {
    std::vector<Row> rows(std::min(n, per_bank));
    for (size_t first = 0; first < n || first == 0; first += per_bank) {
      rows.resize(std::min(n - first, per_bank));
      for (size_t i = 0; i < rows.size(); ++i) rows[i] = make(first + i);
      append_bank(banks_, {type, calorimeter::bank_version, static_cast<uint16_t>(first / per_bank),
                           std::as_bytes(std::span(rows))});
    }
  }

  std::vector<std::byte> banks_;
  bool is_given_ = false;
};

struct PointSink final : Sink {
  explicit PointSink(const Sequence& of) : sequence(of), slot(of.find_output(1, "points")) {}

  void event(const EventResult& result) override {
    if (result.flag) throw ConfigurationError(sequence.explain(result.flag));
    const auto in = result.read<CluePoints>(slot);
    const auto all = [&]<class T>(const T* column) {
      std::vector<T> values;
      values.reserve(in.size);
      prefer_huge_pages({reinterpret_cast<std::byte*>(values.data()), in.size * sizeof(T)});
      values.assign(column, column + in.size);
      return values;
    };
    points = {all(in.rho), all(in.delta), all(in.nearestHigher), all(in.isSeed), all(in.clusterId)};
  }

  const Sequence& sequence;
  int slot;
  ClusteredPoints points;
};

}  // namespace

ClusteredPoints cluster_points(const Backend& backend, const PointArrays& points,
                               const std::map<std::string, Setting>& parameters) {
  if (points.dimensions < 1 || points.dimensions > calorimeter::max_dimensions)
    throw ConfigurationError(fmt::format("points: they have {} coordinates, and not 1 to {}",
                                         points.dimensions, calorimeter::max_dimensions));
  constexpr size_t each = calorimeter::coordinates_per_point;
  const size_t share = std::max<size_t>(points.dimensions, each + 2) - 2,
               room = (points.size * share + each - 1) / each;
  if (room > calorimeter::max_points)
    throw ConfigurationError(fmt::format("points: there are {}, and the limit in {} dimensions is {}",
                                         points.size, points.dimensions,
                                         calorimeter::max_points * each / share));
  const SequenceFile file{"clue",
                          "calorimeter",
                          {{"calorimeter_decode",
                            "calorimeter_decode",
                            "clue",
                            {{"max_points", {std::max(static_cast<double>(room), 1.), "clue"}}}},
                           {"clue", "clue", "clue", parameters}}};
  const Engine engine(backend, file,
                      {.streams = 1,
                       .batch_events = 1,
                       .binds_threads = false,
                       .replays_graphs = false,
                       .job = {.events = 1, .keeps_collections = true, .fills_memory = points.size > 50'000},
                       .readers = 1});
  PointEvent event(points);
  PointSink sink(engine.sequence());
  engine.run(event, {}, {.keep_collections = true, .kept_slots = {sink.slot}}, {&sink});
  return std::move(sink.points);
}

}  // namespace sluice
