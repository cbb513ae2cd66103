// Runs once per job, so it is not optimised.
#include "host/bench/measurement.h"

#include <fmt/chrono.h>
#include <xxhash.h>

#include <cmath>
#include <fstream>

#include "host/bench/history.h"
#include "host/bench/physics.h"
#include "host/bench/statistics.h"
#include "stream/error.h"
#include "stream/json_file.h"
#include "stream/placement.h"

namespace sluice {
namespace {

// More digits would only fill the history.
double to_five_digits(double value) { return nlohmann::json::parse(fmt::format("{:.5g}", value)); }

// Virtual machines of several generations may all be called "AMD EPYC".
std::string host_processor() {
  std::map<std::string, std::string> facts;
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line) && !line.empty();) {
    if (const size_t colon = line.find(": "); colon != std::string::npos)
      facts[line.substr(0, line.find('\t'))] = line.substr(colon + 2);
  }
  return fmt::format("{}, family {}, model {}", facts["model name"], facts["cpu family"], facts["model"]);
}

std::string hash_of_files(const std::filesystem::path& folder, const std::vector<std::string>& files) {
  uint64_t hash = 0;
  std::vector<char> piece(1 << 20);
  for (const std::string& file : files) {
    std::ifstream stream(folder / file, std::ios::binary);
    while (stream.read(piece.data(), std::ssize(piece)).gcount() > 0)
      hash = XXH3_64bits_withSeed(piece.data(), stream.gcount(), hash);
  }
  return fmt::format("{:016x}", hash);
}

nlohmann::ordered_json build_of(const Executable& executable) {
  try {
    return parse_ordered_json(executable({"--build-info"}), "the output of --build-info");
  } catch (const ConfigurationError&) {  // a release from before that flag
    return {{"version", "unknown"}, {"commit", "unknown"}, {"compiler", "unknown"}};
  }
}

nlohmann::ordered_json with_quartiles(const std::vector<double>& turns) {
  return {{"median", to_five_digits(quantile(turns, 0.5))},
          {"low", to_five_digits(quantile(turns, 0.25))},
          {"high", to_five_digits(quantile(turns, 0.75))},
          {"turns", turns}};
}

}  // namespace

Measurement::Measurement(Suite suite, const std::vector<std::filesystem::path>& executables,
                         std::string backend)
    : suite_(std::move(suite)), backend_(std::move(backend)) {
  for (const std::filesystem::path& file : executables) {
    results_.push_back({{"version", history_format_version},
                        {"date", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                        {"build", build_of(executables_.emplace_back(file, suite_.folder))},
                        {"hardware", nullptr},
                        {"cases", Json::array()}});
  }
  const auto prepare_case = [&](const BenchCase& one, size_t first) {
    try {
      prepare(one, first);
    } catch (const ConfigurationError& error) {
      refuse(fmt::format("{} ({})", one.place, one.name), error.what());
    }
  };
  for (const BenchCase& one : suite_.cases) {
    try {
      prepare_case(one, 0);
    } catch (const ConfigurationError& error) {
      if (executables_.size() == 1) throw;
      // A case may be younger than the old executable. If it is simply wrong, the new one says so too.
      prepare_case(one, 1);
      fmt::print(stderr, "sluice: only the new executable is measured on {}, since {}\n", one.name,
                 error.what());
    }
  }
  if (results_[0]["hardware"].is_null())
    throw ConfigurationError("the old executable runs none of the cases");
}

// The first executable simulates, since a release reads the files of all earlier ones.
std::vector<std::string> Measurement::inputs_of(const BenchCase& one, size_t first) {
  if (one.simulate.empty()) return one.inputs;
  if (!simulated_.contains(one.simulate)) {
    const std::string file = absolute(events_ / fmt::format("{}.mdf", simulated_.size()));
    std::vector<std::string> arguments{"simulate", "-o", file};
    arguments.insert(arguments.end(), one.simulate.begin(), one.simulate.end());
    executables_[first](arguments);
    simulated_[one.simulate] = file;
  }
  if (one.events_per_packet == 0) return {simulated_[one.simulate]};
  const std::string packets = fmt::format("{}.{}.mep", simulated_[one.simulate], one.events_per_packet);
  executables_[first]({"convert", simulated_[one.simulate], packets, "--events-per-packet",
                       std::to_string(one.events_per_packet)});
  return {packets};
}

Measurement::Json Measurement::summary_of(size_t executable, std::vector<std::string> arguments,
                                          const std::vector<std::string>& more) const {
  arguments.insert(arguments.end(), more.begin(), more.end());
  return parse_ordered_json(executables_[executable](arguments), "the summary of a run");
}

void Measurement::prepare(const BenchCase& one, size_t first) {
  const std::vector<std::string> inputs = inputs_of(one, first);
  std::vector<std::string> arguments{"run", one.sequence};
  arguments.insert(arguments.end(), inputs.begin(), inputs.end());
  arguments.insert(arguments.end(), one.options.begin(), one.options.end());
  arguments.insert(arguments.end(), {"--backend", backend_, "--json", "-"});
  const std::string input = hash_of_files(suite_.folder, inputs);
  static const std::string host = host_processor();
  std::vector<Json> measured, hardware;
  bool is_on_gpu = false;
  for (size_t e = first; e < executables_.size(); ++e) {
    const Json summary =
        summary_of(e, arguments, std::vector<std::string>(one.validate ? 1 : 0, "--validate"));
    if (summary.at("events").at("read") == 0) throw ConfigurationError("this case has no events");
    is_on_gpu = is_on_gpu || summary.value("on_gpu", false);
    hardware.push_back({{"backend", summary.at("backend")},
                        {"device", summary.at("device")},
                        {"host", host},
                        {"cpus", granted_cpus()}});
    measured.push_back({{"name", one.name},
                        {"sequence", one.sequence},
                        {"options", one.options},
                        {"input", input},
                        {"events", summary["events"]["read"]},
                        {"digest", summary.at("digest")},
                        {"peak_megabytes", 0},
                        {"peak_arena_megabytes", 0},
                        {"events_per_second", nullptr},
                        {"microseconds", Json::object()},
                        {"physics", physics_figures(summary)}});
  }

  const auto sets_streams = [](const std::string& option) { return option.starts_with("--streams"); };
  if (!is_on_gpu && std::ranges::none_of(one.options, sets_streams))
    arguments.insert(arguments.end(), {"--streams", "1"});
  // A short run is slow for its length, on a GPU very much so. Hence several steps.
  double passes = 1;
  // --repeat would leave the reading out, so a case that only feeds names its files again and again.
  const auto repeated = [&] {
    if (!one.feeds_only()) return std::vector<std::string>{"--repeat", fmt::format("{:.0f}", passes)};
    std::vector<std::string> again;
    for (int pass = 1; pass < std::min(passes, 1000.); ++pass)
      again.insert(again.end(), inputs.begin(), inputs.end());
    return again;
  };
  for (double factor = 2; factor >= 2 && passes < 1e6;) {
    const double seconds = summary_of(first, arguments, repeated()).at("seconds");
    factor = std::min(suite_.turn_seconds / std::max(seconds, 1e-6), 100.);
    passes = std::max(1., std::round(passes * factor));
  }
  std::ranges::copy(repeated(), std::back_inserter(arguments));

  // Only now, so that a refusal leaves nothing of the case behind.
  for (size_t e = first; e < executables_.size(); ++e) results_[e]["hardware"] = hardware[e - first];
  plans_.push_back({.arguments = arguments, .first = first, .measured = std::move(measured)});
}

void Measurement::take_turn(size_t index) {
  Plan& plan = plans_[index];
  for (size_t i = 0; i < executables_.size(); ++i) {
    // Each goes first as often as the other.
    const size_t e = (i + plan.turns) % executables_.size();
    if (e < plan.first) continue;
    const Json summary = summary_of(e, plan.arguments, {});
    Json& measured = plan.measured[e - plan.first];
    const bool feeds_only = suite_.cases[index].feeds_only();
    if (!feeds_only && summary.at("digest") != measured["digest"]) {
      throw std::runtime_error(
          fmt::format("{}: the digest differs from one run to the next", suite_.cases[index].name));
    }
    measured["events_per_second"].push_back(to_five_digits(summary.at("events_per_second")));
    const double events = summary.at("events").at("read");
    for (const Json& algorithm : feeds_only ? Json::array() : summary.at("algorithms")) {
      measured["microseconds"][algorithm.at("name").get<std::string>()].push_back(
          to_five_digits(1e6 * algorithm.at("seconds").get<double>() / events));
    }
    for (const auto& [key, bytes] :
         {std::pair("peak_megabytes", "peak_resident_bytes"), {"peak_arena_megabytes", "peak_arena_bytes"}}) {
      const double now = to_five_digits(1e-6 * summary.at("memory").at(bytes).get<double>());
      measured[key] = std::max(measured[key].get<double>(), now);
    }
  }
  ++plan.turns;
}

void Measurement::take_turns() {
  for (int turn = 0; turn < suite_.turns && (turn == 0 || has_time()); ++turn) {
    for (size_t index = 0; index < plans_.size(); ++index) take_turn(index);
  }
}

bool Measurement::has_time() const {
  return std::chrono::steady_clock::now() - start_ < std::chrono::duration<double>(suite_.most_seconds);
}

Measurement::Json Measurement::result(size_t executable) const {
  Json result = results_[executable];
  for (const Plan& plan : plans_) {
    if (executable < plan.first) continue;
    Json& measured = result["cases"].emplace_back(plan.measured[executable - plan.first]);
    measured["events_per_second"] = with_quartiles(measured["events_per_second"]);
    for (Json& turns : measured["microseconds"]) turns = with_quartiles(turns);
  }
  return result;
}

}  // namespace sluice
