// The cellular automaton of J. Schumann's straw finder. Cells that keep adopting their neighbours' lowest
// label end as connected groups, which joining sets gives in one step, however long a chain is.
#include "device/common/event_scan.h"
#include "device/common/union_find.h"
#include "device/stt/fired_tubes.h"
#include "device/stt/links.h"
#include "stream/kernel.h"

namespace sluice {

struct SttAutomaton {
  static constexpr LaunchShape shape{
      .threads = LaunchShape::one_sub_group, .shared_bytes = 6 << 10, .registers = 64};

  struct Work : Scratch {
    int ids, cells;
    stt::FiredTubes fired = take_list<stt::FiredTubes>(ids);
    int* group = take(cells);
    int* fired_links = take(cells);  // a bit for each of the tube's neighbours
    int* set_offsets = take(cells + 1);
    int* ends = take(2 * cells);  // by tracklet: the lowest and the highest junction that it touches
    int* members = take(2 * cells);
  };

  Input<SttHits> hits;
  Constants<Straws> geometry;
  Output<SttCells> cells;
  Output<SttTouching> touching;
  Output<SttLinkRanges> link_ranges;
  Output<SttLinks> links;

  void declare(Declaration& d) {
    d.input(hits, "hits");
    d.constants(geometry);
    d.output(cells, "cells", hits.size);
    // A tracklet has two ends at most, so that many sets at most hold it.
    d.output(touching, "touching", {hits.size.typical / 2, 2 * hits.size.limit});
    d.auxiliary(link_ranges, "link_ranges", hits.size + 1);
    d.auxiliary(links, "links", {3 * hits.size.typical, Straws::max_links});
    d.scratch<Work>(Straws::max_ids, hits.size);
  }

  SLUICE_DEVICE void run(Block& block) const {
    const Straws& straws = block.read(geometry);
    const auto in = block.read(hits);
    const int n = in.size;
    const auto work = block.scratch<Work>(straws.id_count, n);
    const stt::FiredTubes& fired = work.fired;
    int *group = work.group, *fired_links = work.fired_links, *set_offsets = work.set_offsets,
        *ends = work.ends, *members = work.members;
    const auto out = block.reserve(cells, n);
    int* first = block.reserve(link_ranges, n + 1).first;
    if (block.failed()) return;

    fired.mark(block, n, [&](int c) { return in.tube_id[c]; });
    block.for_each(n, [&](int c) {
      const int tube = in.tube_id[c], begin = straws.first_link[tube];
      int mask = 0;
      for (int k = straws.first_link[tube + 1] - 1; k >= begin; --k)
        mask = mask << 1 | ones(fired.has(straws.neighbours[k]));
      fired_links[c] = mask;
      out.tube_id[c] = tube;
      out.degree[c] = first[c] = count_bits(mask);
      group[c] = c;
      set_offsets[c] = 0;
      ends[c] = n;
      ends[n + c] = -1;
    });
    int* linked = block.reserve(links, block.exclusive_scan(first, n)).cell;
    if (block.failed()) return;

    const auto is_plain = [&](int c) { return out.degree[c] <= 2; };
    block.for_each(n, [&](int c) {
      const uint16_t* tubes = straws.neighbours + straws.first_link[in.tube_id[c]];
      int k = first[c];
      for (auto left = static_cast<unsigned>(fired_links[c]); left != 0; left &= left - 1) {
        const int other = linked[k++] = fired.rank(tubes[lowest_bit(static_cast<int>(left))]);
        if (other < c && is_plain(other) == is_plain(c)) join_sets(group, other, c);
      }
    });
    block.for_each(n, [&](int c) { Block::atomic_min(group[c], find_root(group, c)); });

    block.for_each(n, [&](int c) {
      out.tracklet[c] = is_plain(c) && out.degree[c] > 0 ? in.tube_id[group[c]] : -1;
      for (int k = first[c]; k < first[c + 1] && is_plain(c); ++k) {
        if (is_plain(linked[k])) continue;
        Block::atomic_min(ends[group[c]], group[linked[k]]);
        Block::atomic_max(ends[n + group[c]], group[linked[k]]);
      }
    });
    // Calls body(tracklet, junction) for each such pair, both named by their first cell.
    const auto for_contacts = [&](auto body) {
      block.for_each(n, [&](int t) {
        if (ends[t] < n) body(t, ends[t]);
        if (ends[n + t] > ends[t]) body(t, ends[n + t]);
      });
    };
    for_contacts([&](int /*tracklet*/, int junction) { Block::atomic_add(set_offsets[junction], 1); });
    int* sets = block.reserve(touching, block.exclusive_scan(set_offsets, n)).tracklet;
    if (block.failed()) return;

    // The cells of a junction share its set. Its members are listed in any order, and then ranked.
    int* filled = fired_links;
    block.for_each(n, [&](int c) {
      filled[c] = set_offsets[c];
      out.touching[c] = is_plain(c) ? Range{0, 0} : Range{set_offsets[group[c]], set_offsets[group[c] + 1]};
    });
    for_contacts(
        [&](int tracklet, int junction) { members[Block::atomic_add(filled[junction], 1)] = tracklet; });
    for_contacts([&](int tracklet, int junction) {
      int place = set_offsets[junction];
      for (int m = set_offsets[junction]; m < set_offsets[junction + 1]; ++m)
        place += ones(members[m] < tracklet);
      sets[place] = in.tube_id[tracklet];
    });
  }
};

SLUICE_ALGORITHM(SttAutomaton, "stt_automaton",
                 "Groups fired straw tubes into tracklets and the junctions between them.");

}  // namespace sluice
