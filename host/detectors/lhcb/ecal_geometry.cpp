// The ECAL's cells and cards, from its file or from design dimensions.
#include <bitset>
#include <cmath>

#include "host/detectors/lhcb/geometry_file.h"
#include "host/detectors/lhcb/geometry_parts.h"

namespace sluice {
namespace {

void read_ecal_cards(GeometryFile& file, EcalGeometry& geometry) {
  constexpr size_t entries = size_t{ecal::cards} * ecal::channels;
  file.expect<uint32_t>("the number of channels", entries);
  const auto cells = file.read<entries, uint16_t>("a channel's cell", 0, 65535);
  std::bitset<ecal::cells> connected;
  for (size_t card = 0; card < ecal::cards; ++card) {
    const size_t first = card * ecal::channels;
    // The file holds zeros for a code that no card has.
    geometry.has_card[card] = std::count(&cells[first], &cells[first] + ecal::channels, 0) < ecal::channels;
    for (size_t channel = 0; channel < ecal::channels; ++channel) {
      const int cell =
          geometry.has_card[card] && cells[first + channel] < ecal::cells ? cells[first + channel] : -1;
      geometry.cell_of[card][channel] = static_cast<int16_t>(cell);
      if (cell < 0) continue;
      if (connected[cell])
        file.refuse(cells.offset(first + channel), fmt::format("cell {} is read twice", cell));
      connected.set(cell);
    }
  }
  if (!connected.all()) {
    file.refuse(cells.start,
                fmt::format("the cards read {} of the {} cells", connected.count(), ecal::cells));
  }
}

void read_ecal_slots(GeometryFile& file, EcalGeometry& geometry) {
  constexpr int no_card = 9999;
  geometry.slots = file.read_one("the number of cards' codes", 1, EcalGeometry::most_slots);
  std::ranges::fill(geometry.card_in_slot, -1);
  std::bitset<EcalGeometry::most_slots> has_code;
  for (int slot = 0; slot < geometry.slots; ++slot)
    has_code[slot] = file.read_one("a card's code", 0, no_card) != 0;
  file.expect("the number of cards", geometry.slots);
  for (int slot = 0; slot < geometry.slots; ++slot) {
    const int card = file.read_one("a card", 0, no_card);
    if (!has_code[slot] || card == no_card) continue;
    if (card >= ecal::cards) file.refuse(file.offset() - 4, fmt::format("there is no card {}", card));
    geometry.card_in_slot[slot] = static_cast<int16_t>(card);
  }
}

}  // namespace

void read_ecal(const std::filesystem::path& folder, EcalGeometry& geometry) {
  constexpr size_t cells = ecal::cells;
  GeometryFile file(folder / "ecal_geometry.bin", 194788, 194788 + 8 + 8 * EcalGeometry::most_slots);
  const int version = file.read_one("the version", 3, 4);
  file.expect("the first card's code", ecal::first_card);
  file.expect("the number of channels per card", ecal::channels);
  file.expect("the number of cells", ecal::cells);
  geometry.pedestal = file.read<1>("the pedestal", -100.F, 100.F)[0];
  read_ecal_cards(file, geometry);

  file.expect<uint32_t>("the number of neighbours", 9 * cells);
  file.read<9 * cells, uint16_t>("a neighbour", 0, 65535);
  file.expect<uint32_t>("the number of coordinates", 2 * cells);
  const auto xy = file.read<2 * cells>("a cell's x or y", -5000.F, 5000.F);
  file.expect("the number of gains", ecal::cells);
  const auto gain = file.read<cells>("a cell's gain", 0.001F, 10000.F);
  for (const char* what : {"the size of the transform", "the size of the planes"}) {
    file.expect(what, 12);
    file.read<12>("an element of the transform or of a plane", -20000.F, 20000.F);
  }
  file.read<1>("a module's width", ecal::module_width - 1, ecal::module_width + 1);
  file.expect("the number of region borders", 4);
  for (const int border : {0, ecal::first_middle_cell, ecal::first_inner_cell, ecal::cells}) {
    file.expect("a region's border", border);
  }
  for (size_t cell = 0; cell < cells; ++cell) {
    geometry.x[cell] = xy[2 * cell];
    geometry.y[cell] = xy[2 * cell + 1];
    geometry.fraction[cell] = cell < ecal::first_middle_cell  ? 1
                              : cell < ecal::first_inner_cell ? 0.5F
                                                              : 1.F / 3;
    geometry.gain[cell] = gain[cell];
  }
  if (version == 4) read_ecal_slots(file, geometry);
  file.expect_end();
}

// Each region is a rectangle of cells around a hole, numbered row by row. Cards read them in that order.
void make_nominal_ecal(EcalGeometry& geometry) {
  struct Region {
    int per_module, columns, rows, hole_columns, hole_rows;
  };
  constexpr std::array<Region, 3> regions{{{1, 64, 52, 32, 20}, {2, 64, 40, 32, 24}, {3, 48, 36, 16, 12}}};
  constexpr double et_per_count = 2.5;
  geometry.pedestal = 0.4F;
  for (auto& card : geometry.cell_of) std::ranges::fill(card, -1);
  int cell = 0;
  for (const Region& region : regions) {
    const double width = double{ecal::module_width} / region.per_module;
    for (int row = 0; row < region.rows; ++row) {
      for (int column = 0; column < region.columns; ++column) {
        const double u = column - 0.5 * (region.columns - 1), v = row - 0.5 * (region.rows - 1);
        if (2 * std::abs(u) < region.hole_columns && 2 * std::abs(v) < region.hole_rows) continue;
        const double tan_theta = width * std::sqrt(u * u + v * v) / ecal::shower_z;
        geometry.x[cell] = static_cast<float>(u * width);
        geometry.y[cell] = static_cast<float>(v * width);
        geometry.fraction[cell] = 1 / static_cast<float>(region.per_module);
        geometry.gain[cell] =
            static_cast<float>(et_per_count * std::sqrt(1 + tan_theta * tan_theta) / tan_theta);
        geometry.has_card[cell / ecal::channels] = true;
        geometry.cell_of[cell / ecal::channels][cell % ecal::channels] = static_cast<int16_t>(cell);
        ++cell;
      }
    }
  }
  for (int card = 0; card < ecal::cards && (geometry.has_card[card] || card % ecal::cards_per_bank != 0);
       ++card)
    geometry.card_in_slot[geometry.slots++] = static_cast<int16_t>(geometry.has_card[card] ? card : -1);
}

}  // namespace sluice
