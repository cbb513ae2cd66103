// The device's side of the telescope: a decoder that puts each fired pixel in its place.
#include "stream/kernel.h"
#include "telescope.h"

namespace sluice {

SLUICE_COLLECTION(TelescopePoints, "telescope_points", (int32_t, plane, "", "Its plane, counting from 0."),
                  (float, x, "mm", "The middle of the pixel."), (float, y, "mm"), (float, z, "mm"));

struct PlacePixels {
  static constexpr int pixel_bytes = sizeof(telescope::Pixel);

  Banks raw;
  Constants<telescope::Geometry> geometry;
  Output<TelescopePoints> points;

  void declare(Declaration& d) {
    const Size pixels{20, telescope::max_pixels};
    raw = {.type = telescope::pixel_bank, .size = pixels * pixel_bytes + sizeof(BankEntry)};
    d.banks(raw, "telescope");
    d.constants(geometry);
    d.output(points, "points", pixels);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const BankList banks = block.read(raw);
    if (banks.size == 0) return;
    // Raw data may hold anything, so a decoder checks all that it relies on.
    const Bank bank = banks[0];
    if (banks.size > 1) block.flag(Cause::bank_source, banks[1]);
    if (bank.version != telescope::bank_version) block.flag(Cause::bank_version, bank);
    if (bank.bytes % pixel_bytes != 0) block.flag(Cause::bank_length, bank);
    const auto out = block.reserve(points, bank.bytes / pixel_bytes);
    if (block.failed()) return;

    const telescope::Geometry& planes = block.read(geometry);
    block.for_each(out.size, [&](int i) {
      const auto [plane, column, row] = reinterpret_cast<const telescope::Pixel*>(bank.words)[i];
      if (plane < 0 || plane >= planes.planes) return block.flag(Cause::channel, bank);
      put(out, i,
          {plane, (to_float(column) + 0.5F) * planes.pitch, (to_float(row) + 0.5F) * planes.pitch,
           planes.z[plane]});
    });
  }
};

SLUICE_ALGORITHM(PlacePixels, "telescope_points", "Gives each fired pixel of the telescope its place.");

}  // namespace sluice
