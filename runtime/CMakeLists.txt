espalier_layer(espalier_runtime
  buffer.cpp
  evaluate.cpp
  executor.cpp
  geometry.cpp
  launch.cpp
  math_library.cpp
  pool.cpp
  scalar.cpp
  threads.cpp
)
target_link_libraries(espalier_runtime PRIVATE OpenMP::OpenMP_CXX PkgConfig::SLEEF ${CMAKE_DL_LIBS})
