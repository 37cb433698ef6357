# Finds LLVM through llvm-config. Its CMake package defines hundreds of targets and cache variables, which would clash with
# those of a parent project that uses another LLVM.

function(espalier_check_llvm_version is_usable program)
  execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version VERSION_GREATER_EQUAL 19)
    set(${is_usable} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(espalier_ask_llvm answer)
  execute_process(COMMAND ${ESPALIER_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${answer} "${text}" PARENT_SCOPE)
endfunction()

# LLVM_DIR names PREFIX/lib/cmake/llvm.
foreach(folder ${LLVM_DIR} $ENV{LLVM_DIR})
  file(REAL_PATH ${folder} folder)
  find_program(ESPALIER_LLVM_CONFIG llvm-config PATHS ${folder}/../../../bin NO_DEFAULT_PATH
               VALIDATOR espalier_check_llvm_version)
endforeach()
find_program(ESPALIER_LLVM_CONFIG NAMES llvm-config-19 llvm-config-22 llvm-config VALIDATOR espalier_check_llvm_version
             DOC "The llvm-config of the LLVM that Espalier holds")
set(is_usable TRUE)
espalier_check_llvm_version(is_usable ${ESPALIER_LLVM_CONFIG})
if(NOT is_usable)
  message(FATAL_ERROR "Espalier needs LLVM 19 or later, and ESPALIER_LLVM_CONFIG is ${ESPALIER_LLVM_CONFIG}. "
                      "Install llvm-19-dev or llvm-22-dev, or set that variable to the path of a newer llvm-config.")
endif()

espalier_ask_llvm(llvm_version --version)
espalier_ask_llvm(LLVM_INCLUDE_DIRS --includedir)
espalier_ask_llvm(LLVM_LIBRARY_DIR --libdir)
espalier_ask_llvm(llvm_has_rtti --has-rtti)
espalier_ask_llvm(llvm_archives --link-static --libnames orcjit passes native nvptx linker irreader)
espalier_ask_llvm(llvm_system_libraries --link-static --system-libs support)
string(REGEX MATCH "^[0-9]+" LLVM_VERSION_MAJOR ${llvm_version})
separate_arguments(llvm_archives)
separate_arguments(llvm_system_libraries)
list(TRANSFORM llvm_archives PREPEND ${LLVM_LIBRARY_DIR}/)
message(STATUS "Espalier uses LLVM ${llvm_version}")

foreach(target espalier_static_llvm espalier_shared_llvm)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${LLVM_INCLUDE_DIRS})
  if(NOT llvm_has_rtti)
    target_compile_options(${target} INTERFACE -fno-rtti)
  endif()
endforeach()
target_link_libraries(espalier_static_llvm INTERFACE ${llvm_archives} ${llvm_system_libraries})
# For the tests only.
target_link_libraries(espalier_shared_llvm INTERFACE ${LLVM_LIBRARY_DIR}/libLLVM.so)
