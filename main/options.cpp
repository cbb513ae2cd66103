#include "main/options.h"

#include <fmt/ranges.h>

#include <charconv>

#include "host/io/mdf/deflater.h"
#include "host/io/text/numbers.h"

namespace sluice {

// Plain decimal. The parser alone would wrap "-1", and read "010" as octal.
CLI::Validator whole_number(uint64_t least, uint64_t most) {
  const auto rewrite = [=](std::string& text) -> std::string {
    const std::optional<uint64_t> value = parse_number<uint64_t>(text);
    if (!value || *value < least || *value > most)
      return fmt::format("'{}' is not a whole number from {} to {}", text, least, most);
    text = std::to_string(*value);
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

CLI::Option* add_written_file(CLI::App& app, const char* name, std::filesystem::path& file,
                              const char* meaning) {
  return app.add_option(name, file, meaning)->type_name("FILE")->transform(dash_is("/dev/stdout"));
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
      ->type_name(fmt::format("TEXT:{{auto,cpu,{}}}", fmt::join(built_targets(), ",")));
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
               "Launch each kernel by itself, not as part of a graph");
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

namespace {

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

}  // namespace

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
  add_written_file(app, "-o,--output", options.output, "Write accepted and flagged events as MDF");
  app.add_option("--stream", options.streams, "Write these lines' events to a file of their own too")
      ->type_name("NAME=LINE,LINE")
      ->allow_extra_args(false);
  app.add_option("--compress", options.compress, "Compress each record of the output")
      ->check(CLI::IsMember(codec_names()));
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
  app.add_option("--only", command.only, "Dump only these tables")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_flag("--with-truth", command.with_truth,
               "Dump the truth too, and each track's and candidate's match");
  add_kept_files(app, command);
  add_written_file(app, "--submission", command.submission, "Write the Hough tracks as a TrackML submission");
  add_written_file(app, "--json", command.json, "Write the summary as JSON");
  add_written_file(app, "--report", command.report, "Write charts and an event display as one HTML file");
  add_written_file(app, "--trace", command.trace, "Write the streams' timeline in Chrome's trace format");
  for (CLI::Option* option : add_simulation(app, command.simulation)) option->excludes(inputs);
  return &app;
}

}  // namespace sluice
