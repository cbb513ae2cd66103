// `sluice trends`. host/report/page/trends.js draws what is gathered here.
// Runs once per job, so it is not optimised.
#include <algorithm>

#include "host/bench/history.h"
#include "host/bench/physics.h"
#include "host/commands/commands.h"
#include "host/io/output_names.h"
#include "host/report/html_page.h"
#include "stream/json_file.h"

namespace sluice {
namespace {

// The part of a history that the page shows. A series is held as steps: a pair [run, value] wherever the
// value changes, with null while there is none. So the many figures that seldom move cost next to nothing.
class Trends {
 public:
  using Json = nlohmann::ordered_json;

  explicit Trends(std::vector<std::string> figures) : figures_(std::move(figures)) {}

  void add(const Json& result) {
    // The order of keys is no difference in hardware.
    const nlohmann::json hardware = result["hardware"];
    const auto machine = std::ranges::find(machines_, hardware) - machines_.begin();
    if (machine == std::ssize(machines_)) machines_.push_back(hardware);
    for (const Json& measured : result["cases"]) add_case(measured);
    results_.push_back({{"date", result["date"]},
                        {"commit", result["build"]["commit"]},
                        {"compiler", result["build"]["compiler"]},
                        {"machine", machine}});
  }

  [[nodiscard]] bool has_figure_with(const std::string& text) const {
    for (const Json& one : cases_) {
      for (const auto& figure : one["physics"].items()) {
        if (figure.key().find(text) != std::string::npos) return true;
      }
    }
    return false;
  }

  [[nodiscard]] std::string json() const {
    return Json{{"machines", machines_}, {"results", results_}, {"cases", cases_}}.dump();
  }

 private:
  [[nodiscard]] bool is_chosen(const std::string& figure) const {
    if (figures_.empty()) {
      return is_efficiency(figure) || figure.ends_with(".fake_rate") || figure.ends_with(".score") ||
             figure.ends_with(".acceptance");
    }
    return std::ranges::any_of(
        figures_, [&](const std::string& text) { return figure.find(text) != std::string::npos; });
  }

  static void extend(Json& series, size_t run, const Json& values) {
    if (series.is_null()) series = Json::object();
    for (const auto& value : values.items()) series.emplace(value.key(), Json::array());
    for (const auto& [name, steps] : series.items()) {
      const Json value = values.value(name, Json());
      if (steps.empty() || steps.back()[1] != value) steps.push_back({run, value});
    }
  }

  void add_case(const Json& measured) {
    Json& one = cases_[measured["name"].get<std::string>()];
    const size_t run = one["results"].size();
    one["results"].push_back(results_.size());
    const Json& rate = measured["events_per_second"];
    extend(one["whole"], run,
           {{"median", rate["median"]},
            {"low", rate["low"]},
            {"high", rate["high"]},
            {"megabytes", measured["peak_megabytes"]},
            {"digest", measured["digest"]},
            {"input", measured["input"]}});
    Json times = Json::object(), physics = Json::object();
    for (const auto& [name, time] : measured["microseconds"].items()) times[name] = time["median"];
    for (const auto& [name, value] : measured["physics"].items()) {
      if (is_chosen(name)) physics[name] = value;
    }
    extend(one["microseconds"], run, times);
    extend(one["physics"], run, physics);
  }

  std::vector<std::string> figures_;
  std::vector<nlohmann::json> machines_;
  Json results_ = Json::array(), cases_ = Json::object();
};

}  // namespace

int trends(const TrendsCommand& command) {
  if (is_same_file(command.history, command.output))
    refuse(command.output, "this command already reads that file");
  HtmlPage page("report/trends.html", command.output);
  bool is_damaged = false;
  const auto results = salvage_history(command.history, [&](const std::string& fault) {
    is_damaged = true;
    fmt::print(stderr, "sluice: {}\n", fault);
  });
  if (results.empty()) refuse(command.history, "it holds no result");
  Trends gathered(command.figures);
  for (const auto& result : results) gathered.add(result);
  for (const std::string& text : command.figures) {
    if (!gathered.has_figure_with(text))
      refuse(command.history, fmt::format("no physics figure has '{}' in its name", text));
  }
  page.close(gathered.json());
  return is_damaged ? 1 : 0;
}

}  // namespace sluice
