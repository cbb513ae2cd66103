#include "stream/modules.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>

#include "stream/cpu_targets.h"
#include "stream/error.h"

namespace sluice {
namespace {

std::filesystem::path module_file(const std::filesystem::path& stem, const std::string& target) {
  return fmt::format("{}.{}.so", stem.string(), target);
}

// Never unloaded: algorithms and memory keep pointers into a module.
const Module& load(const std::filesystem::path& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "sluice_module") : nullptr;
  if (entry == nullptr) throw ConfigurationError(dlerror());
  const Module& module = *reinterpret_cast<const Module* (*)()>(entry)();
  if (module.interface != Module::current_interface) {
    throw ConfigurationError(fmt::format("{} was built for another release of Sluice", file.string()));
  }
  return module;
}

// The first of the targets for which a module is there, or else the first of all.
std::string first_built(const std::filesystem::path& stem, const std::vector<std::string>& targets) {
  const auto built =
      std::ranges::find_if(targets, [&](const auto& one) { return exists(module_file(stem, one)); });
  return built == targets.end() ? targets.front() : *built;
}

bool is_cpu_target(const std::string& target) { return target.starts_with("avx") || target == "portable"; }

// The back end's target, and then the lower ones. All CPU targets lay out memory alike, so a plugin may have
// been built for any of these.
std::vector<std::string> targets_of(const std::string& backend, const std::filesystem::path& core) {
  const std::vector<std::string> runnable = cpu_targets();
  const std::string target = backend == "cpu" ? first_built(core, runnable) : backend;
  if (const auto own = std::ranges::find(runnable, target); own != runnable.end())
    return {own, runnable.end()};
  if (is_cpu_target(target))
    throw ConfigurationError(fmt::format("this processor lacks the instructions of {}", target));
  return {target};
}

std::filesystem::path plugin_stem(const std::filesystem::path& plugin, const std::filesystem::path& folder) {
  return plugin.has_parent_path() ? plugin : folder / plugin;
}

std::filesystem::path plugin_file(const std::string& plugin, const std::filesystem::path& folder,
                                  const std::vector<std::string>& targets) {
  const std::filesystem::path named = plugin, stem = plugin_stem(plugin, folder);
  auto file = module_file(stem, first_built(stem, targets));
  if (exists(file)) return file;
  if (named.extension() == ".so") {
    throw ConfigurationError(
        fmt::format("plugin {}: name it without .TARGET.so, as {}; the back end picks the target", plugin,
                    (named.parent_path() / named.stem().stem()).string()));
  }
  throw ConfigurationError(fmt::format("plugin {}: there is no {}", plugin, file.string()));
}

// Asked before main(), since the name may be relative to a folder that the program then leaves.
[[maybe_unused]] const bool knows_own_file = !own_file().empty();

}  // namespace

const std::filesystem::path& own_file() {
  static const std::filesystem::path file = [] {
    Dl_info unused{};
    link_map* loaded = nullptr;
    dladdr1(&knows_own_file, &unused, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP);
    // The loader names only libraries.
    const char* program = reinterpret_cast<char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
    const char* name = *loaded->l_name != '\0' ? loaded->l_name : program;
    std::error_code missing;
    return std::filesystem::canonical(name, missing);
  }();
  return file;
}

std::filesystem::path default_module_folder() {
  return own_file().parent_path().parent_path() / "lib/sluice";
}

std::filesystem::path detector_module(const std::string& plugin, const std::filesystem::path& folder) {
  return module_file(plugin_stem(plugin, folder), "host");
}

std::vector<std::string> built_targets(const std::filesystem::path& folder) {
  std::vector<std::string> targets;
  std::error_code missing;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, missing)) {
    if (file.extension() == ".so" && file.stem().stem() == "sluice" && file.stem().has_extension())
      targets.push_back(file.stem().extension().string().substr(1));
  }
  std::ranges::sort(targets);
  return targets;
}

int count_devices(const std::string& target) {
  try {
    return load(module_file(default_module_folder() / "sluice", targets_of(target, {}).front()))
        .count_devices();
  } catch (const std::runtime_error&) {
    return 0;
  }
}

Backend::Backend(const BackendChoice& choice) {
  if (choice.name != "auto") {
    open(choice.name, choice);
  } else if (!open_gpu(choice)) {
    if (choice.device != 0 || !choice.more_devices.empty() || choice.all_devices)
      throw ConfigurationError(fmt::format("--device needs a GPU: {}", fallback_reason_));
    open("cpu", choice);
  }
  add_algorithms(*core_);
  for (const std::string& plugin : choice.plugins) {
    // A detector may do with the shipped algorithms.
    const auto stem = plugin_stem(plugin, choice.folder);
    if (exists(module_file(stem, first_built(stem, targets_))) ||
        !exists(detector_module(plugin, choice.folder)))
      add_algorithms(load(plugin_file(plugin, choice.folder, targets_)));
  }
  std::ranges::sort(algorithms_, {}, [](const AlgorithmType* type) { return std::string_view(type->name); });
}

bool Backend::open_gpu(const BackendChoice& choice) {
  std::vector<std::string> reasons;
  for (const std::string& target : built_targets(choice.folder)) {
    // By name, since a module tells its kind only once it is loaded and a device is open.
    if (is_cpu_target(target) || target == "simt") continue;
    try {
      open(target, choice);
      if (device().kind() == Device::Kind::gpu) return true;
      reasons.push_back(
          fmt::format("{} device {} is no GPU, but {}", target, choice.device, device().name()));
    } catch (const ConfigurationError& error) {
      reasons.emplace_back(error.what());
    }
  }
  fallback_reason_ = reasons.empty() ? "no module of this build has a GPU here"
                                     : fmt::format("{}", fmt::join(reasons, "; "));
  return false;
}

void Backend::open(const std::string& name, const BackendChoice& choice) {
  devices_.clear();
  name_ = name;
  targets_ = targets_of(name, choice.folder / "sluice");
  const auto file = module_file(choice.folder / "sluice", targets_.front());
  std::vector<int> indices{choice.device};
  indices.insert(indices.end(), choice.more_devices.begin(), choice.more_devices.end());
  for (size_t i = 0; i < indices.size(); ++i) {
    const int index = indices[i];
    if (std::ranges::count(indices, index) > 1)
      throw ConfigurationError(fmt::format("device {} is named twice", index));
    try {
      if (!exists(file))
        throw std::runtime_error(fmt::format("this build does not include it, but only {}",
                                             fmt::join(built_targets(choice.folder), ", ")));
      core_ = &load(file);
      devices_.push_back(core_->open(index));
      if (choice.all_devices && index + 1 < core_->count_devices()) indices.push_back(index + 1);
    } catch (const std::runtime_error& error) {
      throw ConfigurationError(fmt::format("no {} device {}: {}", name, index, error.what()));
    }
  }
}

std::vector<Device*> Backend::devices() const {
  std::vector<Device*> all(devices_.size());
  std::ranges::transform(devices_, all.begin(), &std::unique_ptr<Device>::get);
  return all;
}

void Backend::add_algorithms(const Module& module) {
  for (const AlgorithmType* type = module.algorithms; type != nullptr; type = type->next) {
    const auto same_name = [&](const AlgorithmType* other) {
      return std::string_view(other->name) == type->name;
    };
    if (std::ranges::any_of(algorithms_, same_name)) {
      throw ConfigurationError(fmt::format("the algorithm '{}' is defined twice", type->name));
    }
    algorithms_.push_back(type);
  }
}

}  // namespace sluice
