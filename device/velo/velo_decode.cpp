// VELO banks into clusters, sorted by module pair and azimuth.
#include "device/common/bank_versions.h"
#include "device/common/channel_mask.h"
#include "device/velo/azimuth.h"
#include "device/velo/geometry.h"
#include "device/velo/pixel_clusters.h"
#include "stream/backend/sort.h"
#include "stream/kernel.h"

namespace sluice {

struct VeloMask : ChannelMask {
  static constexpr const char* name = "velo_mask";
};

struct VeloDecode {
  static constexpr int bins = velo::pairs * velo::azimuth_bins;

  // An event has one kind of bank. Each kind has a launch, so that neither pays for the other's registers.
  struct Retina {
    static constexpr LaunchShape shape{.threads = 256, .shared_bytes = 44 << 10, .registers = 48};
  };
  struct Pixels {
    static constexpr LaunchShape shape{.threads = 256, .shared_bytes = 44 << 10, .registers = 64};
  };

  SLUICE_ROW(Cluster, (float, x), (float, y), (float, z), (int32_t, id));
  SLUICE_ROW(Place, (int32_t, bin), (int32_t, key));
  struct Unsorted : Scratch {
    int size;
    Table<Cluster> clusters = take(size);
    Table<Place> places = take(size);  // the bin after the last takes filler words
    int* order = take(size);
  };

  Banks raw;
  Constants<VeloGeometry> geometry;
  Constants<Beamline> beamline;
  Constants<VeloMask> mask;
  Histogram occupancy;
  Output<VeloClusters> clusters;
  Output<VeloIndex> index;
  enum Readout : uint8_t { either, retina, pixel };
  int readout;

  void declare(Declaration& d) {
    int max_clusters = 0;
    d.choice(readout, "readout", {"auto", "retina", "pixel"},
             "Which banks to decode. auto takes retina clusters, unless more sensors have readable pixels.");
    d.parameter(max_clusters, "max_clusters", 60000, {1, 65535},
                "An event with more clusters, or with twice as many super-pixels, is flagged.");
    const Size words{4000, 2 * int64_t{max_clusters}};
    raw.type = readout == pixel ? velo::pixel_bank : velo::retina_bank;
    raw.second_type = readout == either ? velo::pixel_bank : 0;
    // A batch ends when its raw bytes are used up, and the VELO may have had more than its share of them.
    raw.size = Size{3 * words.typical / 4, words.limit} * sizeof(int) +
               velo::sensors * (sizeof(BankEntry) + sizeof(int));
    d.banks(raw, "VELO");
    d.constants(geometry);
    d.constants(beamline);
    d.constants(mask);
    d.hits_per_source(occupancy, "velo", velo::sensors + velo::sensors / 2);
    d.output(clusters, "clusters", {words.typical, max_clusters});
    d.auxiliary(index, "index", {bins + 1, bins + 1});
    const Size most_words{words.typical, raw.size.limit / 4},
        most_pieces{words.typical, 2 * most_words.limit};
    d.scratch<int>(Size{velo::sensors + 1, most_words.limit});
    d.scratch<Unsorted>(most_pieces);
    d.scratch<Sort>(most_pieces, bins + 1);
    if (readout != retina) velo::PixelClusters::declare(d, most_words, most_pieces);
  }

  void enqueue(Launcher& launcher) const {
    if (readout != pixel) launcher.launch<Retina>(*this);
    if (readout != retina) launcher.at_place(2).launch<Pixels>(*this);
  }

  // Puts clusters of one sensor in their places, from row `first` of `out` on. With `is_next`, a cluster is
  // of the sensor after that, in the same module.
  struct Placer {
    const VeloGeometry& geometry;
    Beamline beam;
    const Unsorted& out;
    int sensor;
    int first;

    template <class... Next>
    SLUICE_DEVICE void operator()(Lanes at, Int column, Float fraction, Float row, Int id, Mask is_filler,
                                  Next... is_next) const {
      const Float local_x =
          fma(fraction, at.gather(geometry.column_pitch, column), at.gather(geometry.column_x, column));
      const Float local_y = (row + 0.5F) * velo::pixel_size;
      const auto project = [&](const VeloGeometry::Projection to) {
        return fma(Float(to.per_x), local_x, fma(Float(to.per_y), local_y, Float(to.origin)));
      };
      const auto on = [&](int s) -> Cluster<Float> {
        const auto& [to_x, to_y, to_z] = geometry.sensors[s];
        return {project(to_x), project(to_y), project(to_z),
                id | (static_cast<int>(velo::lhcb_id_prefix) | s << 18)};
      };
      Cluster<Float> cluster = on(sensor);
      ((cluster = choose_row(is_next, on(sensor + 1), cluster)), ...);
      at.store(out.clusters + first, cluster);

      // The key is a finer azimuth, then the channel: the order of the words in a bank has no effect.
      const Int azimuth = velo::fine_azimuth(cluster.x, cluster.y, beam);
      const Int channel = column << 12 | to_int(fraction * 4.F, 0, 3) << 10 | to_int(row * 4.F, 0, 1023);
      at.store(out.places + first,
               {.bin = choose(is_filler, Int(bins),
                              (azimuth >> velo::fine_bits) + (sensor >> 3) * velo::azimuth_bins),
                .key = (azimuth & ((1 << velo::fine_bits) - 1)) << 25 |
                       (Int(sensor & 7) + ... + ones(is_next)) << 22 | channel});
    }
  };

  SLUICE_DEVICE static int count_words(Block& block, const Bank& bank) {
    const int words = bank.bytes / 4 - 1;
    if (bank.version != (bank.type == velo::pixel_bank ? velo::pixel_version : velo::retina_version)) {
      block.flag(Cause::bank_version, bank);
    } else if (bank.source >= velo::sensors) {
      block.flag(Cause::bank_source, bank);
    } else if (words < 0 || bank.bytes % 4 != 0 || bank.words[0] != words) {
      block.flag(Cause::bank_length, bank);
    }
    return max(words, 0);
  }

  SLUICE_DEVICE static int count_recorded_words(Block& block, const Bank& bank) {
    if (bank.version != velo::recorded_version) {
      block.flag(Cause::bank_version, bank);
    } else if (!is_of_system(bank, 2, 3) || (bank.source & velo::recorded_source_bits) >= velo::sensors / 2) {
      block.flag(Cause::bank_source, bank);
    } else if (bank.bytes % 4 != 0) {
      block.flag(Cause::bank_length, bank);
    }
    return bank.bytes / 4;
  }

  // Its bin among the hits per source, where recorded banks follow the others.
  template <bool is_recorded>
  SLUICE_DEVICE static int source_of(int sensor) {
    return is_recorded ? velo::sensors + sensor / 2 : sensor;
  }

  // Where each bank's words begin among those of all. Ask block.failed() afterwards.
  template <bool is_recorded = false>
  SLUICE_DEVICE const int* check(Block& block, const BankList& banks) const {
    int* offsets = block.global_scratch<int>(banks.size + 1);
    if (block.failed()) return nullptr;
    block.for_each(banks.size, [&](int b) {
      const Bank bank = banks[b];
      offsets[b] = is_recorded ? count_recorded_words(block, bank) : count_words(block, bank);
      const int sensor = is_recorded ? 2 * (bank.source & velo::recorded_source_bits) : bank.source;
      if (bank.type == velo::retina_bank && sensor < velo::sensors)
        block.enter_hits(occupancy, source_of<is_recorded>(sensor), offsets[b]);
    });
    block.exclusive_scan(offsets, banks.size);
    return offsets;
  }

  SLUICE_DEVICE void run(Block& block, Retina /*step*/) const {
    const BankList banks = block.read(raw);
    if (banks.type != velo::retina_bank) return;
    if (usual_version(banks) == velo::recorded_version) return read_retina<true>(block, banks);
    read_retina<false>(block, banks);
  }

  template <bool is_recorded>
  SLUICE_DEVICE void read_retina(Block& block, const BankList& banks) const {
    const int* offsets = check<is_recorded>(block, banks);
    if (block.failed()) return;
    const auto out = block.global_scratch<Unsorted>(offsets[banks.size]);
    if (block.failed()) return;
    block.for_runs(banks.size, offsets, [&](int b) {
      const int sensor = is_recorded ? 2 * (banks[b].source & velo::recorded_source_bits) : banks[b].source;
      return [&, b, words = banks[b].words + ones(!is_recorded),
              place = Placer{block.read(geometry), block.read(beamline), out, sensor, offsets[b]}](Lanes at) {
        const Int word = at.load(words);
        const Int column = word >> 12 & 0x3FF;
        if (any(column >= velo::sensor_columns)) block.flag(Cause::channel, banks[b]);
        const Int quarters = word >> 10 & 3;
        const Int id =
            column << 8 | (word >> 2 & 0xFF) | min(word & 3, Int(1)) << 26 | min(quarters, Int(1)) << 27;
        const auto place_on = [&](auto... is_next) {
          place(at, min(column, Int(velo::sensor_columns - 1)), to_float(quarters) * 0.25F,
                to_float(word & 0x3FF) * 0.25F, id, word == 0, is_next...);
        };
        if constexpr (is_recorded) {
          place_on(Mask((word >> velo::second_sensor_bit & 1) != 0));
        } else {
          place_on();
        }
      };
    });
    drop_masked<is_recorded>(block, out);
    if (!block.failed()) write_sorted(block, out);
  }

  SLUICE_DEVICE void run(Block& block, Pixels /*step*/) const {
    const BankList banks = block.read(raw);
    if (banks.type != velo::pixel_bank) return;
    const int* offsets = check(block, banks);
    if (block.failed()) return;
    const velo::PixelClusters found = velo::PixelClusters::of(block, banks, offsets);
    if (block.failed()) return;
    const auto out = block.global_scratch<Unsorted>(found.sensor_offsets[velo::sensors]);
    if (block.failed()) return;
    block.for_runs(velo::sensors, found.sensor_offsets, [&](int sensor) {
      return [&, place = Placer{block.read(geometry), block.read(beamline), out, sensor,
                                found.sensor_offsets[sensor]}](Lanes at) {
        const Int root = at.load(found.root + place.first);
        const Int pixels = max(at.gather(found.pixels, root), Int(1));
        // A mean's whole part and fraction. Sums past 2^24 round, so the division may be one off.
        const auto mean = [&](const int* sums, Float& fraction) {
          const Int sum = at.gather(sums, root);
          Int whole = to_int(to_float(sum) / to_float(pixels), 0, velo::sensor_columns - 1);
          whole = whole - ones(whole * pixels > sum);
          whole = whole + ones(sum - whole * pixels >= pixels);
          fraction = to_float(sum - whole * pixels) / to_float(pixels);
          return whole;
        };
        Float column_fraction = 0.F;
        Float row_fraction = 0.F;
        const Int column = mean(found.column_sum, column_fraction);
        const Int row = mean(found.row_sum, row_fraction);
        place(at, column, column_fraction, to_float(row) + row_fraction, column << 8 | row, false);
      };
    });
    block.for_each(velo::sensors, [&](int sensor) {
      block.enter_hits(occupancy, sensor, found.sensor_offsets[sensor + 1] - found.sensor_offsets[sensor]);
    });
    drop_masked<false>(block, out);
    write_sorted(block, out);
  }

  template <bool is_recorded>
  SLUICE_DEVICE void drop_masked(const Block& block, const Unsorted& in) const {
    if (const ChannelMask& masked = block.read(mask); masked.is_set != 0) {
      block.for_each(in.size, [&](int i) {
        const int channel = in.clusters[i].id & velo::channel_bits;
        if (!masked.has_channel(channel)) return;
        put(in.places, i, {bins, i});
        block.enter_hits(occupancy, source_of<is_recorded>(channel >> 18 & 255), -1);
      });
    }
  }

  SLUICE_DEVICE void write_sorted(Block& block, const Unsorted& in) const {
    const auto starts = block.reserve(index, bins + 1);
    if (block.failed()) return;
    block.with_shared<Sort>(in.size, bins + 1)([&](const Sort& sort) {
      sort.by_key(
          block, [&](int i) { return in.places[i].bin; }, [&](int i) { return in.places[i].key; },
          [&](int i, int row) { in.order[row] = i; });
      block.copy(starts.first, sort.offsets, bins + 1);
    });
    if (block.failed()) return;
    const auto out = block.reserve(clusters, starts.first[bins]);
    if (block.failed()) return;
    block.for_lanes(out.size, [&](Lanes at) {
      const Cluster<Float> cluster = at.gather(in.clusters, at.load(in.order));
      at.store(out, {.lhcb_id = cluster.id,
                     .module = cluster.id >> 20 & 63,
                     .x = cluster.x,
                     .y = cluster.y,
                     .z = cluster.z});
    });
  }
};

SLUICE_ALGORITHM(VeloDecode, "velo_decode", "Decodes VELO retina clusters, or clusters raw pixels.");

}  // namespace sluice
