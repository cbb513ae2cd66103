// Uses each public name, with only the installed headers. It is compiled as a kernel's file, and never run.
#include "device/clue/collections.h"
#include "device/common/claims.h"
#include "device/common/event_scan.h"
#include "device/common/math.h"
#include "device/ecal/collections.h"
#include "device/hough/collections.h"
#include "device/its/collections.h"
#include "device/kalman/collections.h"
#include "device/select/line.h"
#include "device/stt/collections.h"
#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "device/vertex/collections.h"
#include "host/commands/commands.h"
#include "host/detectors/detector.h"
#include "stream/backend/lookup_table.h"
#include "stream/backend/sort.h"
#include "stream/engine.h"
#include "stream/kernel.h"

namespace sluice {

SLUICE_COLLECTION(Chosen, "chosen", (float, value), (int32_t, row), (Range, hits));

template <class... Collection>
constexpr bool have_columns = ((Collection::layout.column_count > 0) && ...);
static_assert(have_columns<CaloHits, CluePoints, ClueClusters, LayerClusters, Clue3dPoints, Showers,
                           EcalDigits, EcalHitCells, BarrelHits, HoughTracks, ItsClusters, ItsVertices,
                           ItsRoads, ItsTracks, FittedTracks, TwoTrackVertices, SttHits, SttCells, SttTracks,
                           UtHits, UtTracks, VeloClusters, VeloTracks, Vertices, TrackHits>);
static_assert(std::is_class_v<EventScan> && std::is_class_v<Sort> && std::is_class_v<Claims<int>>);

struct EveryName {
  struct Step {};

  Input<VeloTracks> tracks;
  Input<VeloClusters> clusters;
  Input<TrackHits> hits;
  Constants<Beamline> beamline;
  Output<Chosen> chosen;
  Output<Integers> notes, shared;
  RowSelection<Chosen> selection;
  Banks raw;
  Counter counter;
  Mean mean;
  float cut;
  int kind;

  void declare(Declaration& d) {
    d.parameter(cut, "cut", 1, {0, 10}, "mm", "A cut.");
    d.choice(kind, "kind", {"one", "other"}, "A choice.");
    d.require(cut > 0, "cut is above 0");
    d.input(tracks, "tracks");
    d.input(hits, tracks);
    d.input(clusters, "clusters");
    d.made_from(tracks, clusters);
    d.banks(raw, "any");
    d.constants(beamline);
    d.output(chosen, "chosen", tracks.size);
    d.auxiliary(notes, "notes", tracks.size);
    d.shared_output(shared, "shared", tracks.size);
    d.candidates(chosen, tracks.size);
    d.scratch<int>(tracks.size);
    d.scratch(tracks.size * sizeof(int) + scratch_padding);
    d.counter(counter, "counter", "A tally.");
    d.mean(mean, "mean", "mm", "A mean.");
    selection.declare(d, tracks);
  }

  void enqueue(Launcher& launcher) const { launcher.launch<Step>(*this, 2); }

  SLUICE_DEVICE void run(Block& block, Step /*step*/) const {
    const auto in = block.read(tracks);
    const Beamline beam = block.read(beamline);
    if (block.read(raw).size > 0) block.flag(Cause::channel, block.read(raw)[0]);
    block.share_scratch_unevenly();
    int* rows = block.scratch<int>(in.size + 1);
    const auto out = block.reserve(chosen, in.size);
    if (block.failed()) return;

    const auto passes = [&](Lanes at) -> Mask {
      return sqrt(norm2(at.load(in.x) - beam.x, at.load(in.y))) > cut;
    };
    block.fill(rows, in.size, 1);
    block.tally(counter, block.exclusive_scan(rows, in.size) + block.select(in.size, rows, passes));
    block.compact(in.size, passes, [&](Lanes at, auto keep) { keep(rows, at.index()); });
    block.for_lanes(in.size, [&](Lanes at) {
      const Float angle = azimuth_of(at.load(in.tx), at.load(in.ty));
      const Int bin = to_int(logarithm(angle), 0, 9);
      at.store(out.row, bin);
    });
    block.for_each(in.size, [&](int i) {
      Block::atomic_add(rows[0], Block::atomic_load(rows[i]));
      Block::atomic_min(rows[0], i);
      Block::atomic_max(rows[0], i);
      Block::atomic_or(rows[0], i);
      Block::atomic_store(rows[0], i);
      Backlog backlog([](int /*item*/, int /*value*/) {});
      for_window(0, i, [&](Lanes at) { backlog.add(at, at.valid(), at.index()); });
    });
    block.for_share(in.size, [&](int i) { block.reopen(notes).value[i] = i; });
    block.for_share_of_lanes(in.size, [](Lanes /*at*/) {});
    block.measure(mean, to_float(block.total_of(1)));
  }
};

SLUICE_ALGORITHM(EveryName, "every_name", "Uses each public name.");

// A detector with only what it must have.
struct Bare final : Detector {
  [[nodiscard]] Conditions conditions() const override { return {}; }
};

int use_host_names(const SequenceFile& file, Sink& sink) {
  const Backend backend(BackendChoice{.name = "cpu"});
  const Engine engine(backend, file, EngineOptions{.streams = 1});
  const auto detector = make_detector("lhcb", {}, "here");
  const RunSummary summary =
      engine.run(*detector->simulate({.events = 1}), Bare().conditions(), RunOptions{.repeat = 1}, {&sink});
  RunCommand command;
  command.events = Job(command).run().summary.read + summary.read;
  return run(command);
}

}  // namespace sluice
