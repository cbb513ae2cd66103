#include "host/detectors/detector.h"

#include "host/detectors/its.h"
#include "host/detectors/lhcb.h"
#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {

std::vector<std::string> detector_names() { return {"its", "lhcb"}; }

std::unique_ptr<Detector> make_detector(const std::string& name, const std::filesystem::path& geometry,
                                        const std::string& place) {
  if (name == "its") return make_its(geometry);
  if (name == "lhcb") return make_lhcb(geometry);
  throw ConfigurationError(place + ": " + unknown("detector", name, detector_names()));
}

}  // namespace sluice
