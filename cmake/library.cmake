# The one library that users link, and its installation.
#
# LLVM is linked statically and hidden: programs start faster than with libLLVM.so, and may load an LLVM of their own.
add_library(espalier SHARED)
add_library(espalier::espalier ALIAS espalier)
target_link_libraries(espalier PRIVATE espalier_runtime espalier_dsl espalier_jit espalier_passes espalier_llvm)
target_link_options(espalier PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-Bsymbolic-functions
                                     LINKER:--wrap=arc4random LINKER:--wrap=__cxa_atexit)
# The build's ID is in the key of the disk cache, and the library has threads that `dlclose` must not pull it from under.
target_link_options(espalier PRIVATE LINKER:--build-id=sha1 LINKER:-z,nodelete)
target_compile_features(espalier PUBLIC cxx_std_20)
set_target_properties(espalier PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

target_include_directories(espalier PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
foreach(layer runtime dsl jit passes)
  target_include_directories(espalier PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${layer}/include>)
  install(DIRECTORY ${layer}/include/espalier TYPE INCLUDE)
endforeach()

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/espalier)
install(TARGETS espalier EXPORT espalier)
install(EXPORT espalier FILE espalier-config.cmake NAMESPACE espalier:: DESTINATION ${package_folder})
write_basic_package_version_file(espalier-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/espalier-config-version.cmake DESTINATION ${package_folder})

# The paths are relative to the file itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH includes_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/espalier.pc.in espalier.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/espalier.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
