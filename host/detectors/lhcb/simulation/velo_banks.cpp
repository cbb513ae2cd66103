#include "host/detectors/lhcb/simulation/velo_banks.h"

#include <algorithm>
#include <span>

#include "device/common/bank_versions.h"
#include "stream/raw_event.h"

namespace sluice {
namespace {

using Pixels = std::span<const FiredPixel>;  // of one sensor, sorted

bool same_place(const FiredPixel& a, const FiredPixel& b) { return a.column == b.column && a.row == b.row; }

// Visits the entries in a box, borders included, that lies near entry `near`.
template <class Visit>
void for_each_in_box(Pixels pixels, size_t near, int first_column, int last_column, int first_row,
                     int last_row, const Visit& visit) {
  size_t i = near;
  while (i > 0 && pixels[i - 1].column >= first_column) --i;
  for (; i < pixels.size() && pixels[i].column <= last_column; ++i) {
    if (pixels[i].column >= first_column && pixels[i].row >= first_row && pixels[i].row <= last_row) visit(i);
  }
}

struct PixelSums {
  int count = 0, columns = 0, rows = 0;
};

// A pixel that several particles fired counts once.
PixelSums sum_pixels(Pixels pixels, std::span<const size_t> members) {
  PixelSums sums;
  for (const size_t i : members) {
    if (i > 0 && same_place(pixels[i - 1], pixels[i])) continue;
    ++sums.count;
    sums.columns += pixels[i].column;
    sums.rows += pixels[i].row;
  }
  return sums;
}

uint32_t lhcb_id(int sensor, int column, int row) {
  return velo::lhcb_id_prefix | sensor << 18 | column << 8 | row;
}

void link_connected_pixels(int sensor, Pixels pixels, std::vector<HitLink>& links) {
  std::vector<bool> taken(pixels.size());
  std::vector<size_t> members;
  for (size_t seed = 0; seed < pixels.size(); ++seed) {
    if (taken[seed]) continue;
    taken[seed] = true;
    members.assign(1, seed);
    for (size_t next = 0; next < members.size(); ++next) {
      const FiredPixel& at = pixels[members[next]];
      for_each_in_box(pixels, members[next], at.column - 1, at.column + 1, at.row - 1, at.row + 1,
                      [&](size_t i) {
                        if (!taken[i]) members.push_back(i);
                        taken[i] = true;
                      });
    }
    const PixelSums sums = sum_pixels(pixels, members);
    const uint32_t id = lhcb_id(sensor, sums.columns / sums.count, sums.rows / sums.count);
    for (const size_t i : members) links.push_back({pixels[i].particle, id});
  }
}

void pack_super_pixels(Pixels pixels, std::vector<uint32_t>& words) {
  constexpr uint32_t isolated = 1U << 31;
  const auto address = [](const FiredPixel& pixel) { return (pixel.column / 2) << 6 | pixel.row / 4; };
  for (size_t i = 0; i < pixels.size(); ++i) {
    const int column = pixels[i].column / 2 * 2;
    const int row = pixels[i].row / 4 * 4;
    uint32_t word = isolated | address(pixels[i]) << 8;
    bool first_of_block = true;
    for_each_in_box(pixels, i, column - 2, column + 3, row - 4, row + 7, [&](size_t other) {
      if (address(pixels[other]) != address(pixels[i])) {
        word &= ~isolated;
        return;
      }
      word |= 1U << (pixels[other].column % 2 * 4 + pixels[other].row % 4);
      if (other < i) first_of_block = false;
    });
    if (first_of_block) words.push_back(word);
  }
}

// The FPGAs look for a cluster's lower left corner: a fired pixel, or an empty one between two diagonal
// neighbours, with nothing fired to its left or below. `near` is an entry in the corner's column.
bool is_retina_corner(Pixels pixels, size_t near, int column, int row) {
  const auto bit = [](int right, int up) { return 1U << (4 * (right + 1) + up + 1); };
  uint32_t fired = 0;
  for_each_in_box(pixels, near, column - 1, column + 2, row - 1, row + 2,
                  [&](size_t i) { fired |= bit(pixels[i].column - column, pixels[i].row - row); });
  if ((fired & (bit(-1, -1) | bit(-1, 0) | bit(-1, 1) | bit(0, -1) | bit(1, -1))) != 0) return false;
  if ((fired & bit(0, 0)) != 0) return true;
  return (fired & bit(0, 1)) != 0 && (fired & bit(1, 0)) != 0 && (fired & (bit(-1, 2) | bit(2, -1))) == 0;
}

// A cluster is what lies in the 3 x 3 pixels at a corner, so a larger one is cut short or split.
void find_retina_clusters(int sensor, Pixels pixels, std::vector<uint32_t>& words,
                          std::vector<HitLink>& links) {
  std::vector<size_t> members;
  for (size_t seed = 0; seed < pixels.size(); ++seed) {
    const int column = pixels[seed].column;
    int row = pixels[seed].row;
    // A fired pixel directly below, or the same one, has had its turn as a corner.
    if (seed > 0 && pixels[seed - 1].column == column && pixels[seed - 1].row >= row - 1) continue;
    if (!is_retina_corner(pixels, seed, column, row)) {
      --row;
      if (!is_retina_corner(pixels, seed, column, row)) continue;
    }

    members.clear();
    for_each_in_box(pixels, seed, column, column + 2, row, row + 2, [&](size_t i) { members.push_back(i); });
    const PixelSums sums = sum_pixels(pixels, members);
    const auto in_quarters = [&](int sum) { return (8 * sum + sums.count) / (2 * sums.count); };
    const int x = in_quarters(sums.columns);
    const int y = in_quarters(sums.rows);
    const auto word = static_cast<uint32_t>(x << 10 | y);
    // A zero word would be taken for filler.
    if (word == 0 || std::ranges::find(words, word) != words.end()) continue;
    words.push_back(word);
    const uint32_t id =
        lhcb_id(sensor, x / 4, y / 4) | (y % 4 != 0 ? 1U << 26 : 0) | (x % 4 != 0 ? 1U << 27 : 0);
    for (const size_t i : members) links.push_back({pixels[i].particle, id});
  }
}

template <class Fill>
void append_sensor_banks(std::vector<std::byte>& banks, uint8_t type, uint8_t version, FiredPixels& pixels,
                         const Fill& fill) {
  std::vector<uint32_t> words;
  for (int sensor = 0; sensor < velo::sensors; ++sensor) {
    std::ranges::sort(pixels[sensor]);
    words.clear();
    fill(sensor, words);
    words.insert(words.begin(), static_cast<uint32_t>(words.size()));
    append_bank(banks, {type, version, static_cast<uint16_t>(sensor), std::as_bytes(std::span(words))});
  }
}

}  // namespace

std::vector<HitLink> append_pixel_banks(std::vector<std::byte>& banks, FiredPixels& pixels) {
  std::vector<HitLink> links;
  append_sensor_banks(banks, velo::pixel_bank, velo::pixel_version, pixels,
                      [&](int sensor, std::vector<uint32_t>& words) {
                        pack_super_pixels(pixels[sensor], words);
                        link_connected_pixels(sensor, pixels[sensor], links);
                      });
  return links;
}

std::vector<HitLink> append_retina_banks(std::vector<std::byte>& banks, FiredPixels& pixels,
                                         bool is_recorded) {
  std::vector<HitLink> links;
  if (is_recorded) {
    for (int board = 0; board < velo::sensors / 2; ++board) {
      std::vector<uint32_t> words;
      for (const int sensor : {2 * board, 2 * board + 1}) {
        const size_t first = words.size();
        std::ranges::sort(pixels[sensor]);
        find_retina_clusters(sensor, pixels[sensor], words, links);
        constexpr uint32_t second = 1 << velo::second_sensor_bit;
        for (uint32_t& word : std::span(words).subspan(first))
          word = (word & ~second) | (sensor % 2 == 1 ? second : 0);
      }
      const auto source = static_cast<uint16_t>((2 + board / 2 % 2) << system_shift | board);
      append_bank(banks,
                  {velo::retina_bank, velo::recorded_version, source, std::as_bytes(std::span(words))});
    }
    return links;
  }
  append_sensor_banks(banks, velo::retina_bank, velo::retina_version, pixels,
                      [&](int sensor, std::vector<uint32_t>& words) {
                        find_retina_clusters(sensor, pixels[sensor], words, links);
                      });
  return links;
}

}  // namespace sluice
