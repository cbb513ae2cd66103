// What of a detector can change from one run to the next. docs/fill.md has the file that sets it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sluice {

// What a detector lets conditions name.
struct Adjustable {
  struct Part {
    std::string name;
    std::vector<uint8_t> bank_types;
    // The source of each bin of its hits per source, or -1. Each way of numbering them has a list, and their
    // bins follow each other.
    std::vector<std::vector<int>> numberings;
    uint16_t source_bits = 0;  // not 0 if its sources are those of its banks
    int32_t first_channel = 0, last_channel = -1, channel_bits = -1;
    int modules = 0;
    std::vector<std::string> freedoms{"x", "y", "z", "rx", "ry", "rz"};  // of a module
    // Those that count its hits, and those that go on to measure the beam: each a TYPE or
    // TYPE.PARAMETER=VALUE.
    std::vector<std::string> algorithms{}, beam_algorithms{};
  };

  std::vector<Part> parts{};
  bool has_polarity = false;
  double beam_reach = 0;  // how far the beam may be from the axis in x and y; 0 if it has none

  // Null if there is none of that name.
  [[nodiscard]] const Part* find(const std::string& name) const;
};

// The dead sources and channels of a part, or its noisy ones.
struct Faulty {
  std::vector<int> sources;    // rising
  std::vector<int32_t> edges;  // rising: the first channel of each range, and the one after its last
  uint32_t share = 0;          // of 2^32: a fixed random choice of more channels

  [[nodiscard]] bool has_source(int source) const;
  [[nodiscard]] bool has_channel(int32_t channel) const;
  [[nodiscard]] bool has_channels() const { return !edges.empty() || share > 0; }
  // Ranges may come in any order, and overlap.
  void add_ranges(std::vector<std::array<int32_t, 2>> ranges);
};

// A module turns about the x, y and z axes through its centre on the beam line, and then shifts.
struct Displacement {
  double x = 0, y = 0, z = 0, rx = 0, ry = 0, rz = 0;
};

struct Adjustments {
  struct Part {
    Faulty dead, noisy;
    std::map<int, Displacement> modules;

    // Reconstruction leaves out both kinds.
    [[nodiscard]] Faulty masked() const;
  };

  std::optional<float> polarity;  // -1 or 1
  std::array<std::optional<double>, 2> beam;
  std::map<std::string, Part> parts;

  // An empty one if it is not named.
  [[nodiscard]] const Part& part(const std::string& name) const;
  [[nodiscard]] std::array<double, 2> beam_or(double x, double y) const {
    return {beam[0].value_or(x), beam[1].value_or(y)};
  }
};

}  // namespace sluice
