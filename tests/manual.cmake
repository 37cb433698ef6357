# Each page of the manual is one program, and its test checks what the page says that it prints.
set(script ${CMAKE_CURRENT_SOURCE_DIR}/manual.py)
set(compiled_pages)
foreach(page README docs/tutorial docs/language docs/reference/elements docs/reference/moving docs/reference/folds
             docs/reference/control docs/nested docs/grids docs/trees docs/data docs/running docs/inspecting docs/gpu)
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

add_test(NAME manual COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py ${compiled_pages})
