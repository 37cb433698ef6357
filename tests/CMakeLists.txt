find_package(doctest REQUIRED)

add_library(test_support STATIC main.cpp configurations.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC espalier::espalier doctest::doctest)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# The work is in the library and its kernels, so optimizing the tests would only slow their build.
target_compile_options(test_support PUBLIC -O0)

function(espalier_test name)
  add_executable(${name}_test ${name}_test.cpp ${ARGN})
  target_link_libraries(${name}_test PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ESPALIER_VERIFY=1 TIMEOUT 900)
endfunction()

espalier_test(random_program random/generator.cpp random/scalars.cpp random/arrays.cpp)
foreach(name arithmetic control data error fold fusion nested rearrange scan_select scatter)
  espalier_test(${name})
endforeach()
