cmake_minimum_required(VERSION 3.22)
project(telescope CXX)

find_package(sluice 0.1 REQUIRED)

# One plugin in two parts: lib/sluice/telescope.host.so, and telescope.TARGET.so for each back end.
sluice_add_detectors(telescope telescope.cpp)
sluice_add_algorithms(telescope telescope_points.cpp)
