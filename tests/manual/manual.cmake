# Each page of the manual is one program, and its test checks what the page says that it prints.
set(script ${CMAKE_CURRENT_SOURCE_DIR}/manual/manual.py)
set(compiled_pages)
foreach(page README docs/tutorial docs/language docs/reference/elements docs/reference/moving docs/reference/folds
             docs/reference/searching docs/reference/control docs/recipes docs/nested docs/grids docs/derivatives docs/trees
             docs/rewriting docs/data docs/running docs/shipping docs/inspecting docs/gpu)
  get_filename_component(name ${page} NAME)
  set(page ${PROJECT_SOURCE_DIR}/${page}.md)
  list(APPEND compiled_pages ${page})
  add_custom_command(OUTPUT ${name}.cpp COMMAND Python3::Interpreter ${script} extract ${page} ${name}.cpp
                     DEPENDS ${page} ${script})
  add_executable(manual_${name} ${name}.cpp)
  target_link_libraries(manual_${name} PRIVATE espalier::espalier)
  target_compile_options(manual_${name} PRIVATE -O0 -Wno-shadow)
  add_test(NAME manual_${name} COMMAND Python3::Interpreter ${script} check ${page} $<TARGET_FILE:manual_${name}>)
  set_tests_properties(manual_${name} PROPERTIES ENVIRONMENT ESPALIER_CUDA_DRIVER=$<TARGET_FILE:simulator>)
endforeach()
target_link_libraries(manual_data PRIVATE Eigen3::Eigen)

set(page ${PROJECT_SOURCE_DIR}/docs/distributed.md)
list(APPEND compiled_pages ${page})
if(ESPALIER_BUILD_MPI)
  add_custom_command(OUTPUT distributed.cpp COMMAND Python3::Interpreter ${script} extract ${page} distributed.cpp
                     DEPENDS ${page} ${script})
  add_executable(manual_distributed distributed.cpp)
  target_link_libraries(manual_distributed PRIVATE espalier::mpi)
  target_compile_options(manual_distributed PRIVATE -O0 -Wno-shadow)
  add_test(NAME manual_distributed COMMAND Python3::Interpreter ${script} check ${page}
                                           ${CMAKE_CURRENT_SOURCE_DIR}/ranks/launch.sh 2 $<TARGET_FILE:manual_distributed>)
endif()

add_test(NAME manual COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/manual/manual_test.py ${compiled_pages})
