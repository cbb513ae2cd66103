// The subcommands of `sluice`. Each prints to the standard streams and returns its exit status.
#pragma once

#include "host/job/job.h"

namespace sluice {

using RunCommand = JobOptions;

struct TuneCommand {
  JobOptions job;  // without outputs
  double seconds = 45;
};

struct ScanCommand {
  JobOptions job;  // without inputs or outputs
  std::vector<std::string> varied;
  std::vector<std::filesystem::path> signal, background;
  std::optional<double> most_khz;
  std::filesystem::path report, json;
};

struct SimulateCommand {
  std::string detector;
  std::optional<uint64_t> events;
  std::filesystem::path geometry, output;
  SimulationOptions simulation;
  std::filesystem::path conditions;
};

struct ConditionsCommand {
  JobOptions job;        // without a sequence or outputs
  std::string detector;  // none: the one whose banks the input has
};

struct ConvertCommand {
  std::filesystem::path input, output;
  std::optional<int> events_per_packet;
  bool with_checksums = false;  // of packets
  std::string compress = "none";
};

struct ListCommand {
  std::vector<std::string> plugins;
  bool markdown = false;
  bool schema = false;
};

struct InspectCommand {
  std::filesystem::path file;
  std::optional<uint64_t> event;
  bool configuration = false, banks = false, json = false;
};

struct ScoreCommand {
  std::filesystem::path submission;
  std::vector<std::filesystem::path> events;  // hits or truth files
};

struct DescribeCommand {
  std::vector<std::filesystem::path> files;  // a table of modules, or hits
  std::filesystem::path output;              // none: the standard output
  std::optional<double> tesla, error, momentum;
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
int scan(const ScanCommand& command);
int simulate(const SimulateCommand& command);
int conditions(const ConditionsCommand& command);
int convert(const ConvertCommand& command);
int list(const ListCommand& command);
int devices();
int plan(const Setup& setup);
int inspect(const InspectCommand& command);
int score(const ScoreCommand& command);
int describe(const DescribeCommand& command);
int bench(const BenchCommand& command);
int compare(const CompareCommand& command);
int trends(const TrendsCommand& command);

}  // namespace sluice
