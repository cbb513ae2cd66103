// The subcommands of `sluice`. Each prints to the standard streams and returns its exit status.
#pragma once

#include "host/detectors/detector.h"
#include "host/report/summary.h"

namespace sluice {

// A sequence and the machine to set it up for.
struct Setup {
  std::string sequence = "full";  // a path, or a shipped name
  std::vector<std::string> assignments;
  BackendChoice backend;
  EngineOptions engine;
};

struct RunCommand {
  Setup setup;
  std::vector<std::filesystem::path> inputs;  // none: simulated events
  std::filesystem::path geometry;
  std::optional<uint64_t> events;
  uint64_t repeat = 0;
  SimulationOptions simulation;
  bool validate = false;
  std::filesystem::path dump, output, json, trace;
  std::filesystem::path submission{};
  double input_khz = usual_input_khz;
  std::filesystem::path report{};
  std::string compress = "none";
  uint64_t max_wait_ms = 100;
  bool resume = false;
  std::optional<std::string> metrics{};  // PORT or ADDRESS:PORT
  ReadOptions reading{};
};

struct TuneCommand {
  Setup setup;
  std::vector<std::filesystem::path> inputs;  // none: simulated events
  std::filesystem::path geometry;
  std::optional<uint64_t> events;
  SimulationOptions simulation;
  double seconds = 45;
  ReadOptions reading{};
};

struct SimulateCommand {
  std::string detector;
  std::optional<uint64_t> events;
  std::filesystem::path geometry, output;
  SimulationOptions simulation;
};

struct ListCommand {
  std::vector<std::string> plugins;
  bool markdown = false;
  bool schema = false;
};

struct InspectCommand {
  std::filesystem::path file;
  std::optional<uint64_t> event;
  bool configuration = false;
};

struct ScoreCommand {
  std::filesystem::path submission;
  std::vector<std::filesystem::path> events;  // hits or truth files
};

// What bench and compare share.
struct SuiteChoice {
  std::filesystem::path suite;     // none: the shipped one
  std::vector<std::string> cases;  // none: all
  std::string backend = "auto";
};

struct BenchCommand {
  SuiteChoice choice;
  std::filesystem::path history = "history.jsonl";
};

struct CompareCommand {
  std::filesystem::path before, after;  // executables or histories; without `after`, the last two results
  SuiteChoice choice;
  std::filesystem::path history, markdown;
};

struct TrendsCommand {
  std::filesystem::path history, output;
  std::vector<std::string> figures;  // parts of names; none: the usual ones
};

int run(const RunCommand& command);
int tune(const TuneCommand& command);
int simulate(const SimulateCommand& command);
int list(const ListCommand& command);
int plan(const Setup& setup);
int inspect(const InspectCommand& command);
int score(const ScoreCommand& command);
int bench(const BenchCommand& command);
int compare(const CompareCommand& command);
int trends(const TrendsCommand& command);

}  // namespace sluice
