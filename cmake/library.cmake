# The one library that users link.
#
# LLVM is linked statically and hidden: programs start faster than with libLLVM.so, and may load an LLVM of their own.
add_library(espalier SHARED)
add_library(espalier::espalier ALIAS espalier)
target_link_libraries(espalier PRIVATE espalier_runtime espalier_dsl espalier_jit espalier_passes espalier_documents
                                       espalier_llvm)
target_link_options(espalier PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-Bsymbolic-functions
                                     LINKER:--wrap=arc4random LINKER:--wrap=__cxa_atexit)
# The build's ID is in the key of the disk cache, and the library has threads that `dlclose` must not pull it from under.
target_link_options(espalier PRIVATE LINKER:--build-id=sha1 LINKER:-z,nodelete)
target_link_options(espalier PRIVATE LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(espalier PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_compile_features(espalier PUBLIC cxx_std_20)
set_target_properties(espalier PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(layers runtime dsl jit passes)
foreach(layer IN LISTS layers)
  target_include_directories(espalier PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${layer}/include>)
endforeach()
