#include "host/detectors/detector.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/detectors/calorimeter.h"
#include "host/detectors/composite.h"
#include "host/detectors/its.h"
#include "host/detectors/lhcb.h"
#include "host/detectors/point_barrel.h"
#include "host/detectors/stt.h"
#include "host/io/input_paths.h"
#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {

std::unique_ptr<EventSource> start_simulation(const Detector& detector, const SimulationOptions& options) {
  const auto check = [&](bool is_given, const char* option, const char* takers) {
    if (is_given && !detector.takes(option))
      throw ConfigurationError(fmt::format("{}: only {} this option", option, takers));
  };
  check(!options.system.empty(), "--system", "the detectors 'its' and 'lhcb' take");
  check(options.velo_chosen || options.velo_pixels, "--velo", "the detector 'lhcb' takes");
  check(options.points.has_value(), "--points", "the detector 'calorimeter' takes");
  check(!options.sample.empty(), "--sample", "the detector 'calorimeter' takes");
  check(!options.beam.empty(), "--beam", "the detector 'its' takes");
  check(options.tesla.has_value(), "--field", "the detector 'stt' takes");
  check(!options.signal.empty() || options.signal_fraction, "--signal",
        "the detectors 'lhcb' and 'composite' take");
  return detector.simulate(options);
}

void set_reading(Detector& detector, const ReadOptions& options,
                 const std::vector<std::filesystem::path>& files) {
  const bool is_text = !files.empty() && std::ranges::none_of(files, is_named_mdf);
  if (!options.columns.empty() && !(is_text && detector.takes("--column")))
    throw ConfigurationError("--column: this input is no CSV with a header");
  if (!options.truth.empty() && !(is_text && detector.takes("--truth")))
    throw ConfigurationError("--truth: this input holds its own truth, if it has any");
  if (!options.truth.empty() && InputPaths(options.truth).size() != files.size()) {
    throw ConfigurationError(
        fmt::format("--truth: give it once for each of the {} inputs, in their order", files.size()));
  }
  detector.reading = options;
}

bool are_all_mdf(const std::vector<std::filesystem::path>& files, std::string_view text) {
  if (std::ranges::all_of(files, is_named_mdf)) return true;
  if (const auto mdf = std::ranges::find_if(files, is_named_mdf); mdf != files.end())
    throw ConfigurationError(fmt::format("{}: one run reads {} or MDF, not both", mdf->string(), text));
  return false;
}

std::vector<std::string> detector_names() {
  return {"barrel12", "calorimeter", "composite", "its", "lhcb", "stt", "trackml"};
}

std::unique_ptr<Detector> make_detector(const std::string& name, const std::filesystem::path& geometry,
                                        const std::string& place) {
  if (name == "barrel12" || name == "trackml") return make_point_barrel(name, geometry);
  if (name == "calorimeter") return make_calorimeter(geometry);
  if (name == "composite") return make_composite(geometry);
  if (name == "its") return make_its(geometry);
  if (name == "lhcb") return make_lhcb(geometry);
  if (name == "stt") return make_stt(geometry);
  throw ConfigurationError(place + ": " + unknown("detector", name, detector_names()));
}

}  // namespace sluice
