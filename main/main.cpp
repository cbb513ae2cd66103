// The command line. Each subcommand's work is in host/commands.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "host/commands/commands.h"
#include "host/commands/launched_ranks.h"

namespace sluice {

extern const char* const built_commit;  // see cmake/commit.cmake

namespace {

// Plain decimal. The parser alone would wrap "-1", and read "010" as octal.
CLI::Validator whole_number(uint64_t least, uint64_t most = 1'000'000'000'000) {
  const auto rewrite = [=](std::string& text) -> std::string {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
      return fmt::format("'{}' is not a whole number from {} to {}", text, least, most);
    }
    text = std::to_string(value);
    return {};
  };
  return {rewrite, ""};
}

CLI::Validator dash_is(const char* stream) {
  const auto rewrite = [=](std::string& path) {
    if (path == "-") path = stream;
    return std::string();
  };
  return {rewrite, ""};
}

void add_plugins(CLI::App& app, std::vector<std::string>& plugins) {
  app.add_option("--plugin", plugins,
                 "Load more algorithms or detectors: a plugin's name, or its path without .TARGET.so")
      ->allow_extra_args(false);
}

// For a command that needs only their detectors, which are loaded by now.
void add_loaded_plugins(CLI::App& app) {
  app.add_option("--plugin", "Load more detectors, as for run")
      ->type_name("TEXT")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_setup(CLI::App& app, Setup& setup) {
  app.add_option("sequence", setup.sequence, "A JSON file, or the name of a shipped sequence")->required();
  app.add_option("--set", setup.assignments, "Change a parameter")
      ->type_name("ALGORITHM.PARAMETER=VALUE")
      ->allow_extra_args(false);
  app.add_option("--backend", setup.backend.name,
                 "auto takes a GPU if there is one, and cpu the best instruction set")
      ->check(CLI::IsMember({"auto", "cuda", "cpu", "simt", "portable", "avx2", "avx512"}));
  const auto choose_devices = [&](const std::vector<std::string>& names) {
    setup.backend.all_devices = names == std::vector<std::string>{"all"};
    if (setup.backend.all_devices) return;
    if (std::ranges::count(names, "all") > 0) throw CLI::ValidationError("--device", "'all' stands alone");
    setup.backend.device = std::stoi(names.front());
    for (size_t i = 1; i < names.size(); ++i) setup.backend.more_devices.push_back(std::stoi(names[i]));
  };
  app.add_option_function<std::vector<std::string>>("--device", choose_devices,
                                                    "Which GPUs take batches in turn, as 0,1 or all")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("N,...|all")
      ->transform((whole_number(0, 9999) | CLI::IsMember({"all"})).description(""));
  app.add_flag("--split-events", setup.engine.splits_events,
               "Let the devices share each event's Hough sectors instead");
  app.add_flag("!--no-binding", setup.engine.binds_threads,
               "Leave the streams' threads where the system puts them");
  app.add_flag("!--no-graph", setup.engine.replays_graphs,
               "Launch each kernel by itself, not as part of a CUDA graph");
  app.add_option("--streams", setup.engine.streams,
                 "Batches in flight on each device (CPU: one per core; GPU: up to 4)")
      ->transform(whole_number(1, 1024));
  app.add_option("--batch", setup.engine.batch_events, "Events per batch (CPU: 16; GPU: up to 1000)")
      ->transform(whole_number(1, 100'000));
  app.add_option_function<size_t>(
         "--memory", [&](size_t megabytes) { setup.engine.arena_bytes = megabytes * 1'000'000; },
         "The most memory for each stream's arena, in MB")
      ->transform(whole_number(1, 10'000'000));
  add_plugins(app, setup.backend.plugins);
}

// As in "its, stt: 10; lhcb: 1000". `describe` gives nothing for a detector that is to be left out.
std::string by_detector(const std::function<std::string(const DetectorType&)>& describe) {
  std::map<std::string, std::vector<std::string>> detectors;
  for (const DetectorType& type : detector_types()) detectors[describe(type)].push_back(type.name);
  detectors.erase("");
  std::vector<std::string> parts;
  parts.reserve(detectors.size());
  for (const auto& [text, names] : detectors)
    parts.push_back(fmt::format("{}: {}", fmt::join(names, ", "), text));
  std::ranges::sort(parts);
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string usual_events() {
  return by_detector([](const DetectorType& type) { return std::to_string(type.usual_events); });
}

// Every detector's options. The one that is simulated checks those that it is given.
std::vector<CLI::Option*> add_simulation(CLI::App& app, SimulationOptions& options) {
  std::map<std::string, DetectorType::Option> all;
  for (const DetectorType& type : detector_types()) {
    for (const DetectorType::Option& option : type.options) {
      std::vector<std::string>& choices = all.emplace(option.name, option).first->second.choices;
      for (const std::string& choice : option.choices)
        if (std::ranges::count(choices, choice) == 0) choices.push_back(choice);
    }
  }
  std::vector added{app.add_option("--seed", options.seed, "The seed of the simulation")
                        ->transform(whole_number(0, UINT64_MAX)),
                    app.add_option("--run", options.run,
                                   "The run of the simulated events (default: the first of --conditions)")
                        ->transform(whole_number(0, UINT32_MAX))};
  for (const auto& [name, option] : all) {
    const std::string meanings = by_detector([&](const DetectorType& type) {
      const auto own = std::ranges::find(type.options, name, &DetectorType::Option::name);
      return own != type.options.end() ? own->meaning : "";
    });
    const auto take = [&options, name](const std::string& value) { options.given[name] = value; };
    added.push_back(app.add_option_function<std::string>(name, take, "For " + meanings)
                        ->type_name(option.choices.empty()
                                        ? option.shown_as
                                        : fmt::format("TEXT:{{{}}}", fmt::join(option.choices, ","))));
  }
  return added;
}

// Before the options are declared, since a plugin's detectors bring their own.
void load_named_plugins(int argc, char** argv) {
  CLI::App app;
  BackendChoice choice;
  app.set_help_flag();
  app.allow_extras();
  add_plugins(app, choice.plugins);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError&) {
    return;  // the whole parser says what is wrong
  }
  load_detectors(choice);
}

void add_geometry(CLI::App& app, std::filesystem::path& geometry) {
  app.add_option("--geometry", geometry,
                 "The detector's geometry files (default: the simulation's own; for LHCb also magnet-up)")
      ->type_name("DIR");
}

void add_conditions(CLI::App& app, std::filesystem::path& conditions) {
  app.add_option("--conditions", conditions, "What changes from run to run, as JSON")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdin"));
}

void add_reference(CLI::App& app, std::filesystem::path& reference) {
  app.add_option("--reference", reference, "The --json summary of a sound job, to compare with")
      ->type_name("FILE");
}

void add_columns(CLI::App& app, ReadOptions& options) {
  const auto take = [&](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const size_t sign = pair.find('=');
      if (sign == std::string::npos) throw CLI::ValidationError("--column", "write it as NAME=HEADING");
      options.columns[pair.substr(0, sign)] = pair.substr(sign + 1);
    }
  };
  app.add_option_function<std::vector<std::string>>(
         "--column", take, "Read a CSV column under another heading, as in event=EvtNum")
      ->type_name("NAME=HEADING")
      ->allow_extra_args(false);
}

void add_input_rate(CLI::App& app, JobOptions& options) {
  app.add_option("--input-rate", options.input_khz,
                 "The rate of events in kHz, for the lines' rates (default: 30000)")
      ->check(CLI::Range(1e-6, 1e9));
}

void add_kept_files(CLI::App& app, JobOptions& options) {
  app.add_option("-o,--output", options.output, "Write accepted and flagged events as MDF")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"));
  app.add_option("--stream", options.streams, "Write these lines' events to a file of their own too")
      ->type_name("NAME=LINE,LINE")
      ->allow_extra_args(false);
  app.add_option("--compress", options.compress, "Compress each record of the output")
      ->check(CLI::IsMember({"none", "zlib", "zstd", "lzma"}));
  app.add_flag("--resume", options.resume, "Go on with the output of a run that failed or was stopped");
  const auto word = CLI::Validator(
      [](std::string& text) {
        uint32_t value = 0;
        const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
        const auto [end, error] = std::from_chars(text.data() + (is_hex ? 2 : 0), text.data() + text.size(),
                                                  value, is_hex ? 16 : 10);
        if (error != std::errc() || end != text.data() + text.size())
          return fmt::format("'{}' is not a number of 32 bits, such as 17 or 0x10000001", text);
        text = std::to_string(value);
        return std::string();
      },
      "");
  app.add_option("--tck", options.tck, "The configuration's number in LHCb's decision reports")
      ->transform(word);
  app.add_option("--key", options.key, "The key of their table of names")->transform(word);
  app.add_option("--routing-bit", options.routing, "Choose the lines that set one of LHCb's routing bits")
      ->type_name("BIT=LINE,LINE")
      ->allow_extra_args(false);
}

CLI::App* add_run(CLI::App& parent, RunCommand& command) {
  CLI::App& app = *parent.add_subcommand("run", "Run a sequence on files, or on simulated events");
  add_setup(app, command.setup);
  CLI::Option* inputs =
      app.add_option("input", command.inputs, "MDF, MEP, or the detector's own text or CSV, plain or gzipped")
          ->transform(dash_is("/dev/stdin"));
  add_geometry(app, command.geometry);
  add_conditions(app, command.conditions);
  app.add_option("-n,--events", command.events,
                 "Stop after this many events (simulated by default for " + usual_events() + ")")
      ->transform(whole_number(0));
  app.add_option("--repeat", command.repeat, "Read the input first, then run it this often from memory")
      ->transform(whole_number(1, 1'000'000'000));
  app.add_option("--max-wait", command.max_wait_ms,
                 "How long a batch waits for more events from a pipe (default: 100)")
      ->type_name("MS")
      ->transform(whole_number(0, 86'400'000));
  app.add_option("--metrics", command.metrics,
                 "Serve a live page and Prometheus metrics, on loopback unless an address is given")
      ->type_name("[ADDRESS:]PORT");
  add_reference(app, command.reference);
  app.add_option("--stall", command.stall_seconds,
                 "Raise an alarm if a pipe is silent for so long (default: 5)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.1, 1e9));
  add_input_rate(app, command);
  app.add_option("--readers", command.setup.engine.readers,
                 "Threads that read the input (default: as many as the devices need and the cores allow)")
      ->transform(whole_number(1, 1024));
  app.add_flag("--feed-only", command.setup.engine.feeds_only,
               "Do all the host's work with a GPU's batches, but launch nothing");
  app.add_flag("--validate", command.validate, "Compare with the truth in the input");
  app.add_option("--truth", command.reading.truth, "Validate with this truth file, given once for each input")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->each([&](const std::string& /*file*/) { command.validate = true; });
  add_columns(app, command.reading);
  app.add_option("--dump", command.dump, "Write each collection as CSV")->type_name("DIR");
  add_kept_files(app, command);
  app.add_option("--submission", command.submission, "Write the Hough tracks as a TrackML submission")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"));
  app.add_option("--json", command.json, "Write the summary as JSON")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"));
  app.add_option("--report", command.report, "Write charts and an event display as one HTML file")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"));
  app.add_option("--trace", command.trace, "Write the streams' timeline in Chrome's trace format")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"));
  for (CLI::Option* option : add_simulation(app, command.simulation)) option->excludes(inputs);
  return &app;
}

CLI::App* add_tune(CLI::App& parent, TuneCommand& command) {
  CLI::App& app = *parent.add_subcommand("tune", "Find the best --streams and --batch for this machine");
  add_setup(app, command.job.setup);
  CLI::Option* inputs =
      app.add_option("input", command.job.inputs, "As for run")->transform(dash_is("/dev/stdin"));
  add_geometry(app, command.job.geometry);
  app.add_option("-n,--events", command.job.events,
                 "The most events to replay (default: as many as run simulates)")
      ->transform(whole_number(1));
  add_columns(app, command.job.reading);
  app.add_option("--seconds", command.seconds, "How long it may take (default: 45)")
      ->transform(whole_number(1, 86'400));
  for (CLI::Option* option : add_simulation(app, command.job.simulation)) option->excludes(inputs);
  return &app;
}

CLI::App* add_scan(CLI::App& parent, ScanCommand& command) {
  CLI::App& app =
      *parent.add_subcommand("scan", "Show a line's rate against its efficiency as a threshold moves");
  add_setup(app, command.job.setup);
  app.add_option("--vary", command.varied, "The parameter, and STEPS even values from FROM to TO")
      ->type_name("LINE.PARAMETER=FROM:TO:STEPS")
      ->allow_extra_args(false)
      ->required();
  app.add_option("--signal", command.signal, "Simulated events with the decays to keep")
      ->type_name("FILE")
      ->required();
  app.add_option("--background", command.background, "Minimum-bias events, for the rates")
      ->type_name("FILE")
      ->required();
  app.add_option("--rate", command.most_khz, "Name the best value that keeps the line within this rate")
      ->type_name("KHZ")
      ->check(CLI::Range(0., 1e9));
  add_input_rate(app, command.job);
  add_geometry(app, command.job.geometry);
  app.add_option("-n,--events", command.job.events, "Stop after this many events of each sample")
      ->transform(whole_number(1));
  app.add_option("--report", command.report, "Write the curves as one HTML file")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"));
  app.add_option("--json", command.json, "Write all figures as JSON")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"));
  return &app;
}

CLI::App* add_simulate(CLI::App& parent, SimulateCommand& command) {
  CLI::App& app = *parent.add_subcommand("simulate", "Write simulated raw events with their truth");
  app.add_option("detector", command.detector, fmt::format("One of {}", fmt::join(detector_names(), ", ")))
      ->required();
  app.add_option("-n,--events", command.events, "How many (" + usual_events() + ")")
      ->transform(whole_number(0));
  app.add_option("-o,--output", command.output, "An MDF file, gzipped if it ends in .gz")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"))
      ->required();
  add_geometry(app, command.geometry);
  add_conditions(app, command.conditions);
  add_simulation(app, command.simulation);
  add_loaded_plugins(app);
  return &app;
}

CLI::App* add_survey(CLI::App& parent, ConditionsCommand& command) {
  CLI::App& app =
      *parent.add_subcommand("conditions", "Measure each run's beam, and its dead and noisy sources");
  app.add_option("input", command.job.inputs, "As for run")->transform(dash_is("/dev/stdin"))->required();
  app.add_option("--detector", command.detector, "Needed for text or a pipe, whose banks do not tell it");
  add_geometry(app, command.job.geometry);
  add_reference(app, command.job.reference);
  app.add_option("-n,--events", command.job.events, "Stop after this many events")
      ->transform(whole_number(1));
  app.add_option("--backend", command.job.setup.backend.name, "As for run");
  add_columns(app, command.job.reading);
  add_plugins(app, command.job.setup.backend.plugins);
  return &app;
}

CLI::App* add_convert(CLI::App& parent, ConvertCommand& command) {
  CLI::App& app = *parent.add_subcommand("convert", "Write events as an event builder's packets, or back");
  app.add_option("input", command.input, "An MDF or MEP file")->transform(dash_is("/dev/stdin"))->required();
  app.add_option("output", command.output, "Packets if it is named .mep, and else a record for each event")
      ->transform(dash_is("/dev/stdout"))
      ->required();
  app.add_option("--events-per-packet", command.events_per_packet,
                 "Write packets of so many events (default: 1000)")
      ->transform(whole_number(1, UINT16_MAX));
  app.add_flag("--checksums", command.with_checksums,
               "Give packets a checksum too, which makes them far slower to read");
  app.add_option("--compress", command.compress, "Compress each event's record")
      ->check(CLI::IsMember({"none", "zlib", "zstd", "lzma"}));
  return &app;
}

CLI::App* add_list(CLI::App& parent, ListCommand& command) {
  CLI::App& app = *parent.add_subcommand("list", "Show the sequences, algorithms and parameters");
  CLI::Option* markdown = app.add_flag("--markdown", command.markdown, "As a reference page");
  app.add_flag("--schema", command.schema, "As a JSON Schema for sequences")->excludes(markdown);
  add_plugins(app, command.plugins);
  return &app;
}

CLI::App* add_plan(CLI::App& parent, Setup& setup) {
  CLI::App& app = *parent.add_subcommand("plan", "Show a sequence's data flow and memory plan");
  add_setup(app, setup);
  return &app;
}

CLI::App* add_inspect(CLI::App& parent, InspectCommand& command) {
  CLI::App& app = *parent.add_subcommand("inspect", "Show a file's events, banks and decisions");
  app.add_option("file", command.file, "An MDF or MEP file")->transform(dash_is("/dev/stdin"))->required();
  app.add_option("--event", command.event, "Say why one event was kept, counting from 0")
      ->transform(whole_number(0));
  app.add_flag("--banks", command.banks, "List that event's banks too")->needs("--event");
  app.add_flag("--json", command.json, "Print all that as JSON");
  app.add_flag("--configuration", command.configuration, "Print the sequence that wrote the file");
  add_loaded_plugins(app);
  return &app;
}

CLI::App* add_score(CLI::App& parent, ScoreCommand& command) {
  CLI::App& app = *parent.add_subcommand("score", "Print the official score of a TrackML submission");
  app.add_option("submission", command.submission, "A CSV file, plain or gzipped")
      ->transform(dash_is("/dev/stdin"))
      ->required();
  app.add_option("event", command.events,
                 "Each event's truth file, or its hits file with the truth beside it")
      ->required();
  return &app;
}

void add_suite_choice(CLI::App& app, SuiteChoice& choice) {
  app.add_option("--case", choice.cases, "Only this case of the suite")->allow_extra_args(false);
  app.add_option("--backend", choice.backend, "As for run");
}

CLI::App* add_bench(CLI::App& parent, BenchCommand& command) {
  CLI::App& app = *parent.add_subcommand("bench", "Measure speed, memory and physics, and record them");
  app.add_option("suite", command.choice.suite, "A JSON file (default: the shipped one, of every sequence)");
  add_suite_choice(app, command.choice);
  app.add_option("--history", command.history, "Append the result to this file (default: history.jsonl)")
      ->type_name("FILE");
  return &app;
}

CLI::App* add_compare(CLI::App& parent, CompareCommand& command) {
  CLI::App& app =
      *parent.add_subcommand("compare", "Look for a regression between two results or executables");
  app.add_option("old", command.before, "An executable, or a history, of which the last result counts")
      ->required();
  app.add_option("new", command.after, "The same kind. Without it, the last two results of old are compared");
  app.add_option("--suite", command.choice.suite, "What executables run (default: the shipped one)")
      ->type_name("FILE");
  add_suite_choice(app, command.choice);
  app.add_option("--history", command.history, "Append the new executable's result to this file")
      ->type_name("FILE");
  app.add_option("--markdown", command.markdown, "Write the verdict as Markdown")->type_name("FILE");
  return &app;
}

CLI::App* add_trends(CLI::App& parent, TrendsCommand& command) {
  CLI::App& app = *parent.add_subcommand("trends", "Draw a benchmark history as one HTML file");
  app.add_option("history", command.history, "What bench or compare recorded")
      ->transform(dash_is("/dev/stdin"))
      ->required();
  app.add_option("-o,--output", command.output, "The page")
      ->type_name("FILE")
      ->transform(dash_is("/dev/stdout"))
      ->required();
  app.add_option("--figure", command.figures,
                 "Show the physics figures with this in their name (default: efficiencies and the like)")
      ->allow_extra_args(false);
  return &app;
}

// Gives --help-all the form from which help2man makes a section of each subcommand.
struct SectionedHelp final : CLI::Formatter {
  std::string make_expanded(const CLI::App* command) const override {
    std::string text =
        fmt::format("\n*sluice {}*\n\n{}.\n\n", command->get_name(), command->get_description());
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr() || option == command->get_help_all_ptr()) continue;
      std::string name = option->get_name(true, true), value = option->get_type_name();
      name = name.substr(0, name.find('{'));
      value = value.find('{') != std::string::npos ? value.substr(value.find('{'))
                                                   : value.substr(0, value.find(" in "));
      text += fmt::format("  {}{}\n{:30}{}\n", name,
                          option->get_positional() || option->get_expected_max() == 0 ? "" : " " + value, "",
                          option->get_description());
    }
    return text;
  }
};

int dispatch(int argc, char** argv) {
  load_named_plugins(argc, argv);
  CLI::App app(
      "Sluice, a GPU trigger. Without a subcommand it runs the sequence full on simulated collisions.",
      "sluice");
  app.formatter(std::make_shared<SectionedHelp>());
  app.set_help_all_flag("--help-all", "Print the help of every subcommand");
  app.set_version_flag("--version", SLUICE_VERSION);
  const auto tell_build = [] {
    fmt::print(R"({{"version": "{}", "commit": "{}", "compiler": "{}"}}{})", SLUICE_VERSION, built_commit,
               SLUICE_COMPILER, '\n');
    throw CLI::Success();
  };
  app.add_flag_callback("--build-info", tell_build, "Print the version, commit and compiler as JSON");
  app.require_subcommand(0, 1);
  RunCommand to_run;
  TuneCommand to_tune;
  ScanCommand to_scan;
  SimulateCommand to_simulate;
  ConditionsCommand to_survey;
  ConvertCommand to_convert;
  ListCommand to_list;
  Setup to_plan;
  InspectCommand to_inspect;
  ScoreCommand to_score;
  BenchCommand to_bench;
  CompareCommand to_compare;
  TrendsCommand to_draw;
  const CLI::App* running = add_run(app, to_run);
  const CLI::App* tuning = add_tune(app, to_tune);
  const CLI::App* scanning = add_scan(app, to_scan);
  const CLI::App* simulating = add_simulate(app, to_simulate);
  const CLI::App* surveying = add_survey(app, to_survey);
  const CLI::App* converting = add_convert(app, to_convert);
  const CLI::App* listing = add_list(app, to_list);
  const CLI::App* planning = add_plan(app, to_plan);
  const CLI::App* inspecting = add_inspect(app, to_inspect);
  const CLI::App* scoring = add_score(app, to_score);
  const CLI::App* benching = add_bench(app, to_bench);
  const CLI::App* comparing = add_compare(app, to_compare);
  const CLI::App* drawing = add_trends(app, to_draw);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (tuning->parsed()) return tune(to_tune);
  if (scanning->parsed()) return scan(to_scan);
  if (simulating->parsed()) return simulate(to_simulate);
  if (surveying->parsed()) return conditions(to_survey);
  if (converting->parsed()) return convert(to_convert);
  if (listing->parsed()) return list(to_list);
  if (planning->parsed()) return plan(to_plan);
  if (inspecting->parsed()) return inspect(to_inspect);
  if (scoring->parsed()) return score(to_score);
  if (benching->parsed()) return bench(to_bench);
  if (comparing->parsed()) return compare(to_compare);
  if (drawing->parsed()) return trends(to_draw);
  if (!running->parsed()) to_run.validate = true;
  return LaunchedRanks::launch([&](LaunchedRanks& ranks) { return run(to_run, ranks); });
}

int fail(const char* message, int status) {
  std::fprintf(stderr, "sluice: %s\n", message);
  return status;
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  try {
    const int status = sluice::dispatch(argc, argv);
    return std::fflush(stdout) == 0 ? status : sluice::fail("cannot write to standard output", 1);
  } catch (const sluice::ConfigurationError& error) {
    return sluice::fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return sluice::fail("out of memory; try a smaller --batch, --streams or --memory", 1);
  } catch (const std::exception& error) {
    return sluice::fail(error.what(), 1);
  }
}
