find_package(doctest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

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
foreach(name scale arithmetic assembly control data engine error fold fusion math nested rearrange scan_select scatter)
  espalier_test(${name})
endforeach()
# The sanitized library is not optimized, and its larger frames would overflow the stack sooner.
target_compile_definitions(scale_test PRIVATE ESPALIER_LONGEST_CHAIN=$<IF:$<BOOL:${ESPALIER_SANITIZED}>,50000,1000000>)

foreach(page README docs/tutorial)
  get_filename_component(name ${page} NAME)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/manual.py)
  set(page ${PROJECT_SOURCE_DIR}/${page}.md)
  add_custom_command(OUTPUT ${name}.cpp COMMAND Python3::Interpreter ${script} extract ${page} ${name}.cpp
                     DEPENDS ${page} ${script})
  add_executable(manual_${name} ${name}.cpp)
  target_link_libraries(manual_${name} PRIVATE espalier::espalier)
  target_compile_options(manual_${name} PRIVATE -O0 -Wno-shadow)
  add_test(NAME manual_${name} COMMAND Python3::Interpreter ${script} check ${page} $<TARGET_FILE:manual_${name}>)
endforeach()

# These test what a user's compiler sees, which sanitizers do not change.
if(NOT ESPALIER_SANITIZED)
  find_library(LIBCLANG clang HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
  espalier_test(misuse)
  target_include_directories(misuse_test SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_link_libraries(misuse_test PRIVATE ${LIBCLANG})
  target_compile_definitions(misuse_test PRIVATE
    SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" CLANG_RESOURCES="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
endif()
