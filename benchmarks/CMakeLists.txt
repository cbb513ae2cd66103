# The plain versions that Sluice's algorithms are measured and checked against. They are optimised as its kernels are.
add_library(sluice_baselines STATIC dense_hough.cpp map_straw_finder.cpp)
target_include_directories(sluice_baselines PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(sluice_baselines PRIVATE -O3)

add_executable(dense_hough dense_hough_main.cpp)
target_link_libraries(dense_hough PRIVATE sluice_baselines sluice::host)

add_executable(map_straw_finder map_straw_finder_main.cpp)
target_link_libraries(map_straw_finder PRIVATE sluice_baselines sluice::host)

add_executable(train_network train_network.cpp)
target_link_libraries(train_network PRIVATE sluice::host)

# kalman_portable has one lane, and a library call for each fma. kalman_scalar has the instruction.
foreach(target IN LISTS targets)
  if(backend_of_${target} STREQUAL cpu)
    add_executable(kalman_${target} kalman.cpp)
    target_link_libraries(kalman_${target} PRIVATE sluice::target_${target})
  endif()
endforeach()
if(TARGET sluice::target_portable AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(kalman_scalar kalman.cpp)
  target_link_libraries(kalman_scalar PRIVATE sluice::target_portable)
  target_compile_options(kalman_scalar PRIVATE -mfma -fno-tree-vectorize)
endif()
