// `sluice bench` and `sluice compare`.
// Runs once per job, so it is not optimised.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "host/bench/history.h"
#include "host/bench/measurement.h"
#include "host/bench/verdict.h"
#include "host/commands/commands.h"
#include "host/commands/interruption.h"
#include "host/io/pending_file.h"
#include "host/io/shipped_files.h"
#include "host/io/text/text_file.h"
#include "stream/json_file.h"

namespace sluice {
namespace {

Measurement start_measuring(const SuiteChoice& choice, const std::vector<std::filesystem::path>& executables,
                            const std::filesystem::path& history) {
  if (!choice.suite.empty() && !exists(choice.suite))
    refuse(choice.suite, "no such suite; --case picks a sequence of the shipped one");
  const Suite suite =
      read_suite(choice.suite.empty() ? shipped_file("suites/nightly.json") : choice.suite, choice.cases);
  // A wrong history is better known before the minutes of work.
  if (!history.empty()) {
    if (exists(history)) read_history(history, 1);
    if (access((exists(history) ? history : absolute(history).parent_path()).c_str(), W_OK) != 0)
      refuse(history, std::strerror(errno));
  }
  fmt::print(stderr, "sluice: measuring {} case{}, for up to about {:.0f} s\n", suite.cases.size(),
             suite.cases.size() == 1 ? "" : "s", suite.most_seconds);
  return {suite, executables, choice.backend};
}

// A history on a shared disk may be marked as executable too.
bool is_program(const std::filesystem::path& file) {
  std::string start(4, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start == "\177ELF" || start.starts_with("#!");
}

Verdict compare_in_turn(const CompareCommand& command) {
  // Beyond this, more turns seldom decide.
  constexpr size_t turns_in_doubt = 200;
  Measurement measurement = start_measuring(command.choice, {command.before, command.after}, command.history);
  measurement.take_turns();
  while (true) {
    Verdict verdict(measurement.result(0), measurement.result(1), true);
    bool has_news = false;
    for (size_t i = 0; i < verdict.cases.size() && measurement.has_time(); ++i) {
      if (!verdict.cases[i].has(Finding::Kind::undecided) || verdict.cases[i].turns >= turns_in_doubt)
        continue;
      for (int turn = 0; turn < 4; ++turn) measurement.take_turn(i);
      has_news = true;
    }
    if (has_news) continue;
    if (!measurement.has_time() && verdict.has(Finding::Kind::undecided))
      verdict.preamble.emplace_back(
          "The suite's most_seconds ran out, before enough turns to decide every time.");
    if (!command.history.empty()) append_to_history(command.history, measurement.result(1));
    return verdict;
  }
}

Verdict compare_stored(const CompareCommand& command) {
  const SuiteChoice& choice = command.choice;
  if (!command.history.empty() || !choice.suite.empty() || !choice.cases.empty() || choice.backend != "auto")
    throw ConfigurationError("--suite, --case, --backend and --history are for comparing executables");
  const auto from_end = [](const std::filesystem::path& file, size_t count) {
    const auto results = read_history(file, count);
    if (results.size() < count)
      refuse(file, count == 1 ? "it holds no result" : "it holds fewer than two results");
    return results.front();
  };
  const bool has_one_file = command.after.empty();
  const auto before = from_end(command.before, has_one_file ? 2 : 1);
  Verdict verdict(before, from_end(has_one_file ? command.before : command.after, 1), false);
  const auto is_alone = [](const CaseVerdict& one) {
    return !one.findings.empty() && one.findings[0].subject == "case";
  };
  if (std::ranges::all_of(verdict.cases, is_alone))
    throw ConfigurationError("the results have no case in common");
  return verdict;
}

}  // namespace

int bench(const BenchCommand& command) {
  const Interruption interruption;
  Measurement measurement = start_measuring(command.choice, {own_file()}, command.history);
  measurement.take_turns();
  const auto result = measurement.result(0);
  fmt::print("{}\n\n{:<14}{:>10}{:>22}{:>9}   {:<19}{}\n", describe_result(result), "case", "events/s",
             "quartiles", "peak MB", "digest", "longest algorithm");
  for (const auto& one : result["cases"]) {
    std::pair<double, std::string> longest;
    for (const auto& [name, time] : one["microseconds"].items())
      longest = std::max(longest, {time["median"].get<double>(), name});
    const auto rate = [&](const char* key) { return one["events_per_second"][key].get<double>(); };
    fmt::print(
        "{:<14}{:>10.5g}{:>22}{:>9.0f}   {:<19}{}\n", one["name"].get<std::string>(), rate("median"),
        fmt::format("{:.5g} to {:.5g}", rate("low"), rate("high")), one["peak_megabytes"].get<double>(),
        one["digest"].get<std::string>(),
        longest.second.empty() ? "none" : fmt::format("{}, {:.5g} us/event", longest.second, longest.first));
  }
  append_to_history(command.history, result);
  fmt::print("\nAppended to {}, with the physics figures and every algorithm's time.\n",
             command.history.string());
  return 0;
}

int compare(const CompareCommand& command) {
  const Interruption interruption;
  for (const auto& file : {command.before, command.after}) {
    if (!file.empty() && !is_regular_file(file))
      refuse(file, "no such file; give the path of a history, or of a build's bin/sluice");
  }
  if (is_program(command.before) != is_program(command.after))
    throw ConfigurationError("compare takes two executables, two histories or one history");
  std::optional<TextFile> markdown;
  if (!command.markdown.empty()) {
    for (const auto& file : {command.before, command.after, command.history, command.choice.suite}) {
      if (is_same_file(file, command.markdown))
        refuse(command.markdown, "this command already reads or writes that file");
    }
    if (command.markdown.extension() == ".jsonl")
      refuse(command.markdown, "that is a history's name; is --history meant?");
    markdown.emplace(command.markdown);
  }
  const Verdict verdict = is_program(command.before) ? compare_in_turn(command) : compare_stored(command);
  fmt::print("{}", verdict.text());
  if (markdown) {
    markdown->write(verdict.markdown());
    markdown->close();
  }
  return verdict.has(Finding::Kind::regression) ? 1 : 0;
}

}  // namespace sluice
