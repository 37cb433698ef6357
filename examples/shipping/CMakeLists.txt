# A project whose program has no JIT. Copy this folder to start one of your own.
cmake_minimum_required(VERSION 3.25)
project(shipping LANGUAGES CXX)
find_package(espalier 0.1 REQUIRED)

espalier_add_exported(kernels SOURCES export_kernels.cpp FUNCTIONS saxpy total)

add_executable(app app.cpp)
target_link_libraries(app PRIVATE kernels)
