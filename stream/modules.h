// Loads the kernels of one back end.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "stream/backend/device.h"

namespace sluice {

// The executable or shared library that holds this code.
const std::filesystem::path& own_file();
// lib/sluice, beside the folder of that file.
std::filesystem::path default_module_folder();

struct BackendChoice {
  // auto, cpu, or a module's target. cpu is the first of cpu_targets() that was built.
  std::string name = "auto";
  int device = 0;
  // Built by sluice_add_algorithms: a name in `folder`, or a path without the ".TARGET.so".
  std::vector<std::string> plugins{};
  std::filesystem::path folder = default_module_folder();
  // More devices beside that one, or all that there are.
  std::vector<int> more_devices{};
  bool all_devices = false;
};

// The module in which a plugin has its detectors, if it has any.
std::filesystem::path detector_module(const std::string& plugin, const std::filesystem::path& folder);

// The targets for which the folder has a module sluice.TARGET.so, in alphabetical order.
std::vector<std::string> built_targets(const std::filesystem::path& folder = default_module_folder());

// How many devices a target has, whether they open or not. It has none if its module or its driver fails.
int count_devices(const std::string& target);

class Backend {
 public:
  // Throws ConfigurationError if the choice cannot run here.
  explicit Backend(const BackendChoice& choice);

  [[nodiscard]] const std::string& name() const { return name_; }
  // Why `auto` did not take a GPU, if it did not.
  [[nodiscard]] const std::string& fallback_reason() const { return fallback_reason_; }
  [[nodiscard]] Device& device() const { return *devices_.front(); }
  [[nodiscard]] std::vector<Device*> devices() const;
  [[nodiscard]] const Module& core() const { return *core_; }
  // Sorted by name.
  [[nodiscard]] const std::vector<const AlgorithmType*>& algorithms() const { return algorithms_; }

 private:
  bool open_gpu(const BackendChoice& choice);
  void open(const std::string& name, const BackendChoice& choice);
  void add_algorithms(const Module& module);

  std::string name_;
  std::vector<std::string> targets_;  // the core's, then others that will do for a plugin
  std::string fallback_reason_;
  const Module* core_ = nullptr;
  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<const AlgorithmType*> algorithms_;
};

}  // namespace sluice
