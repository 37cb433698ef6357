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

# The public headers, under the compilers and flags that users bring. Nothing is linked.
set(includes "-I$<JOIN:$<TARGET_PROPERTY:espalier,INTERFACE_INCLUDE_DIRECTORIES>,;-I>")
add_test(NAME headers_with_strict_flags COMMAND_EXPAND_LISTS
         COMMAND ${CMAKE_CXX_COMPILER} -std=gnu++20 -include complex.h -Wall -Wextra -Wconversion -Wsign-conversion -Werror
                 -fsyntax-only "${includes}" ${here}/headers.cpp)
add_test(NAME headers_name_the_standard COMMAND_EXPAND_LISTS
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -Wfatal-errors -fsyntax-only "${includes}" ${here}/headers.cpp)
set_tests_properties(headers_name_the_standard PROPERTIES PASS_REGULAR_EXPRESSION "espalier: the headers need C\\+\\+20")
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_NVCC_EXECUTABLE AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12)
  add_test(NAME headers_under_nvcc COMMAND_EXPAND_LISTS
           COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -x cu -Werror all-warnings "${includes}" -c ${here}/headers.cpp
                   -o headers_under_nvcc.o)
endif()
# clang-tidy finds a file's flags through a target.
add_library(headers OBJECT EXCLUDE_FROM_ALL headers.cpp)
target_link_libraries(headers PRIVATE espalier::espalier)
