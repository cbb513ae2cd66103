// Drift times or isochrones into the list of fired tubes.
#include "device/common/bank_records.h"
#include "device/common/channel_mask.h"
#include "device/stt/collections.h"
#include "device/stt/fired_tubes.h"
#include "device/stt/readout.h"
#include "stream/kernel.h"

namespace sluice {

struct SttMask : ChannelMask {
  static constexpr const char* name = "stt_mask";
};

struct SttDecode {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 4 << 10, .registers = 64};

  using Times = BankRecords<stt::DriftTime, stt::times_per_bank>;
  using Isochrones = BankRecords<stt::Isochrone, stt::isochrones_per_bank>;

  struct Work : Scratch {
    int ids, size;
    stt::FiredTubes fired = take_list<stt::FiredTubes>(ids);
    stt::Isochrone* records = take(size);
    int* first = take(std::min(size, ids));  // by fired tube: its first record
  };

  Banks raw;
  Constants<Straws> geometry;
  Constants<SttMask> mask;
  Histogram occupancy;
  Output<SttHits> hits;

  void declare(Declaration& d) {
    int max_records = 0;
    d.parameter(
        max_records, "max_records", 50000, {1, stt::max_records},
        "An event is flagged if its banks are larger than so many isochrones, or twice as many drift times.");
    const Size records{std::min(max_records, 200), max_records};
    raw = {stt::time_bank, stt::isochrone_bank, Isochrones::bytes(records)};
    d.banks(raw, "stt");
    d.constants(geometry);
    d.constants(mask);
    d.hits_per_source(occupancy, "stt", stt::most_sources);
    const Size fired{records.typical, Straws::max_ids};
    d.output(hits, "hits", fired);
    d.scratch<Work>(Straws::max_ids, Size{records.typical, raw.size.limit / int64_t{sizeof(stt::DriftTime)}});
  }

  SLUICE_DEVICE void run(Block& block) const {
    const Straws& straws = block.read(geometry);
    const BankList banks = block.read(raw);
    const bool has_times = banks.size > 0 && banks[0].type == stt::time_bank;
    const int n = has_times ? Times{banks}.count(block, stt::bank_version)
                            : Isochrones{banks}.count(block, stt::bank_version);
    if (block.failed()) return;
    const auto work = block.scratch<Work>(straws.id_count, n);
    const stt::FiredTubes& fired = work.fired;
    stt::Isochrone* records = work.records;
    int* first = work.first;
    if (block.failed()) return;

    const auto take = [&](int i, int tube, float radius) {
      records[i] = {tube, radius};
      // False for a NaN too.
      return tube > 0 && tube < straws.id_count && straws.wires[tube].half_length > 0 && radius >= 0 &&
             radius <= 2 * straws.tube_radius;
    };
    if (has_times) {
      Times{banks}.unpack(block, n, [&](int i, stt::DriftTime time) {
        const float ns = to_float(time.ticks) * stt::ns_per_tick, half = 0.5F * straws.ns_per_mm;
        return take(i, time.tube,
                    min(ns / (half + sqrt(half * half + straws.ns_per_mm2 * ns)), straws.tube_radius));
      });
    } else {
      Isochrones{banks}.unpack(block, n,
                               [&](int i, stt::Isochrone hit) { return take(i, hit.tube, hit.radius); });
    }
    if (block.failed()) return;
    if (const ChannelMask& masked = block.read(mask); masked.is_set != 0) {
      block.for_each(n, [&](int i) {
        int& tube = records[i].tube;
        if (masked.has_source(straws.source_of(tube)) || masked.has_channel(tube)) tube = 0;
      });
    }

    const auto out = block.reserve(hits, fired.mark(block, n, [&](int i) { return records[i].tube; }));
    if (block.failed()) return;
    block.fill(first, out.size, n);
    block.for_each(n, [&](int i) {
      if (records[i].tube != 0) Block::atomic_min(first[fired.rank(records[i].tube)], i);
    });
    block.for_each(out.size, [&](int h) {
      out.tube_id[h] = records[first[h]].tube;
      out.isochrone[h] = records[first[h]].radius;
      block.enter_hits(occupancy, straws.source_of(out.tube_id[h]), 1);
    });
  }
};

SLUICE_ALGORITHM(SttDecode, "stt_decode", "Lists the fired straw tubes, each with its first isochrone.");

}  // namespace sluice
