# Tests that run under `mpiexec`. Those of the configuration `ranks` take too long for each change; `./dev ranks` runs them.
target_link_libraries(test_support PUBLIC espalier::mpi)
target_compile_definitions(test_support PRIVATE ESPALIER_TEST_MPI)
target_compile_definitions(random_program_test PRIVATE ESPALIER_TEST_MPI)
espalier_test_program(ranks_test ranks/exchanges_test.cpp ranks/failures_test.cpp ranks/parts_test.cpp
                      ranks/threads_test.cpp)
set_target_properties(ranks_test PROPERTIES UNITY_BUILD ON)

function(espalier_test_on_ranks name ranks program)
  cmake_parse_arguments(PARSE_ARGV 3 test "" "CONFIGURATION" "ENVIRONMENT")
  add_test(NAME ${name} CONFIGURATIONS ${test_CONFIGURATION} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ranks/launch.sh ${ranks}
                        $<TARGET_FILE:${program}> ${test_UNPARSED_ARGUMENTS})
  # MPI's own memory is not freed.
  set_tests_properties(${name} PROPERTIES TIMEOUT 3000 PROCESSORS 2 FAIL_REGULAR_EXPRESSION "test cases: +0 "
                       ENVIRONMENT "ESPALIER_VERIFY=1;LSAN_OPTIONS=detect_leaks=0;${test_ENVIRONMENT}")
endfunction()

if(ESPALIER_SANITIZED)
  espalier_test_on_ranks(ranks_3 3 ranks_test --test-suite-exclude=large)
  return()
endif()

espalier_test_on_ranks(ranks_2 2 ranks_test)
espalier_test_on_ranks(ranks_3_over_tcp 3 ranks_test --test-suite-exclude=large
                       ENVIRONMENT OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo)
foreach(ranks 1 2 3 5)
  espalier_test_on_ranks(ranks_${ranks}_random ${ranks} random_program_test ENVIRONMENT ESPALIER_TEST_SEEDS=${ranks}0,4)
  espalier_test_on_ranks(all_ranks_${ranks} ${ranks} ranks_test --test-suite-exclude=large CONFIGURATION ranks)
  espalier_test_on_ranks(all_ranks_${ranks}_random ${ranks} random_program_test CONFIGURATION ranks)
  # The rest of the suite is about one process: its threads, its caches, its GPU, its memory and its kernels.
  foreach(name arithmetic composition contraction control data derivative derivative_array derivative_loop error flattening floating_sum fold key loop math nearest nested part
               product ragged rank rearrange recurrence reducer scan_select scatter
               schedule sort stencil struct sweep tiling tree tree_columns tree_passes tree_rules tree_walks view)
    espalier_test_on_ranks(all_ranks_${ranks}_${name} ${ranks} suite --source-file=*/${name}_test.cpp
                           --test-suite-exclude=large CONFIGURATION ranks)
  endforeach()
endforeach()
