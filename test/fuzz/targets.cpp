#include "test/fuzz/targets.h"

#include <cstdlib>
#include <sstream>
#include <utility>

#include "device/clue/readout.h"
#include "device/hough/readout.h"
#include "host/bench/history.h"
#include "host/bench/suite.h"
#include "host/bench/verdict.h"
#include "host/commands/commands.h"
#include "host/conditions/conditions_file.h"
#include "host/detectors/barrel/trackml/events.h"
#include "host/detectors/barrel/trackml/score.h"
#include "host/detectors/barrel/trackml/submitted_tracks.h"
#include "host/detectors/calorimeter/csv.h"
#include "host/detectors/its/text.h"
#include "host/detectors/lhcb/truth.h"
#include "host/io/mdf/odin.h"
#include "host/io/mdf/signal_bank.h"
#include "host/io/pending_file.h"
#include "host/io/text/read_table.h"
#include "host/monitoring/reference.h"
#include "host/output/journal.h"
#include "host/report/stored_decisions.h"
#include "host/simulation/decay_tree.h"
#include "host/simulation/generator_input.h"
#include "test/fuzz/chain.h"

namespace sluice::test::fuzz {
namespace {

using Banks = std::vector<std::byte>;

// A few bytes may stand for thousands of empty events.
constexpr size_t most_events = 20;

Chain& lhcb_chain() {
  static Chain chain("hlt1", {"velo_decode.max_clusters=1500", "velo_tracks.max_tracks=300",
                              "ut_decode.max_hits=1000", "two_track_vertices.max_tracks=30"});
  return chain;
}

Chain& long_chain() {
  static Chain chain(
      "hlt1_pp", {"velo_decode.max_clusters=1500", "velo_tracks.max_tracks=300", "ut_decode.max_hits=1000",
                  "scifi_decode.max_hits=4000", "muon_decode.max_channels=1000", "muon_decode.max_hits=2000",
                  "two_track_vertices.max_tracks=30"});
  return chain;
}

Chain& its_chain() {
  static Chain chain(
      "its", {"its_decode.max_clusters=500", "its_decode.max_vertices=8", "its_vertices.max_vertices=8",
              "beam_index.max_views=1000", "its_index.max_views=2000", "its_tracks.max_tracks=100"});
  return chain;
}

Chain& classic_chain() {
  static Chain chain("its_classic", {"its_decode.max_clusters=500", "its_decode.max_vertices=8",
                                     "its_index.max_views=2000", "its_roads.max_roads=200"});
  return chain;
}

Chain& calorimeter_chain() {
  static Chain chain("clue3d", {"calorimeter_decode.max_points=500", "layer_clusters.max_clusters=200"});
  return chain;
}

Chain& barrel_chain() {
  static Chain chain("hough", {"barrel_decode.max_hits=400"});
  return chain;
}

Chain& straw_chain() {
  static Chain chain("stt", {"stt_decode.max_records=1000", "stt_tracks.max_hits=300"});
  return chain;
}

// Reads what `open(complaints)` gives twice, the second time skipping as a rank of two does. Returns the
// events' banks.
template <class Open>
std::vector<Banks> read_twice(Open open) {
  bool has_complained = false;
  const Complaints complaints{[&](const std::string&) { has_complained = true; }, unheard.warning};
  std::vector<Banks> events;
  const auto source = open(complaints);
  while (events.size() < most_events) {
    const std::optional<RawEvent> event = source->next();
    if (!event) break;
    const bool is_framed = !for_each_bank(event->banks, [](const RawBank&) {});
    require(event->damage == Damage::none ? is_framed : has_complained, "an event is sound or reported");
    events.emplace_back(event->banks.begin(), event->banks.end());
  }
  if (events.size() < 2) return events;
  const auto again = open(unheard);
  for (size_t e = 1; e < events.size(); e += 2) {
    const std::optional<RawEvent> event = again->skip() ? again->next() : std::nullopt;
    require(event && std::ranges::equal(event->banks, events[e]), "skipping changes no other event");
  }
  return events;
}

void records(std::string_view input) {
  const ScratchFolder folder;
  const std::vector files{folder / "events.mdf"};
  put_file(files[0], input);
  read_twice([&](const Complaints& to) { return std::make_unique<EventFiles>(files, to.damage); });
  EventFiles file(files, unheard.damage);
  StoredDecisions decisions(file);
  std::optional<RawEvent> event;
  for (size_t e = 0; e < most_events && (event = file.next()); ++e) {
    may_refuse<std::runtime_error>([&] { decisions.explain(*event), decisions.count(*event); });
  }
  may_refuse<std::runtime_error>([&] { decisions.totals(); });
}

void read_host_banks(Bytes banks) {
  read_odin(banks);
  read_decision_header(banks);
  may_refuse<std::runtime_error>([&] { read_decision(banks); });
  may_refuse<std::runtime_error>([&] { read_signal_mark(banks); });
  may_refuse<std::runtime_error>([&] { read_truth(banks); });
}

// The reader's window is mapped memory, in which AddressSanitizer sees no bounds. Here it sees them.
void bodies(std::string_view input) {
  static Inflater inflater;
  static MepPacket packet;
  const Bytes body = as_bytes(input);
  read_host_banks(body);
  read_host_banks(frame_banks(input));
  may_refuse<CompressionError>([&] { read_host_banks(inflater.inflate_body(body, 1 << 16)); });
  packet.open(body);
  for (int e = 0; std::cmp_less(e, most_events) && e < packet.events; ++e) {
    Banks banks;
    packet.assemble(e, packet.all, banks);
    require(!for_each_bank(banks, [](const RawBank&) {}), "a packet's events are well framed");
  }
}

void lhcb_banks(std::string_view input) { lhcb_chain().run(frame_banks(input)); }

void long_banks(std::string_view input) { long_chain().run(frame_banks(input)); }

// The input is a packet's body.
void packets(std::string_view input) {
  static MepPacket packet;
  if (packet.open(as_bytes(input)).empty()) lhcb_chain().run(packet);
}

void its_banks(std::string_view input) {
  const Banks banks = frame_banks(input);
  its_chain().run(banks);
  classic_chain().run(banks);
}

// The first bank chooses the detector.
void point_banks(std::string_view input) {
  const Banks banks = frame_banks(input);
  if (banks.empty()) return;
  const uint8_t type = load_unaligned<BankHeader>(banks).type;
  const bool is_calorimeter = type == calorimeter::hit_bank || type == calorimeter::layer_cluster_bank;
  (is_calorimeter            ? calorimeter_chain()
   : type == hough::hit_bank ? barrel_chain()
                             : straw_chain())
      .run(banks);
}

void its_text(std::string_view input) {
  const ScratchFolder folder;
  if (!put_part(folder, input, "events.txt")) return;
  put_part(folder, input, "labels.txt");
  const std::vector files{folder / "events.txt"};
  read_twice([&](const Complaints& to) { return std::make_unique<ItsText>(files, to.damage); });
}

void score_submission(const ScratchFolder& folder) {
  const trackml::SubmittedTracks submitted(folder / "submission.csv", {1});
  const trackml::TruthTable truth = trackml::read_truth(folder / "event1-truth.csv");
  const Figure score = trackml::score(truth.labels, submitted.tracks_of(1, truth));
  require(!score || (*score >= 0 && *score < 1.001), "a score is from 0 to 1");
}

void tables(std::string_view input) {
  const ScratchFolder folder;
  if (put_part(folder, input, "calorimeter.csv")) {
    const std::vector files{folder / "calorimeter.csv"};
    may_refuse([&] {
      read_twice([&](const Complaints& to) { return std::make_unique<CalorimeterCsv>(files, to.damage); });
    });
  }
  const bool has_truth = put_part(folder, input, "event1-truth.csv");
  if (has_truth && put_part(folder, input, "submission.csv"))
    may_refuse<DamagedFile>([&] { score_submission(folder); });
  if (!put_part(folder, input, "event1-hits.csv")) return;
  static const std::filesystem::path barrel = shipped_file("configuration/trackml_whole.json");
  static const hough::Description geometry = hough::read_description(barrel);
  const bool with_truth = has_truth && put_part(folder, input, "event1-particles.csv");
  const std::vector files{folder / "event1-hits.csv"};
  read_twice([&](const Complaints& to) {
    return std::make_unique<trackml::Events>(files, geometry, with_truth, to.damage);
  });
}

void straws(std::string_view input) {
  const ScratchFolder folder;
  for (const char* name : {"stt.csv", "wires.csv", "neighbours.csv", "hits.csv"})
    put_part(folder, input, name);
  may_refuse([&] {
    const auto detector = make_detector("stt", folder.path(), "fuzz");
    detector->reading.with_truth = input.find("track_id") != std::string_view::npos;
    const auto events =
        read_twice([&](const Complaints& to) { return detector->read({folder / "hits.csv"}, to); });
    if (!events.empty()) straw_chain().run(events[0], *detector);
  });
}

void sequences(std::string_view input) {
  std::string configuration;
  may_refuse([&] {
    SequenceFile file = parse_sequence(std::string(part_of(input, "sequence.json").value_or("")), "fuzz");
    std::istringstream assignments{std::string(part_of(input, "--set").value_or(""))};
    for (std::string line; std::getline(assignments, line);) file.set(line);
    Sequence sequence = resolve(file, cpu_backend());
    plan_memory(sequence, 16, 0);
    configuration = describe_configuration(file.detector, sequence);
  });
  if (configuration.empty()) return;
  const SequenceFile stored = parse_sequence(StoredConfiguration(configuration).sequence, "stored");
  require(describe_configuration(stored.detector, resolve(stored, cpu_backend())) == configuration,
          "an output's configuration gives the same sequence again");
}

void lines(std::string_view input) {
  const ScratchFolder folder;
  const auto part = [&](const char* name) { return std::string(part_of(input, name).value_or("")); };
  may_refuse([&] {
    const DecayTree tree = DecayTree::of({part("decay"), "fuzz"});
    Random random(1, 0);
    std::vector<Particle> particles{{tree.code, {}, {0, 1000, 50000}}};
    tree.grow(0, tree.draw_mass(INFINITY, random), random, particles);
    require(
        std::ranges::all_of(particles, [](const Particle& one) { return std::isfinite(norm(one.momentum)); }),
        "a decay has finite momenta");
  });
  for (const std::string type : {"cuts", "combine"}) {
    SequenceFile file = load_sequence("hlt1_pp");
    file.lines = {{"combine", "jpsi", "", {{"decay", {"J/psi -> mu+ mu-", ""}}}}, {type, "line", ""}};
    auto& parameters = file.lines[1].parameters;
    parameters = {{"cuts", {part("cuts"), ""}}};
    parameters[type == "cuts" ? "collection" : "decay"] = {type == "cuts" ? "long_fit" : part("decay"), ""};
    if (put_part(folder, input, "network.json"))
      parameters["network"] = {(folder / "network.json").string(), ""};
    may_refuse([&] { resolve(file, cpu_backend()); });
  }
}

void hepmc(std::string_view input) {
  const ScratchFolder folder;
  put_file(folder / "a.hepmc", input);
  may_refuse<std::runtime_error>([&] {
    GeneratorInput generator({.given = {{"--hepmc", folder / "a.hepmc"}}});
    Random random(1, 0);
    for (size_t event = 0; event < most_events && generator.reaches(event); ++event) {
      std::vector<Particle> particles;
      generator.add_hard(event, true, 0, {}, random, particles);
      for (int i = 0; i < std::ssize(particles); ++i)
        require(particles[i].mother < i && std::isfinite(norm(particles[i].position)),
                "mothers come first, at finite places");
    }
  });
}

// The files are too large for the corpus, so the input holds changes to those of the reference data.
bool put_lhcb_geometry(const ScratchFolder& folder, std::string_view input) {
  const char* reference = std::getenv("SLUICE_REFERENCE_DATA");
  if (reference == nullptr || input.find(".bin\n") == std::string_view::npos) return false;
  for (const auto& file : std::filesystem::directory_iterator(std::string(reference) + "/lhcb/geometry")) {
    const std::string name = file.path().filename();
    if (const auto patches = part_of(input, name)) {
      std::ofstream(folder / name, std::ios::binary) << std::ifstream(file.path(), std::ios::binary).rdbuf();
      patch_file(folder / name, *patches);
    } else {
      create_symlink(absolute(file.path()), folder / name);
    }
  }
  return true;
}

// A geometry that is accepted also has to do for the kernels.
void geometry(std::string_view input) {
  const ScratchFolder folder;
  const Banks banks = frame_banks(part_of(input, "banks").value_or(""));
  const auto run = [&](const char* name, Chain& (*chain)()) {
    may_refuse([&] {
      const auto detector = make_detector(name, folder.path(), "fuzz");
      chain().run(banks, *detector);
    });
  };
  if (put_part(folder, input, "its.json")) run("its", its_chain);
  if (put_part(folder, input, "calorimeter.json")) run("calorimeter", calorimeter_chain);
  if (put_lhcb_geometry(folder, input)) run("lhcb", long_chain);
  if (put_part(folder, input, "barrel.json") || put_part(folder, input, "detector.json"))
    run("barrel12", barrel_chain);
}

// Conditions that are accepted also have to do for the kernels.
void conditions(std::string_view input) {
  const ScratchFolder folder;
  if (put_part(folder, input, "reference.json"))
    may_refuse([&] { return Reference(folder / "reference.json"); });
  const Banks banks = frame_banks(part_of(input, "banks").value_or(""));
  const auto run = [&](const std::string& name, Chain& (*chain)()) {
    const auto recorded = part_of(input, name + " recorded");
    if (!recorded && !put_part(folder, input, name)) return;
    static std::map<std::string, std::unique_ptr<Detector>> nominal;
    if (!nominal[name]) nominal[name] = make_detector(name, {}, "fuzz");
    may_refuse([&] {
      const auto file =
          recorded ? ConditionsFile::recorded(std::string(*recorded), 1) : ConditionsFile(folder / name);
      if (!file.geometries().empty()) return;  // it could name any folder
      Geometries geometries(detector_type(name, "fuzz"), *nominal[name], {});
      chain().run(banks, *file.detector_for(UINT32_MAX, geometries));
    });
  };
  run("lhcb", long_chain);
  run("its", its_chain);
  run("calorimeter", calorimeter_chain);
  run("barrel12", barrel_chain);
  run("stt", straw_chain);
}

void drafts(std::string_view input) {
  const ScratchFolder folder;
  put_file(folder / "hits.csv", input);
  bool is_drafted = false;
  may_refuse<std::runtime_error>(
      [&] { is_drafted = describe({{folder / "hits.csv"}, folder / "draft.json", {}, {}, {}}) == 0; });
  require(!is_drafted || hough::read_description(folder / "draft.json").tracker.count >= 3,
          "a draft can be read");
}

// A run of four checkpoints is damaged. What is resumed must be a start of what it wrote.
void resume(const ScratchFolder& folder, std::string_view input) {
  constexpr std::string_view written = "the first piece.the second one..and the third...and the last....";
  constexpr size_t piece = 16;
  const std::filesystem::path output = folder / "output", partial = partial_name(output);
  {
    Journal journal(output, {});
    put_file(partial, "");
    journal.watch();
    for (uint64_t n = 1; n <= 4; ++n) {
      put_file(partial, written.substr(0, n * piece));
      journal.add({.position = n, .is_end = n == 4 ? 1U : 0U});
    }
  }
  patch_file(journal_name(output), *part_of(input, "journal"));
  patch_file(partial, part_of(input, "output").value_or(""));
  if (part_of(input, "closed")) rename(partial, output);
  may_refuse([&] {
    Journal journal(output, {});
    journal.recall();
    if (!journal.is_finished() && !journal.rewind()) return;
    std::ostringstream kept;
    kept << std::ifstream(journal.is_finished() ? output : partial, std::ios::binary).rdbuf();
    require(kept.str() == written.substr(0, journal.last().position * piece),
            "a run resumes from sound bytes");
  });
}

void bookkeeping(std::string_view input) {
  const ScratchFolder folder;
  if (part_of(input, "journal")) resume(folder, input);
  if (put_part(folder, input, "suite.json")) may_refuse([&] { read_suite(folder / "suite.json"); });
  if (!put_part(folder, input, "history.jsonl")) return;
  may_refuse([&] {
    const auto results = read_history(folder / "history.jsonl");
    if (results.empty()) return;
    const Verdict verdict(results.front(), results.back(), false);
    require(!verdict.text().empty() && !verdict.markdown().empty(), "any two results have a verdict");
  });
}

}  // namespace

std::span<const Target> targets() {
  static constexpr Target all[]{
      {"records", records},         {"bodies", bodies},       {"lhcb_banks", lhcb_banks},
      {"long_banks", long_banks},   {"packets", packets},     {"its_banks", its_banks},
      {"point_banks", point_banks}, {"its_text", its_text},   {"tables", tables},
      {"straws", straws},           {"sequences", sequences}, {"geometry", geometry},
      {"bookkeeping", bookkeeping}, {"lines", lines},         {"hepmc", hepmc},
      {"conditions", conditions},   {"drafts", drafts}};
  return all;
}

}  // namespace sluice::test::fuzz
