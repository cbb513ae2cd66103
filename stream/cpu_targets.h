// The one place that asks the processor what it can do. The build and ./sluice use it too.
#pragma once

#include <string>
#include <vector>

namespace sluice {

// The CPU targets that this processor runs, the fastest first.
inline std::vector<std::string> cpu_targets() {
  std::vector<std::string> targets;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    // It came with Ice Lake and Zen 4, which keep their clock on full vectors.
    if (__builtin_cpu_supports("avx512vbmi2")) targets.emplace_back("avx512x16");
    targets.emplace_back("avx512");
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
    targets.emplace_back("avx2");
#endif
  targets.emplace_back("portable");
  return targets;
}

}  // namespace sluice
