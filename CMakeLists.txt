cmake_minimum_required(VERSION 3.22)
project(sluice VERSION 0.1.0 LANGUAGES CXX)

option(SLUICE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_PYTHON "Build the Python module, as pip does" OFF)
option(SLUICE_WERROR "Treat warnings as errors" OFF)
option(SLUICE_UNITY_KERNELS "Compile several kernels at a time, which shortens a fresh build" OFF)
set(SLUICE_UNIT_FILES 12 CACHE STRING "How many files of the libraries or the tests are compiled at a time")
set(SLUICE_SANITIZE "" CACHE STRING "For -fsanitize, such as thread or address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Installed files still find libraries outside the system's folders, such as a cluster's MPI.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# The executable finds its modules and sequences from its own place: bin, lib/sluice, share/sluice.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/sluice)
foreach(folder sequences configuration suites)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${CMAKE_BINARY_DIR}/share/sluice/${folder} SYMBOLIC)
endforeach()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-ffp-contract=off;-fopenmp-simd>")
if(SLUICE_WERROR)
  add_compile_options($<IF:$<COMPILE_LANGUAGE:CUDA>,--Werror=all-warnings,-Werror>)
endif()
set(quickest_compilation -O0)
if(SLUICE_SANITIZE)
  set(quickest_compilation -Og)  # it leaves less to instrument
  add_compile_options(-fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(SLUICE_SANITIZED)
  add_link_options(-fsanitize=${SLUICE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET zlib libdeflate libzstd liblzma)
# These have no file for pkg-config, so this gives them the same form.
macro(sluice_find_plain name library header)
  find_library(${name}_LINK_LIBRARIES ${library} REQUIRED)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(PkgConfig::${name} INTERFACE IMPORTED)
  target_link_libraries(PkgConfig::${name} INTERFACE ${${name}_LINK_LIBRARIES})
  target_include_directories(PkgConfig::${name} INTERFACE ${${name}_INCLUDE_DIR})
endmacro()
sluice_find_plain(hepmc HepMC3 HepMC3/GenEvent.h)
sluice_find_plain(civetweb civetweb civetweb.h)

set_property(GLOBAL PROPERTY SLUICE_INCLUDE_DIR ${PROJECT_SOURCE_DIR})
include(cmake/libraries.cmake)
include(cmake/modules.cmake)
include(cmake/targets.cmake)
include(cmake/report.cmake)

# Every .cpp file under device/ is an algorithm.
file(GLOB_RECURSE algorithms CONFIGURE_DEPENDS device/*.cpp)
sluice_add_algorithms(sluice ${algorithms}
  stream/backend/column_histograms.cpp stream/backend/publish.cpp stream/backend/unpack.cpp)
get_property(targets GLOBAL PROPERTY SLUICE_TARGETS)
list(JOIN targets "\n" lines)
file(WRITE ${PROJECT_BINARY_DIR}/targets.txt "${lines}\n")  # for ./sluice
foreach(target IN LISTS targets)
  set(device stream/backend/${backend_of_${target}}/device.cpp)
  sluice_module_sources(sluice_${target} ${target} ${device})
  set_source_files_properties(${device} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endforeach()

# Some of Intel's cards have no doubles.
if(TARGET sluice_cuda)
  target_compile_options(sluice_cuda PRIVATE -Xptxas=--warn-on-double-precision-use)
endif()

file(GLOB sources CONFIGURE_DEPENDS stream/*.cpp stream/lines/*.cpp)
sluice_add_library(sluice_engine ${sources})
add_library(sluice::sluice ALIAS sluice_engine)
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(sluice_engine sluice_modules)
endif()
target_compile_features(sluice_engine PUBLIC cxx_std_20)
target_include_directories(sluice_engine PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(sluice_engine PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
sluice_link_hidden(sluice_engine xxhash hwloc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS host/*.cpp)
sluice_add_library(sluice_host ${sources})
add_library(sluice::host ALIAS sluice_host)
target_link_libraries(sluice_host PUBLIC sluice::sluice)
sluice_link_hidden(sluice_host codecs prometheus civetweb hepmc)
# HepMC3's headers define macros with everyday names.
set_source_files_properties(host/simulation/hepmc_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Nothing refers to a detector's files, which register themselves.
target_link_options(sluice_host INTERFACE "LINKER:--whole-archive,$<TARGET_FILE:sluice::host>,--no-whole-archive")

# Asked anew whenever code is rebuilt or committed, so that a benchmark names the commit that it measured.
file(GLOB commit_log .git/logs/HEAD)
file(GLOB_RECURSE kernels device/* stream/backend/*)
list(TRANSFORM targets PREPEND sluice_ OUTPUT_VARIABLE core_modules)
set(write_commit COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
add_custom_command(OUTPUT commit.cpp DEPENDS sluice_host sluice_engine ${kernels} main/main.cpp main/options.cpp ${commit_log} ${write_commit})
execute_process(${write_commit} WORKING_DIRECTORY ${PROJECT_BINARY_DIR})  # for linters, which build nothing
add_library(sluice_options OBJECT main/options.cpp)
set_target_properties(sluice_options PROPERTIES POSITION_INDEPENDENT_CODE ${SLUICE_PYTHON})
target_compile_options(sluice_options PRIVATE ${quickest_compilation})
target_link_libraries(sluice_options PUBLIC sluice::host CLI11::CLI11)
add_executable(sluice_command main/main.cpp commit.cpp)
set_target_properties(sluice_command PROPERTIES OUTPUT_NAME sluice ENABLE_EXPORTS ON)  # for plugins' detectors
# The command with all its modules. ./sluice builds only those that it needs.
add_custom_target(sluice)
add_dependencies(sluice sluice_command sluice_modules)
target_compile_options(sluice_command PRIVATE ${quickest_compilation})
target_compile_definitions(sluice_command PRIVATE SLUICE_VERSION="${PROJECT_VERSION}"
  SLUICE_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(sluice_command PRIVATE sluice_options)

# Loaded only under a launcher such as mpirun. MPI's own leaks and races would fail the sanitizers.
if(NOT SLUICE_SANITIZE)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND AND NOT SLUICE_SANITIZE)
  add_library(sluice_mpi MODULE main/mpi_module.cpp)
  add_dependencies(sluice_command sluice_mpi)
  target_include_directories(sluice_mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(sluice_mpi PRIVATE MPI::MPI_CXX)
  set_target_properties(sluice_mpi PROPERTIES PREFIX "" OUTPUT_NAME mpi LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/sluice)
endif()

# A wheel has a layout of its own, and a sanitized Sluice cannot be linked into a program that is not.
if(SLUICE_PYTHON)
  add_subdirectory(python)
  return()
elseif(PROJECT_IS_TOP_LEVEL AND NOT SLUICE_SANITIZE)
  include(cmake/install.cmake)
endif()

# The tests use the baselines as a cross-check.
if(PROJECT_IS_TOP_LEVEL OR SLUICE_TESTS)
  add_subdirectory(benchmarks)
  if(SLUICE_SANITIZE)
    set_target_properties(dense_hough map_straw_finder train_network PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endif()

if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

if(SLUICE_TESTS OR SLUICE_SANITIZE MATCHES fuzzer)
  add_subdirectory(test/fuzz)
endif()
