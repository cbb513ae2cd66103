set(SLUICE_HIP_ROOT /usr CACHE PATH "Where HIP is installed, such as /opt/rocm")
set(SLUICE_HIP_ARCHITECTURES gfx90a CACHE STRING "A list of AMD's architectures with wavefronts of 64")
find_program(SLUICE_HIP_COMPILER NAMES llvm/bin/clang++ clang++-19 NAMES_PER_DIR HINTS ${SLUICE_HIP_ROOT} REQUIRED)
find_library(SLUICE_HIP_RUNTIME amdhip64 HINTS ${SLUICE_HIP_ROOT}/lib REQUIRED)
find_path(SLUICE_HIP_BITCODE ocml.bc HINTS ${SLUICE_HIP_ROOT} ${SLUICE_HIP_ROOT}/lib/${CMAKE_LIBRARY_ARCHITECTURE}
  PATH_SUFFIXES amdgcn/bitcode REQUIRED)
list(TRANSFORM SLUICE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE offload)

# Debian's runtime reads code objects up to version 4. Nothing can be done about an error while a queue is destroyed.
sluice_target(hip hip LIBRARIES ${SLUICE_HIP_RUNTIME}
  COMPILE ${SLUICE_HIP_COMPILER} -x hip -O3 ${offload} --gcc-install-dir=${gcc} --hip-path=${SLUICE_HIP_ROOT}
    --rocm-device-lib-path=${SLUICE_HIP_BITCODE} -mcode-object-version=4 ${warnings} -Wno-unused-result
    -ffp-contract=off -fhip-fp32-correctly-rounded-divide-sqrt -fno-gpu-flush-denormals-to-zero
    -Rpass-analysis=kernel-resource-usage -fno-caret-diagnostics)
