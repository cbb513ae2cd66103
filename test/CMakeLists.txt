find_package(GTest REQUIRED)
include(GoogleTest)

string(COMPARE NOTEQUAL "${SLUICE_SANITIZE}" thread useful)
option(SLUICE_HOST_TESTS "Build the tests that start no threads too, in which ThreadSanitizer finds nothing" ${useful})

sluice_add_algorithms(test_algorithms plugin/probes.cpp plugin/language_probes.cpp plugin/displaced_tracks.cpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS support/*.cpp stream/*.cpp device/*.cpp)
if(SLUICE_HOST_TESTS)
  file(GLOB_RECURSE more CONFIGURE_DEPENDS host/*.cpp main/*.cpp benchmarks/*.cpp)
  list(APPEND sources ${more} fuzz/corpus_test.cpp fuzz/targets.cpp)
endif()
add_executable(sluice_tests ${sources})
add_dependencies(sluice_tests sluice_modules test_algorithms_modules)
if(SLUICE_HOST_TESTS)
  add_dependencies(sluice_tests sluice)
else()
  set_target_properties(sluice_command PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
target_link_libraries(sluice_tests PRIVATE sluice::host sluice_baselines GTest::gmock_main)
target_compile_definitions(sluice_tests PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_library(sluice_large_fills OBJECT EXCLUDE_FROM_ALL tsan/large_fills.cpp)
set_target_properties(sluice_large_fills PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
if(SLUICE_SANITIZE MATCHES thread)
  target_compile_definitions(sluice_tests PRIVATE SLUICE_THREAD_SANITIZER)
  target_link_libraries(sluice_simt PRIVATE sluice_large_fills)
  target_link_options(sluice_simt PRIVATE LINKER:--wrap=memset)
endif()
# Compiling the tests takes longer than running them. Files share a unit, so each has a namespace of its own.
target_compile_options(sluice_tests PRIVATE ${quickest_compilation})
set_target_properties(sluice_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${SLUICE_UNIT_FILES})

gtest_discover_tests(sluice_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/labels.cmake)

if(PROJECT_IS_TOP_LEVEL AND NOT SLUICE_SANITIZE)
  add_test(NAME Build.ChoosesWhatTheToolkitSupports COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/build/cuda_support.cmake)
  add_test(NAME Build.LauncherBuildsOnlyWhatItNeeds COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build/launcher)
  add_test(NAME Install.RunsElsewhereAndBuildsTheExamples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check ${PROJECT_BINARY_DIR})
  set_tests_properties(Install.RunsElsewhereAndBuildsTheExamples PROPERTIES TIMEOUT 600
    ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CMAKE_GENERATOR=${CMAKE_GENERATOR};CXX=${CMAKE_CXX_COMPILER}")
endif()

# Never built: it tells clang-tidy how the examples are compiled.
file(GLOB sources CONFIGURE_DEPENDS ../examples/*/*.cpp install/*.cpp)
add_library(sluice_example OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(sluice_example PRIVATE sluice::host sluice::target_simt)
set_target_properties(sluice_example PROPERTIES UNITY_BUILD OFF)
