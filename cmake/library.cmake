# The libraries that users link.
set(layers runtime dsl jit passes)

function(espalier_library target)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE espalier_runtime espalier_dsl espalier_calls ${ARGN})
  # The libraries have threads that `dlclose` must not pull them from under.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-Bsymbolic-functions
                                        LINKER:--wrap=__cxa_atexit LINKER:-z,nodelete LINKER:--as-needed)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  foreach(layer IN LISTS layers)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${layer}/include>)
  endforeach()
endfunction()

# LLVM is linked statically and hidden: programs start faster than with libLLVM.so, and may load an LLVM of their own.
espalier_library(espalier espalier_dsl_extras espalier_jit espalier_passes espalier_documents espalier_llvm)
add_library(espalier::espalier ALIAS espalier)
# The build's ID is in the key of the disk cache.
target_link_options(espalier PRIVATE LINKER:--wrap=arc4random LINKER:--build-id=sha1
                                     LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(espalier PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)

# For programs that only call exported functions. All of it is in the other library too.
espalier_library(espalier-runtime)
add_library(espalier::runtime ALIAS espalier-runtime)
set_target_properties(espalier-runtime PROPERTIES EXPORT_NAME runtime)
if(NOT ESPALIER_SANITIZED)
  target_link_options(espalier-runtime PRIVATE LINKER:--no-undefined $<$<CONFIG:Release>:LINKER:--strip-all>)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/espalier-export.cmake)
