// The detectors that have registered themselves: Sluice's own, and those of plugins.
// Runs once per job, so it is not optimised.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "host/detectors/detector.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

struct DetectorRegistry {
  std::mutex mutex;
  std::vector<DetectorType> types;
  std::string fault;  // of the plugin being loaded, whose start-up code cannot throw it
};

// Made at its first use, which comes before main().
DetectorRegistry& detector_registry() {
  static DetectorRegistry registry;
  return registry;
}

}  // namespace

bool register_detector(DetectorType type) noexcept {
  auto& [mutex, types, fault] = detector_registry();
  const std::scoped_lock lock(mutex);
  if (type.interface != Module::current_interface) {
    fault = "it was built for another release of Sluice";
  } else if (std::ranges::count(types, type.name, &DetectorType::name) > 0) {
    fault = "the detector '" + type.name + "' is defined twice";
  } else {
    const auto place = std::ranges::upper_bound(types, type.name, {}, &DetectorType::name);
    types.insert(place, std::move(type));
  }
  return fault.empty();
}

void load_detectors(const BackendChoice& choice) {
  for (const std::string& plugin : choice.plugins) {
    const std::filesystem::path file = detector_module(plugin, choice.folder);
    if (!exists(file)) continue;
    if (dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) throw ConfigurationError(dlerror());
    const std::scoped_lock lock(detector_registry().mutex);
    if (const std::string fault = std::exchange(detector_registry().fault, ""); !fault.empty())
      throw ConfigurationError(fmt::format("{}: {}", file.string(), fault));
  }
}

std::vector<DetectorType> detector_types() {
  const std::scoped_lock lock(detector_registry().mutex);
  return detector_registry().types;
}

std::vector<std::string> detector_names() { return names_of(detector_types()); }

DetectorType detector_type(const std::string& name, const std::string& place) {
  for (const DetectorType& type : detector_types()) {
    if (type.name == name) return type;
  }
  throw ConfigurationError(place + ": " + unknown("detector", name, detector_names()) +
                           ". A plugin's needs --plugin");
}

std::unique_ptr<Detector> make_detector(const std::string& name, const std::filesystem::path& geometry,
                                        const std::string& place) {
  return detector_type(name, place).make(geometry);
}

}  // namespace sluice
