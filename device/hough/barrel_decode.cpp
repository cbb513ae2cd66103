// A barrel's banks into space points.
#include "device/common/bank_records.h"
#include "device/hough/collections.h"
#include "device/hough/geometry.h"
#include "device/hough/readout.h"
#include "stream/kernel.h"

namespace sluice {

struct BarrelDecode {
  using Records = BankRecords<hough::Hit, hough::hits_per_bank>;

  Banks raw;
  Constants<PointBarrel> geometry;
  Output<BarrelHits> hits;

  void declare(Declaration& d) {
    int max_hits = 0;
    d.parameter(max_hits, "max_hits", 250000, {1, hough::max_hits}, "An event with more hits is flagged.");
    const Size n{std::min(10000, max_hits / 3 + 1), max_hits};
    raw = {hough::hit_bank, 0, Records::bytes(n)};
    d.banks(raw, "barrel");
    d.constants(geometry);
    d.output(hits, "hits", n);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const Records records{block.read(raw)};
    const int n = records.count(block, hough::bank_version);
    if (block.failed()) return;
    const auto out = block.reserve(hits, n);
    if (block.failed()) return;
    const Barrel& barrel = block.read(geometry).barrel;
    records.unpack(block, n, [&](int i, const hough::Hit& hit) {
      out.id[i] = hit.id;
      out.layer[i] = hit.layer;
      out.x[i] = hit.x;
      out.y[i] = hit.y;
      out.z[i] = hit.z;
      return hough::is_on_its_layer(hit, barrel);
    });
  }
};

SLUICE_ALGORITHM(BarrelDecode, "barrel_decode", "Unpacks the space points of a barrel.");

}  // namespace sluice
