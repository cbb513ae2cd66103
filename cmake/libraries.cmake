# Parsing headers costs more than most files' own code, so the libraries are unity builds. A name that is private
# to one file must therefore differ from those of the library's other files.

# sluice_add_library(NAME SOURCE...) builds a static library. To keep the first build short, a file is compiled as
# quickly as can be if it says "// Runs once per job" at the start of a line.
function(sluice_add_library name)
  set(mark "^// Runs once per job")
  if(SLUICE_SANITIZE)
    # JSON is slow to compile, and the tests spend little time in it.
    string(APPEND mark "|^#include <nlohmann/json.hpp>")
  endif()
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} marks REGEX "${mark}" LIMIT_COUNT 1)
    if(marks)
      list(APPEND once ${source})
    else()
      list(APPEND optimised ${source})
    endif()
  endforeach()
  add_library(${name} STATIC)

  # A file with options of its own would be left out of the units, so the unoptimised files get a target.
  add_library(${name}_once OBJECT ${once})
  target_include_directories(${name}_once PRIVATE $<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${name}_once PRIVATE $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
  target_compile_options(${name}_once PRIVATE $<TARGET_PROPERTY:${name},COMPILE_OPTIONS> ${quickest_compilation})
  target_sources(${name} PRIVATE ${optimised} $<TARGET_OBJECTS:${name}_once>)
  set_target_properties(${name} ${name}_once PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${SLUICE_UNIT_FILES})
  if(SLUICE_PYTHON)
    set_target_properties(${name} ${name}_once PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${name} PRIVATE -fno-semantic-interposition)
  endif()

  # Only kernels gain from -O3.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  if(SLUICE_SANITIZE)
    # At -Og, each step through std::array and the like is a call with checks of its own.
    target_compile_options(${name} PRIVATE $<$<CONFIG:Debug>:-O1>)
  endif()
endfunction()

# sluice_link_hidden(NAME PACKAGE...) links packages of pkg-config that no installed header includes. Once installed,
# NAME asks for their shared libraries by their run-time names, so its users need none of their headers.
function(sluice_link_hidden name)
  foreach(package IN LISTS ARGN)
    target_link_libraries(${name} PUBLIC $<BUILD_INTERFACE:PkgConfig::${package}>)
    foreach(library IN LISTS ${package}_LINK_LIBRARIES)
      execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE header ERROR_QUIET)
      if(header MATCHES "SONAME +([^\n]+)")
        set(library -l:${CMAKE_MATCH_1})
      endif()
      target_link_libraries(${name} INTERFACE $<INSTALL_INTERFACE:${library}>)
    endforeach()
  endforeach()
endfunction()

# sluice_install_data(FOLDER) installs the data that the build's own executable has, where most folders are links.
function(sluice_install_data destination)
  file(GLOB folders ${CMAKE_BINARY_DIR}/share/sluice/*)
  foreach(folder IN LISTS folders)
    get_filename_component(name ${folder} NAME)
    file(REAL_PATH ${folder} folder)
    install(DIRECTORY ${folder}/ DESTINATION ${destination}/${name})
  endforeach()
endfunction()
