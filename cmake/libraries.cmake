# Parsing headers costs more than most files' own code, so the libraries are unity builds. A name that is private
# to one file must therefore differ from those of the library's other files.

# sluice_add_library(NAME SOURCES FILE... UNOPTIMISED FILE...) builds a static library. Those of its sources that
# are also listed as UNOPTIMISED are compiled as quickly as can be.
function(sluice_add_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;UNOPTIMISED" ${ARGN})
  add_library(${name} STATIC)

  # A file with options of its own would be left out of the units, so the unoptimised files get a target.
  set(optimised ${arg_SOURCES})
  list(REMOVE_ITEM optimised ${arg_UNOPTIMISED})
  list(REMOVE_ITEM arg_SOURCES ${optimised})
  add_library(${name}_once OBJECT ${arg_SOURCES})
  target_include_directories(${name}_once PRIVATE $<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${name}_once PRIVATE $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
  target_compile_options(${name}_once PRIVATE $<TARGET_PROPERTY:${name},COMPILE_OPTIONS> ${quickest_compilation})
  target_sources(${name} PRIVATE ${optimised} $<TARGET_OBJECTS:${name}_once>)
  set_target_properties(${name} ${name}_once PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${SLUICE_UNIT_FILES})

  # Only kernels gain from -O3.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  if(SLUICE_SANITIZE)
    # At -Og, each step through std::array and the like is a call with checks of its own.
    target_compile_options(${name} PRIVATE $<$<CONFIG:Debug>:-O1>)
  endif()
endfunction()
