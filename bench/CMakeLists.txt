find_package(CLI11 REQUIRED)
find_package(TBB REQUIRED)

# The baselines are built twice. The timed build may fuse multiplications with additions, as compilers do by default.
# The exact build rounds every operation as Espalier does, so our results can be checked against it.
foreach(build timed exact)
  add_library(baselines_${build} OBJECT adaptive_baselines.cpp baselines.cpp grid_baselines.cpp nested_baselines.cpp)
  target_compile_definitions(baselines_${build} PRIVATE BASELINES=${build}_baselines
                                                        ADAPTIVE_BASELINES=${build}_adaptive_baselines
                                                        GRID_BASELINES=${build}_grid_baselines
                                                        NESTED_BASELINES=${build}_nested_baselines)
  target_compile_options(baselines_${build} PRIVATE -O3 -march=native -fno-math-errno -fno-trapping-math)
  target_link_libraries(baselines_${build} PRIVATE OpenMP::OpenMP_CXX PkgConfig::SLEEF mvec)
endforeach()
target_compile_options(baselines_timed PRIVATE -ffp-contract=fast)
target_compile_options(baselines_exact PRIVATE -ffp-contract=off)

add_library(parallel_sort OBJECT parallel_sort.cpp)
target_compile_options(parallel_sort PRIVATE -O3 -march=native)
target_link_libraries(parallel_sort PUBLIC TBB::tbb)

add_library(tree_baselines OBJECT expression_baselines.cpp tree_baselines.cpp recursive_passes.cpp)
target_include_directories(tree_baselines PRIVATE ../passes/include)
target_compile_options(tree_baselines PRIVATE -O3 -march=native)

add_library(derivative_programs OBJECT derivatives/gradbench.cpp derivatives/workloads.cpp)
target_link_libraries(derivative_programs PRIVATE espalier::espalier)
target_compile_options(derivative_programs PRIVATE -O0)

add_subdirectory(dense)
add_subdirectory(irregular)

foreach(program first_prices first_run)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE espalier::espalier)
endforeach()

add_library(timing STATIC command.cpp timing.cpp)
set_target_properties(timing PROPERTIES UNITY_BUILD ON)
target_link_libraries(timing PUBLIC espalier::espalier CLI11::CLI11 fmt::fmt)

add_executable(gpu_bench gpu/main.cpp)
target_link_libraries(gpu_bench PRIVATE timing)
target_compile_options(gpu_bench PRIVATE -O0)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
add_library(cpp_peers MODULE EXCLUDE_FROM_ALL peers/in_cpp.cpp)
target_compile_options(cpp_peers PRIVATE -O3 -march=native -ffp-contract=fast -fno-math-errno -fno-trapping-math)
# GCC 12 gives false warnings in its own AVX-512 headers wherever Eigen uses them.
target_compile_options(cpp_peers PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
target_link_libraries(cpp_peers PRIVATE Eigen3::Eigen TBB::tbb OpenMP::OpenMP_CXX)

add_executable(cliffs EXCLUDE_FROM_ALL cliffs.cpp)
target_link_libraries(cliffs PRIVATE timing)
target_compile_options(cliffs PRIVATE -O1)

add_executable(shared_machine EXCLUDE_FROM_ALL shared_machine.cpp)
target_link_libraries(shared_machine PRIVATE espalier::espalier fmt::fmt)
target_compile_options(shared_machine PRIVATE -O1)

add_executable(bench main.cpp adaptive.cpp charts.cpp core.cpp expressions.cpp grids.cpp machine.cpp measure.cpp nested.cpp peers.cpp
                     publish.cpp startup.cpp tree_command.cpp trees.cpp dense/primitives.cpp)
target_link_libraries(bench PRIVATE timing baselines_timed baselines_exact parallel_sort tree_baselines
                                    dense_twins dense_programs irregular_twins irregular_programs
                                    derivative_programs espalier_tree_files espalier_libclang)
target_compile_options(bench PRIVATE -O1)
set_target_properties(bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
target_compile_definitions(bench PRIVATE
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" FIRST_RUN="$<TARGET_FILE:first_run>"
  FIRST_PRICES="$<TARGET_FILE:first_prices>" COMPILER="${CMAKE_CXX_COMPILER}"
  TREE_COMMAND="$<TARGET_FILE:espalier-tree>" CPP_PEERS="${CMAKE_CURRENT_BINARY_DIR}/libcpp_peers.so")
add_dependencies(bench espalier-tree first_prices first_run)

if(ESPALIER_BUILD_MPI)
  add_executable(on_ranks on_ranks.cpp)
  target_link_libraries(on_ranks PRIVATE timing espalier::mpi)
  target_compile_options(on_ranks PRIVATE -O0)
  target_compile_definitions(bench PRIVATE ON_RANKS="$<TARGET_FILE:on_ranks>")
  add_dependencies(bench on_ranks)
endif()

if(ESPALIER_BUILD_TESTS)
  add_test(NAME benchmark_results COMMAND bench --check)
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_FOUND)
    add_test(NAME gpu_benchmark_kernels COMMAND ${PROJECT_SOURCE_DIR}/tests/gpu/assemble.sh no-spills
             ${CMAKE_CURRENT_BINARY_DIR}/ptx ${CUDAToolkit_BIN_DIR}/ptxas $<TARGET_FILE:gpu_bench> --check
             map fold scan filter histogram sort_ints sort_floats sort_bytes matmul black_scholes jacobi jacobi_gradient
             drawdowns column_scan sums_by_key)
    # The assembler spills a few registers in some kernels of the remaining rows, so only their results are checked.
    add_test(NAME gpu_benchmark_results COMMAND gpu_bench --check largest_at rewriting)
    set_tests_properties(gpu_benchmark_kernels gpu_benchmark_results PROPERTIES ENVIRONMENT ESPALIER_CUDA_DRIVER=$<TARGET_FILE:simulator>)
  endif()
endif()
