// Tells which long tracks are muons, by the hits near them behind the calorimeters.
#include "device/common/math.h"
#include "device/common/search.h"
#include "device/muon/collections.h"
#include "device/muon/geometry.h"
#include "device/scifi/collections.h"
#include "stream/kernel.h"

namespace sluice {

struct MuonId {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 0, .registers = 64};

  Input<LongTracks> tracks;
  Input<MuonHits> hits;
  Input<MuonIndex> index;
  Constants<MuonWindows> windows;
  Output<MuonIds> ids;
  float max_chi2;

  void declare(Declaration& d) {
    d.parameter(max_chi2, "max_chi2", 6, {0, 1e9}, "",
                "The largest `muon_chi2` of a muon. With 1e9, `is_muon` is LHCb's plain test.");
    d.input(tracks, "tracks");
    d.input(hits, "hits");
    d.input(index, hits);
    d.constants(windows);
    d.more_columns(ids, "ids", tracks);
    d.scratch<int>(tracks.size);
    d.scratch<int>(tracks.size);
  }

  template <class F>
  SLUICE_DEVICE static F momentum_of(const LongTracks::Row<F>& track) {
    return F(1.F) / max(abs(track.qop), F(1e-7F));
  }
  // In half widths of a hit.
  template <class F>
  SLUICE_DEVICE static F reach_of(const MuonWindows::Width& width, F p) {
    return fma(exp_of_minus(p * (width.c * 1e-3F)), F(width.b), F(width.a)) * 1.2F;
  }

  // Whether a station has a hit in the tracks' fields of interest.
  [[nodiscard]] SLUICE_DEVICE Mask has_hit(const Block& block, const LongTracks::Row<Float>& track,
                                           int station) const {
    const auto in = block.read(hits);
    const int* first = block.read(index).first;
    Mask is_found = false;
    SLUICE_SHORT_LOOP
    for (int area = station * muon::regions; area < (station + 1) * muon::regions; ++area) {
      const Float x_reach = reach_of(block.read(windows).x[area], momentum_of(track));
      const Float y_reach = reach_of(block.read(windows).y[area], momentum_of(track));
      for (int h = first[area], end = first[area + 1]; h < end; ++h) {
        const Float dz = in.z[h] - scifi::end_z;
        const Mask fits_x = abs(fma(track.tx, dz, track.x) - in.x[h]) < x_reach * in.half_x[h];
        const Mask fits_y = abs(fma(track.ty, dz, track.y) - in.y[h]) < y_reach * in.half_y[h];
        is_found = is_found || (fits_x && fits_y);
      }
    }
    return is_found;
  }

  // A Kalman filter in one projection, for the muon's distance from the track's straight line.
  struct Drift {
    float offset = 0, slope = 0, var_offset = 0, covariance = 0, var_slope = 0;

    SLUICE_DEVICE void move(float dz) {
      offset = fma(dz, slope, offset);
      var_offset = fma(dz, fma(dz, var_slope, 2.F * covariance), var_offset);
      covariance = fma(dz, var_slope, covariance);
    }
    // A hit says no more than that the muon was within its width, and the next one may have fired instead.
    template <class F>
    [[nodiscard]] SLUICE_DEVICE F variance(F half_width) const {
      return fma(square(half_width), F(0.45F), F(var_offset));
    }
    SLUICE_DEVICE float add(float measured, float half_width) {
      const float weight = 1.F / variance(half_width), miss = measured - offset;
      offset = fma(var_offset * weight, miss, offset);
      slope = fma(covariance * weight, miss, slope);
      var_slope -= square(covariance) * weight;
      covariance *= 1.F - var_offset * weight;
      var_offset *= 1.F - var_offset * weight;
      return square(miss) * weight;
    }
  };

  // It follows the muon through the iron, and takes each station's likeliest hit.
  [[nodiscard]] SLUICE_DEVICE float pattern_chi2(const Block& block,
                                                 const LongTracks::Row<float>& track) const {
    const auto in = block.read(hits);
    const int* first = block.read(index).first;
    Drift x{.var_offset = 4, .var_slope = square(4e-4F)}, y{.var_offset = 16, .var_slope = square(1.5e-3F)};
    float p = momentum_of(track), z = scifi::end_z, chi2 = 0;
    const int needed = p < 6000 ? 2 : (p < 10000 ? 3 : 4);
    int used = 0;
    const auto move_to = [&](float to) { x.move(to - z), y.move(to - z), z = to; };
    SLUICE_SHORT_LOOP
    for (int station = 0; station < muon::stations; ++station) {
      const muon::Absorber absorber = muon::absorber_before(station);
      move_to(absorber.z);
      const float scattering = square(absorber.scattering) / (p * max(p - absorber.loss, 0.3F * p));
      p = max(p - absorber.loss, 0.3F * p);
      for (Drift* drift : {&x, &y})
        drift->var_slope += scattering, drift->var_offset += scattering * square(absorber.depth) / 12;
      move_to(muon::station_z(station));
      const int begin = first[ptrdiff_t{station} * muon::regions],
                end = first[ptrdiff_t{station + 1} * muon::regions];
      const auto off_x = [&](const auto& hit) { return hit.x - track.x - (hit.z - scifi::end_z) * track.tx; };
      const auto off_y = [&](const auto& hit) { return hit.y - track.y - (hit.z - scifi::end_z) * track.ty; };
      if (begin == end) continue;
      Cheapest nearest;
      for_window(begin, end, [&](Lanes at) {
        const auto hit = at.load(in);
        nearest.offer(at.valid(),
                      square(off_x(hit) - x.offset) / x.variance(hit.half_x) +
                          square(off_y(hit) - y.offset) / y.variance(hit.half_y),
                      at.index() - begin);
      });
      const auto hit = in[begin + Cheapest::number(nearest.rank())];
      const Drift x_before = x, y_before = y;
      const float more = x.add(off_x(hit), hit.half_x) + y.add(off_y(hit), hit.half_y);
      // A slow muon needs only one of the last two stations.
      if (station == 2 && needed == 3 && more > 16) {
        x = x_before, y = y_before;
        continue;
      }
      chi2 += more;
      if (++used == needed) break;
    }
    return (chi2 + 16.F * to_float(needed - used)) / to_float(2 * needed);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const auto in = block.read(tracks);
    const auto out = block.reserve(ids, in.size);
    int* reaching = block.global_scratch<int>(in.size);
    int* passing = block.global_scratch<int>(in.size);
    const int* first = block.read(index).first;
    for (int area = 0; area < muon::areas; area += muon::regions) {
      if (first[area + muon::regions] - first[area] > Cheapest::max_candidates)
        block.flag(Cause::too_many_combinations);
    }
    if (block.failed()) return;
    block.for_lanes(in.size, [&](Lanes at) { at.store(out, {0, 0, 0.F}); });
    // The second station is far emptier than the first, so it goes first.
    const int n = block.select(in.size, reaching, [&](Lanes at) {
      const auto track = at.load(in);
      return has_hit(block, track, 1) && momentum_of(track) >= 3000.F;
    });
    const int passed = block.compact(
        n,
        [&](Lanes at) {
          const auto track = at.gather(in, at.load(reaching));
          const Float p = momentum_of(track);
          const Int behind = ones(has_hit(block, track, 2)) + ones(has_hit(block, track, 3));
          return has_hit(block, track, 0) && behind >= ones(p >= 6000.F) + ones(p >= 10000.F);
        },
        [&](Lanes at, const Keep& keep) { keep(passing, at.load(reaching)); });
    block.for_each(passed, [&](int k) {
      const float chi2 = pattern_chi2(block, in[passing[k]]);
      put(out, passing[k], {.is_muon = ones(chi2 <= max_chi2), .in_muon_windows = 1, .muon_chi2 = chi2});
    });
  }
};

SLUICE_ALGORITHM(MuonId, "muon_id",
                 "Tells which long tracks are muons, by LHCb's fields of interest and a chi2.");

}  // namespace sluice
