find_package(doctest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_subdirectory(simulator)
find_package(CUDAToolkit QUIET)

add_library(test_support OBJECT main.cpp configurations.cpp ranks/support.cpp)
set_target_properties(test_support PROPERTIES UNITY_BUILD ON)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC espalier::espalier doctest::doctest)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_definitions(test_support PUBLIC SIMULATOR="$<TARGET_FILE:simulator>")
if(NOT CUDAToolkit_FOUND)
  target_compile_definitions(test_support PRIVATE NO_LIBDEVICE="${CMAKE_CURRENT_SOURCE_DIR}/simulator/no_libdevice.ll")
endif()
target_compile_definitions(test_support PRIVATE $<$<BOOL:${ESPALIER_SANITIZED}>:ESPALIER_SANITIZED>)
# The work is in the library and its kernels, so optimizing the tests would only slow their build.
target_compile_options(test_support PUBLIC -O0)

# The simulator keeps the PTX of every kernel that the tests run, and afterward the real assembler gets it all.
set(kept_ptx ${CMAKE_CURRENT_BINARY_DIR}/ptx)
if(CUDAToolkit_FOUND AND NOT ESPALIER_SANITIZED)
  set(assemble ${CMAKE_CURRENT_SOURCE_DIR}/assemble.sh)
  add_test(NAME ptx_folder COMMAND ${assemble} prepare ${kept_ptx})
  add_test(NAME ptx_assembles COMMAND ${assemble} check ${kept_ptx} ${CUDAToolkit_BIN_DIR}/ptxas)
  set_tests_properties(ptx_folder PROPERTIES FIXTURES_SETUP kept_ptx)
  set_tests_properties(ptx_assembles PROPERTIES FIXTURES_CLEANUP kept_ptx PROCESSORS 2 SKIP_RETURN_CODE 77)
endif()

function(espalier_test_program program)
  add_executable(${program} ${ARGN})
  target_link_libraries(${program} PRIVATE test_support)
  add_dependencies(${program} simulator)
endfunction()

function(espalier_test_run name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 FIXTURES_REQUIRED kept_ptx FAIL_REGULAR_EXPRESSION "test cases: +0 "
                       ENVIRONMENT "ESPALIER_VERIFY=1;ESPALIER_SIMULATOR_PTX=${kept_ptx}")
endfunction()

function(espalier_test name)
  espalier_test_program(${name}_test ${name}_test.cpp ${ARGN})
  espalier_test_run(${name} ${name}_test)
endfunction()

espalier_test(random_program)
foreach(name data estimate execute generate grammar print program shrink soak trial
             rules/arrays rules/control rules/rows rules/scalars rules/tuples)
  target_sources(random_program_test PRIVATE random/${name}.cpp)
endforeach()
# Under the sanitizers, the cases that are about size alone take minutes.
if(ESPALIER_SANITIZED)
  set(left_out --test-suite-exclude=large)
endif()
# These are one program, compiled seven at a time. So the names that a file keeps to itself must be unique among them.
espalier_test_program(suite kernel_kinds.cpp)
foreach(name scale arithmetic assembly compile_threads composition control data engine error exhaustion flattening fold fusion
             gpu_data gpu_kernel key layout math near_miss nearest nested ragged print rank rearrange reducer report scan_select scatter sort
             specialize stencil struct surroundings sweep tiling tree tree_passes unneeded_work view
             floating_mode threads total associativity edge_values floating_sum)
  target_sources(suite PRIVATE ${name}_test.cpp)
  espalier_test_run(${name} suite --source-file=*/${name}_test.cpp ${left_out})
endforeach()
set_target_properties(suite random_program_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
espalier_test(races)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
espalier_test_program(interop_test eigen_test.cpp dlpack_test.cpp)
set_target_properties(interop_test PROPERTIES UNITY_BUILD ON)
target_link_libraries(interop_test PRIVATE Eigen3::Eigen)
espalier_test_run(interop interop_test)
add_subdirectory(files)
espalier_test(simulator)
target_link_libraries(simulator_test PRIVATE simulator)
if(CUDAToolkit_FOUND AND NOT ESPALIER_SANITIZED)
  espalier_test(cuda_header)
  target_include_directories(cuda_header_test PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
  target_link_libraries(cuda_header_test PRIVATE CUDA::toolkit)
  target_compile_definitions(cuda_header_test PRIVATE DRIVER_STUB="${CUDAToolkit_LIBRARY_DIR}/stubs/libcuda.so")
endif()
# The sanitized library is not optimized, and its larger frames would overflow the stack sooner.
target_compile_definitions(suite PRIVATE ESPALIER_LONGEST_CHAIN=$<IF:$<BOOL:${ESPALIER_SANITIZED}>,20000,1000000>)
set(largest_tree $<IF:$<BOOL:${ESPALIER_SANITIZED}>,40000,10000000>)
target_compile_definitions(suite PRIVATE ESPALIER_LARGEST_TREE=${largest_tree})
target_link_libraries(suite PRIVATE espalier_tree_files OpenMP::OpenMP_CXX)
set_source_files_properties(compile_threads_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/jit)

add_executable(cache_user cache/user.cpp)
target_link_libraries(cache_user PRIVATE espalier::espalier simulator)
target_compile_options(cache_user PRIVATE -O0)
add_test(NAME disk_cache COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/cache/disk_cache_test.py
                                 $<TARGET_FILE:cache_user> $<TARGET_SONAME_FILE:espalier> $<TARGET_FILE:simulator>)

# These see the library from inside, and are built only for `./dev fuzz` and `./dev processors`.
set(insides ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/dsl ${PROJECT_SOURCE_DIR}/jit)
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_include_directories(fuzzer PRIVATE ${insides})
target_link_libraries(fuzzer PRIVATE espalier_tree_files)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
add_executable(retarget EXCLUDE_FROM_ALL retarget.cpp)
espalier_ask_llvm(aarch64_archives --link-static --libfiles aarch64)
separate_arguments(aarch64_archives)
target_link_libraries(retarget PRIVATE ${aarch64_archives} espalier_runtime espalier_dsl espalier_jit espalier_llvm fmt::fmt)
target_link_options(retarget PRIVATE LINKER:--wrap=arc4random LINKER:--wrap=__cxa_atexit)

add_test(NAME tree_command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/tree_command_test.py
                                   $<TARGET_FILE:espalier-tree> ${largest_tree})

if(NOT ESPALIER_SANITIZED)
  include(manual.cmake)
endif()
if(ESPALIER_BUILD_MPI)
  include(ranks/tests.cmake)
endif()

# These compare with other programs, test what a user's compiler sees, or count allocations.
if(NOT ESPALIER_SANITIZED)
  add_test(NAME tree_scheme COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/scheme/passes_test.py
                                    $<TARGET_FILE:espalier-tree>)
  set_tests_properties(tree_scheme PROPERTIES ENVIRONMENT ESPALIER_CUDA_DRIVER=$<TARGET_FILE:simulator>)
  foreach(name misuse tree_clang)
    espalier_test(${name})
    target_link_libraries(${name}_test PRIVATE espalier_libclang)
  endforeach()
  espalier_test(footprint)
  target_compile_definitions(misuse_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
endif()
