cmake_minimum_required(VERSION 3.22)
project(public_names CXX)
find_package(sluice 0.1 REQUIRED)

add_library(names OBJECT public_names.cpp)
target_link_libraries(names PRIVATE sluice::sluice sluice::host sluice::target_${SLUICE_TARGETS})
