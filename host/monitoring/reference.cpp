// Runs once per job, so it is not optimised.
#include "host/monitoring/reference.h"

#include <fmt/format.h>

#include "stream/json_file.h"

namespace sluice {

Reference::Reference(const std::filesystem::path& summary) {
  using Json = nlohmann::json;
  const Json whole = parse_json(read_json_text(summary, 256, "a summary"), summary);
  std::string place = "/events";
  try {
    const double read = whole.at("events").at("read"),
                 sound = read - whole.at("events").at("flagged").get<double>();
    if (!(sound > 0)) refuse(summary, "a reference needs events that were not flagged");
    events = read / whole.value("repeat", 1.);
    Json shown{{"events", read}, {"lines", Json::object()}, {"histograms", Json::array()}};
    place = "/trigger/lines";
    for (const Json& line : whole.value(Json::json_pointer(place), Json::array())) {
      const LineCount count{line.at("before_prescale").at("count"), line.at("after_prescale").at("count"),
                            line.at("prescale").is_null() ? -1 : line.at("prescale").get<double>()};
      if (!(count.passed >= 0 && count.passed <= count.fired && count.fired <= events))
        refuse(fmt::format("{}: {}", summary.string(), place),
               "a line's counts do not fit the number of events");
      lines[line.at("name")] = count;
      shown["lines"][line.at("name").get<std::string>()] = count.passed / events;
    }
    place = "/histograms";
    for (const Json& histogram : whole.value("histograms", Json::array())) {
      const std::vector<double> counts = histogram.at("counts");
      const Json sources = histogram.value("sources", Json::array());
      for (size_t i = 0; i < std::min(sources.size(), counts.size()); ++i) {
        if (!sources.at(i).is_number_unsigned() || sources[i] > INT32_MAX)
          refuse(fmt::format("{}: {}", summary.string(), place),
                 fmt::format("{} is no number of a source", sources[i].dump()));
        hits[histogram.at("algorithm")][sources[i]] = counts[i] / sound;
      }
      shown["histograms"].push_back(histogram);
    }
    json = shown.dump();
  } catch (const Json::exception&) {
    refuse(fmt::format("{}: {}", summary.string(), place), "this is not as `sluice run --json` writes it");
  }
}

}  // namespace sluice
