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
