#include "host/detectors/detector.h"

#include "host/detectors/calorimeter.h"
#include "host/detectors/its.h"
#include "host/detectors/lhcb.h"
#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {

std::unique_ptr<EventSource> start_simulation(const Detector& detector, const SimulationOptions& options) {
  if (!detector.has_samples() && (!options.sample.empty() || options.points)) {
    throw ConfigurationError(std::string(options.points ? "--points" : "--sample") +
                             ": only the detector 'calorimeter' takes this option");
  }
  return detector.simulate(options);
}

std::vector<std::string> detector_names() { return {"calorimeter", "its", "lhcb"}; }

std::unique_ptr<Detector> make_detector(const std::string& name, const std::filesystem::path& geometry,
                                        const std::string& place) {
  if (name == "calorimeter") return make_calorimeter(geometry);
  if (name == "its") return make_its(geometry);
  if (name == "lhcb") return make_lhcb(geometry);
  throw ConfigurationError(place + ": " + unknown("detector", name, detector_names()));
}

}  // namespace sluice
