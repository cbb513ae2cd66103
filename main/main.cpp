// The command line. Each subcommand's work is in host/commands.
#include <fmt/format.h>

#include "host/commands/launched_ranks.h"
#include "host/io/mdf/deflater.h"
#include "main/options.h"

namespace sluice {

extern const char* const built_commit;  // see cmake/commit.cmake

namespace {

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
  add_written_file(app, "--report", command.report, "Write the curves as one HTML file");
  add_written_file(app, "--json", command.json, "Write all figures as JSON");
  return &app;
}

CLI::App* add_simulate(CLI::App& parent, SimulateCommand& command) {
  CLI::App& app = *parent.add_subcommand("simulate", "Write simulated raw events with their truth");
  app.add_option("detector", command.detector, fmt::format("One of {}", fmt::join(detector_names(), ", ")))
      ->required();
  app.add_option("-n,--events", command.events, "How many (" + usual_events() + ")")
      ->transform(whole_number(0));
  add_written_file(app, "-o,--output", command.output, "An MDF file, gzipped if it ends in .gz")->required();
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
      ->check(CLI::IsMember(codec_names()));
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

CLI::App* add_describe(CLI::App& parent, DescribeCommand& command) {
  CLI::App& app =
      *parent.add_subcommand("describe", "Draft a detector.json from a tracker's modules or hits");
  app.add_option("file", command.files, "TrackML's detectors.csv, or CSV files of hits")
      ->transform(dash_is("/dev/stdin"))
      ->required();
  add_written_file(app, "-o,--output", command.output, "Write it here, and not to the standard output");
  app.add_option("--tesla", command.tesla, "The field along z (default: 2, or 0 if all surfaces are flat)")
      ->check(CLI::Range(-20., 20.));
  app.add_option("--error", command.error,
                 "A hit's error in mm (default: from the pitch, or 0.05, or 0.01 in a telescope)")
      ->check(CLI::Range(1e-4, 1e3));
  app.add_option(
         "--momentum", command.momentum,
         "The particles' momentum in MeV, if there is no field (default: 1000, or 4000 in a telescope)")
      ->check(CLI::Range(10., 1e7));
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
  add_written_file(app, "-o,--output", command.output, "The page")->required();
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

int launch(const RunCommand& command) {
  return LaunchedRanks::launch([&](LaunchedRanks& ranks) { return run(command, ranks); });
}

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
  // The subcommand that is given sets the work, which starts once the whole line is parsed.
  std::function<int()> work = [] {
    RunCommand usual;
    usual.validate = true;
    return launch(usual);
  };
  const auto offer = [&]<class Command>(CLI::App* (*add)(CLI::App&, Command&),
                                        int (*perform)(const Command&)) {
    const auto command = std::make_shared<Command>();
    add(app, *command)->callback([=, &work] { work = [=] { return perform(*command); }; });
  };
  offer(add_run, launch);
  offer(add_tune, tune);
  offer(add_scan, scan);
  offer(add_simulate, simulate);
  offer(add_survey, conditions);
  offer(add_convert, convert);
  offer(add_list, list);
  app.add_subcommand("devices", "Show each back end's devices, or why it has none")->callback([&] {
    work = devices;
  });
  offer(add_plan, plan);
  offer(add_inspect, inspect);
  offer(add_score, score);
  offer(add_describe, describe);
  offer(add_bench, bench);
  offer(add_compare, compare);
  offer(add_trends, trends);
  app.add_subcommand("export", "Write tables as Parquet or ROOT (with the Python package)")
      ->allow_extras()
      ->callback([] {
        throw ConfigurationError(
            "export comes with the Python package's command; docs/python.md says how to install it");
      });
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return work();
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
  } catch (const std::exception& error) {
    return sluice::fail(sluice::message_of(error), sluice::exit_status_of(error));
  }
}
