# A user's project, built against an installed Espalier. It needs nothing outside this folder.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(espalier 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE espalier::espalier)
