# A library of its own, so that the core links no MPI.
add_library(espalier_mpi SHARED calls.cpp communicator.cpp engine.cpp tensors.cpp)
add_library(espalier::mpi ALIAS espalier_mpi)
target_include_directories(espalier_mpi PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                        PRIVATE ../runtime ../dsl ../jit)
target_link_libraries(espalier_mpi PUBLIC espalier MPI::MPI_CXX PRIVATE fmt::fmt)
# MPI keeps pointers to its functions until the process ends.
target_link_options(espalier_mpi PRIVATE LINKER:-z,nodelete)
set_target_properties(espalier_mpi PROPERTIES EXPORT_NAME mpi UNITY_BUILD ON VISIBILITY_INLINES_HIDDEN ON INSTALL_RPATH $ORIGIN
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
