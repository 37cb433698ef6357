# Installs the library, its headers, the command, and the files by which CMake and pkg-config find them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The runtime alone is all that a program with exported functions needs in order to run.
install(TARGETS espalier-runtime EXPORT espalier LIBRARY COMPONENT runtime NAMELINK_COMPONENT core
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/espalier-runtime RENAME copyright COMPONENT runtime)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)
foreach(layer IN LISTS layers)
  install(DIRECTORY ${layer}/include/espalier TYPE INCLUDE)
endforeach()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/espalier RENAME copyright)

if(TARGET espalier-tree)
  file(RELATIVE_PATH libraries_from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(espalier-tree PROPERTIES INSTALL_RPATH $ORIGIN/${libraries_from_programs})
  install(TARGETS espalier-tree)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/espalier)
install(TARGETS espalier EXPORT espalier INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT espalier FILE espalier-targets.cmake NAMESPACE espalier:: DESTINATION ${package_folder})
install(FILES cmake/espalier-config.cmake cmake/espalier-export.cmake DESTINATION ${package_folder})
write_basic_package_version_file(espalier-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/espalier-config-version.cmake DESTINATION ${package_folder})

# The paths are relative to the file itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH includes_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library espalier espalier-runtime)
  configure_file(cmake/espalier.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(ESPALIER_BUILD_MPI)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME mpi)
  install(DIRECTORY mpi/include/espalier TYPE INCLUDE)
  install(TARGETS espalier_mpi EXPORT espalier_mpi INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT espalier_mpi FILE espalier-mpi-targets.cmake NAMESPACE espalier:: DESTINATION ${package_folder})
  configure_file(cmake/espalier-mpi.pc.in espalier-mpi.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/espalier-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
