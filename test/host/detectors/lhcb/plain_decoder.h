// A slow decoder of VELO and UT banks that shares no code with the simulation or the kernels.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "host/detectors/lhcb/geometry.h"
#include "host/simulation/three_vector.h"
#include "stream/raw_event.h"

namespace sluice::test {

struct PlainUtHit {
  int layer;
  double x_at_y0, y_begin, y_end, z;
};

struct PlainEvent {
  std::map<uint32_t, Vector3> velo;
  std::map<uint32_t, PlainUtHit> ut;
  std::map<int, int> banks;  // how many of each type
  int super_pixels = 0;
  int wrong_hints = 0;
};

template <class Word>
std::vector<Word> counted_words(Bytes payload) {
  uint32_t count = 0;
  std::memcpy(&count, payload.data(), sizeof count);
  EXPECT_EQ(payload.size(), sizeof count + count * sizeof(Word));
  std::vector<Word> words((payload.size() - sizeof count) / sizeof(Word));
  if (!words.empty()) std::memcpy(words.data(), payload.data() + sizeof count, words.size() * sizeof(Word));
  return words;
}

inline void add_velo_cluster(const LhcbGeometry& geometry, uint32_t sensor, double column, double row,
                             uint32_t flags, PlainEvent& event) {
  const auto whole = static_cast<uint32_t>(column);
  const double x = geometry.column_x.at(whole) + (column - whole) * geometry.column_pitch.at(whole);
  const double y = (row + 0.5) * velo::pixel_size;
  const auto& [r, t] = geometry.velo_sensors.at(sensor);
  event.velo[0x20000000 + flags + (sensor << 18) + (whole << 8) + static_cast<uint32_t>(row)] = {
      r[0] * x + r[1] * y + t[0], r[3] * x + r[4] * y + t[1], r[6] * x + r[7] * y + t[2]};
}

using Cell = std::pair<int, int>;

inline std::vector<Cell> neighbours_in(const std::set<Cell>& cells, Cell centre) {
  std::vector<Cell> found;
  for (const int i : {-1, 0, 1}) {
    for (const int j : {-1, 0, 1}) {
      const Cell cell{centre.first + i, centre.second + j};
      if (cell != centre && cells.contains(cell)) found.push_back(cell);
    }
  }
  return found;
}

inline void decode_pixels(const LhcbGeometry& geometry, const RawBank& bank, PlainEvent& event) {
  const auto words = counted_words<uint32_t>(bank.payload);
  const auto block_of = [](uint32_t word) { return Cell(word >> 14 & 511, word >> 8 & 63); };
  std::set<Cell> blocks, pixels;
  for (const uint32_t word : words) {
    const auto [column, row] = block_of(word);
    EXPECT_TRUE(blocks.emplace(column, row).second) << "a super-pixel is listed twice";
    for (int bit = 0; bit < 8; ++bit) {
      if ((word >> bit & 1) != 0) pixels.emplace(2 * column + bit / 4, 4 * row + bit % 4);
    }
  }
  for (const uint32_t word : words) {
    ++event.super_pixels;
    if (neighbours_in(blocks, block_of(word)).empty() != (word >> 31 == 1)) ++event.wrong_hints;
  }
  while (!pixels.empty()) {
    std::vector<Cell> cluster{pixels.extract(pixels.begin()).value()};
    double columns = 0, rows = 0;
    for (size_t i = 0; i < cluster.size(); ++i) {
      columns += cluster[i].first;
      rows += cluster[i].second;
      for (const Cell& cell : neighbours_in(pixels, cluster[i]))
        cluster.push_back(pixels.extract(cell).value());
    }
    const auto size = static_cast<double>(cluster.size());
    add_velo_cluster(geometry, bank.source, columns / size, rows / size, 0, event);
  }
}

inline void decode_retina(const LhcbGeometry& geometry, const RawBank& bank, PlainEvent& event) {
  for (const uint32_t word : counted_words<uint32_t>(bank.payload)) {
    if (word == 0) continue;
    const uint32_t flags = ((word & 3) != 0 ? 1 << 26 : 0) + ((word >> 10 & 3) != 0 ? 1 << 27 : 0);
    add_velo_cluster(geometry, bank.source, (word >> 10 & 4095) / 4.0, (word & 1023) / 4.0, flags, event);
  }
}

inline void decode_ut(const LhcbGeometry& geometry, const RawBank& bank, PlainEvent& event) {
  for (const uint16_t word : counted_words<uint16_t>(bank.payload)) {
    const int channel = word >> 2 & 4095;
    const double n = channel % 512 + (word & 3) / 4.0;
    for (const UtSector& s : geometry.ut_sectors) {
      if (s.board != bank.source || s.slot != channel / 512) continue;
      event.ut[0x30000000 + s.channel0 + channel % 512] = {s.layer, s.x0 + n * s.sx, s.y0 + n * s.sy,
                                                           s.y0 + n * s.sy + s.dy, s.z0 + n * s.sz};
    }
  }
}

inline PlainEvent decode(const LhcbGeometry& geometry, Bytes banks) {
  PlainEvent event;
  const auto broken_at = for_each_bank(banks, [&](const RawBank& bank) {
    ++event.banks[bank.type];
    if (bank.type == 63 && bank.version == 2) decode_pixels(geometry, bank, event);
    if (bank.type == 73 && bank.version == 3) decode_retina(geometry, bank, event);
    if (bank.type == 66 && bank.version == 3) decode_ut(geometry, bank, event);
  });
  EXPECT_FALSE(broken_at);
  return event;
}

}  // namespace sluice::test
