cmake_minimum_required(VERSION 3.22)
project(my_trigger CXX)

find_package(sluice 0.1 REQUIRED)

# The plugin: lib/sluice/wide.TARGET.so for each back end.
sluice_add_algorithms(wide wide_tracks.cpp)

# Only needed to run sequences from a program of your own.
sluice_add_program(my_trigger main.cpp)
