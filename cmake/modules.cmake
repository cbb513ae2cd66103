# Kernels are compiled once per target, each into its own module. Linked into one binary, an inline function
# built for one instruction set could silently replace its twin from another.
#
# This file is installed too, and find_package(sluice) includes it.

# sluice_add_algorithms(NAME SOURCE...) builds lib/sluice/NAME.TARGET.so for each target of this build.
# `sluice run --plugin NAME` loads them. A macro, since CUDA must be enabled in the caller's own folder.
macro(sluice_add_algorithms)
  get_property(_sluice_targets GLOBAL PROPERTY SLUICE_TARGETS)
  if("cuda" IN_LIST _sluice_targets AND NOT CMAKE_CUDA_COMPILER_LOADED)
    enable_language(CUDA)
  endif()
  sluice_add_modules(${ARGV})
endmacro()

function(sluice_add_modules name)
  get_property(targets GLOBAL PROPERTY SLUICE_TARGETS)
  get_property(include GLOBAL PROPERTY SLUICE_INCLUDE_DIR)
  add_custom_target(${name}_modules ALL)
  foreach(target IN LISTS targets)
    add_library(${name}_${target} MODULE)
    add_dependencies(${name}_modules ${name}_${target})
    sluice_module_sources(${name}_${target} ${target} ${ARGN} ${include}/stream/backend/module.cpp)
    target_link_libraries(${name}_${target} PRIVATE sluice::target_${target})
    target_link_options(${name}_${target} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/module.map")
    set_target_properties(${name}_${target} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name}.${target} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/sluice
      CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
    get_target_property(compile sluice::target_${target} SLUICE_COMPILE)
    if(compile)
      set_target_properties(${name}_${target} PROPERTIES LINKER_LANGUAGE CXX)
    elseif(target STREQUAL cuda)
      set_target_properties(${name}_${target} PROPERTIES UNITY_BUILD OFF)
    elseif(SLUICE_UNITY_KERNELS)
      set_target_properties(${name}_${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 9)
    endif()
  endforeach()
endfunction()

# sluice_add_detectors(NAME SOURCE...) builds lib/sluice/NAME.host.so, which `--plugin NAME` loads too. It takes
# Sluice's own code from the program that loads it.
function(sluice_add_detectors name)
  get_property(include GLOBAL PROPERTY SLUICE_INCLUDE_DIR)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  add_library(${name}_host MODULE ${ARGN})
  target_compile_features(${name}_host PRIVATE cxx_std_20)
  target_include_directories(${name}_host PRIVATE ${include})
  target_link_libraries(${name}_host PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
  set_target_properties(${name}_host PROPERTIES
    PREFIX "" OUTPUT_NAME ${name}.host LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/sluice)
endfunction()

# sluice_add_program(NAME SOURCE...) builds bin/NAME with sluice::host. Like `sluice`, it looks for modules in
# ../lib/sluice and for data in ../share/sluice, so an installed Sluice's are linked there.
function(sluice_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE sluice::host)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin ENABLE_EXPORTS ON)
  get_property(prefix GLOBAL PROPERTY SLUICE_PREFIX)
  if(prefix)
    file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/lib/sluice ${CMAKE_BINARY_DIR}/share)
    file(GLOB modules RELATIVE ${prefix} ${prefix}/lib/sluice/sluice.*.so ${prefix}/lib/sluice/mpi.so)
    foreach(path IN LISTS modules ITEMS share/sluice)
      file(CREATE_LINK ${prefix}/${path} ${CMAKE_BINARY_DIR}/${path} SYMBOLIC)
    endforeach()
  endif()
endfunction()

# CMake gives a file one language, so a GPU's compiler takes the sources through a wrapper. CMake has no unity build
# for CUDA before 3.31, so the wrapper may include several.
function(sluice_module_sources module target)
  get_target_property(compile sluice::target_${target} SLUICE_COMPILE)
  if(NOT compile AND NOT target STREQUAL cuda)
    target_sources(${module} PRIVATE ${ARGN})
    return()
  endif()
  set(each 1)
  if(SLUICE_UNITY_KERNELS)
    set(each 9)
  endif()
  list(LENGTH ARGN count)
  math(EXPR last "${count} - 1")
  foreach(first RANGE 0 ${last} ${each})
    list(SUBLIST ARGN ${first} ${each} sources)
    set(includes "")
    foreach(source IN LISTS sources)
      get_filename_component(source ${source} ABSOLUTE)
      string(APPEND includes "#include \"${source}\"\n")
      file(RELATIVE_PATH wrapper ${CMAKE_SOURCE_DIR} ${source})
    endforeach()
    string(MAKE_C_IDENTIFIER ${wrapper} wrapper)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${target}/${module}/${wrapper})
    if(compile)
      file(CONFIGURE OUTPUT ${wrapper}.cpp CONTENT "${includes}")
      sluice_compile_apart(${module} ${target} ${wrapper})
    else()
      file(CONFIGURE OUTPUT ${wrapper}.cu CONTENT "${includes}")
      target_sources(${module} PRIVATE ${wrapper}.cu)
    endif()
  endforeach()
endfunction()

# CMake has one C++ compiler, so a target with another has commands of its own. Their objects link as any do.
function(sluice_compile_apart module target stem)
  get_target_property(compile sluice::target_${target} SLUICE_COMPILE)
  get_target_property(device_link sluice::target_${target} SLUICE_DEVICE_LINK)
  get_target_property(definitions sluice::target_${target} INTERFACE_COMPILE_DEFINITIONS)
  get_property(include GLOBAL PROPERTY SLUICE_INCLUDE_DIR)
  list(TRANSFORM definitions PREPEND -D)
  set(objects ${stem}.o)
  set(then "")
  if(device_link)
    list(APPEND objects ${stem}.device.o)
    set(then COMMAND ${device_link} ${stem}.o -o ${stem}.device.o)
  endif()
  add_custom_command(OUTPUT ${objects} DEPENDS ${stem}.cpp DEPFILE ${stem}.d VERBATIM
    COMMAND ${compile} -std=c++20 -fPIC -fvisibility=hidden ${definitions} -I${include}
      -MD -MF ${stem}.d -MT ${stem}.o -c ${stem}.cpp -o ${stem}.o ${then})
  target_sources(${module} PRIVATE ${objects})
endfunction()

# Declares a target: the back end that it belongs to, and how its kernels are compiled. COMPILE is the command of a
# compiler that CMake does not drive, and DEVICE_LINK one that makes another object of the first's kernels.
function(sluice_target target backend)
  cmake_parse_arguments(arg "" "" "OPTIONS;DEFINITIONS;LIBRARIES;COMPILE;DEVICE_LINK" ${ARGN})
  string(TOUPPER ${backend} upper)
  add_library(sluice_target_${target} INTERFACE)
  add_library(sluice::target_${target} ALIAS sluice_target_${target})
  set_target_properties(sluice_target_${target} PROPERTIES SLUICE_COMPILE "${arg_COMPILE}"
    SLUICE_DEVICE_LINK "${arg_DEVICE_LINK}" EXPORT_PROPERTIES "SLUICE_COMPILE;SLUICE_DEVICE_LINK")
  target_compile_features(sluice_target_${target} INTERFACE cxx_std_20)
  target_include_directories(sluice_target_${target} INTERFACE $<BUILD_INTERFACE:${sluice_SOURCE_DIR}>)
  if(EXISTS ${sluice_SOURCE_DIR}/stream/backend/${backend}/dialect.h)
    list(APPEND arg_DEFINITIONS SLUICE_DIALECT="stream/backend/${backend}/dialect.h")
  endif()
  target_compile_definitions(sluice_target_${target} INTERFACE SLUICE_${upper} SLUICE_TARGET="${target}"
    SLUICE_TEAM="stream/backend/${backend}/team.h" ${arg_DEFINITIONS})
  # No contraction into fused multiply-adds: targets would differ in where they do it.
  target_compile_options(sluice_target_${target} INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>" ${arg_OPTIONS})
  target_link_libraries(sluice_target_${target} INTERFACE ${arg_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY SLUICE_TARGETS ${target})
  set(backend_of_${target} ${backend} PARENT_SCOPE)
endfunction()
