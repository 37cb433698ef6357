pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)

# The twins get only the flags that most people would give them.
add_library(dense_twins OBJECT problem.cpp twins/fields.cpp twins/matrix_products.cpp twins/networks.cpp twins/openblas.cpp
                               twins/recurrences.cpp twins/solvers.cpp twins/stencils.cpp twins/vector_products.cpp)
target_compile_options(dense_twins PRIVATE -O3 -march=native)
target_link_libraries(dense_twins PRIVATE OpenMP::OpenMP_CXX PkgConfig::OPENBLAS)

# These files only build graphs, so optimizing them would gain nothing. A loop's step names its state after the arrays
# that the loop starts from, which shadows them.
add_library(dense_programs OBJECT first_attempts.cpp further_idiomatic.cpp further_problems.cpp idiomatic.cpp suites.cpp)
target_compile_options(dense_programs PRIVATE -O0 -Wno-shadow)
target_link_libraries(dense_programs PRIVATE espalier::espalier)

set_target_properties(dense_twins dense_programs PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
