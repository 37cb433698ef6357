# Each page of the manual is one program, and its test checks what the page says that it prints.
foreach(page README docs/tutorial docs/trees docs/nested docs/grids docs/gpu)
  get_filename_component(name ${page} NAME)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/manual.py)
  set(page ${PROJECT_SOURCE_DIR}/${page}.md)
  add_custom_command(OUTPUT ${name}.cpp COMMAND Python3::Interpreter ${script} extract ${page} ${name}.cpp
                     DEPENDS ${page} ${script})
  add_executable(manual_${name} ${name}.cpp)
  target_link_libraries(manual_${name} PRIVATE espalier::espalier)
  target_compile_options(manual_${name} PRIVATE -O0 -Wno-shadow)
  add_test(NAME manual_${name} COMMAND Python3::Interpreter ${script} check ${page} $<TARGET_FILE:manual_${name}>)
  set_tests_properties(manual_${name} PROPERTIES ENVIRONMENT ESPALIER_CUDA_DRIVER=$<TARGET_FILE:simulator>)
endforeach()
