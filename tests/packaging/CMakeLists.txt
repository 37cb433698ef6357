# How Espalier fits into other projects and processes. `./dev packaging` adds the checks that take minutes.
if(ESPALIER_SANITIZED)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

add_executable(two_llvms two_llvms.cpp)
target_link_libraries(two_llvms PRIVATE espalier::espalier espalier_shared_llvm)
target_compile_options(two_llvms PRIVATE -O0)
add_test(NAME two_llvms COMMAND two_llvms)

add_test(NAME kernel_names COMMAND Python3::Interpreter -B ${here}/kernel_names_test.py $<TARGET_FILE:two_llvms>)
add_test(NAME exports COMMAND ${here}/exports_test.sh $<TARGET_FILE:espalier>)
add_test(NAME subproject COMMAND ${here}/subproject_test.sh configure ${CMAKE_CXX_COMPILER})
if(ESPALIER_INSTALL AND EXISTS /etc/debian_version)
  add_test(NAME debian_package COMMAND ${here}/debian_package_test.sh inspect ${PROJECT_BINARY_DIR})
endif()
