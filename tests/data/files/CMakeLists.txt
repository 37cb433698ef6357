function(has_numpy_and_pillow result python)
  execute_process(COMMAND ${python} -c "import numpy, PIL" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(PYTHON_WITH_NUMPY python3 VALIDATOR has_numpy_and_pillow REQUIRED)

add_executable(convert_file convert.cpp)
target_link_libraries(convert_file PRIVATE espalier::espalier)
target_compile_options(convert_file PRIVATE -O0)
add_test(NAME files COMMAND ${PYTHON_WITH_NUMPY} -B ${CMAKE_CURRENT_SOURCE_DIR}/files_test.py $<TARGET_FILE:convert_file>)

# Python cannot load a sanitized library.
if(NOT ESPALIER_SANITIZED)
  # Debian has no NumPy 2 and no pyarrow, so these use the Python on the path when the tests run. `./dev test` puts one
  # there.
  add_library(dlpack_bridge MODULE dlpack_bridge.cpp)
  target_link_libraries(dlpack_bridge PRIVATE espalier::espalier)
  target_compile_options(dlpack_bridge PRIVATE -O0)
  add_test(NAME dlpack_numpy COMMAND env python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/dlpack_test.py $<TARGET_FILE:dlpack_bridge>)

  add_library(arrow_bridge MODULE arrow_bridge.cpp)
  target_link_libraries(arrow_bridge PRIVATE espalier::espalier)
  target_compile_options(arrow_bridge PRIVATE -O0)
  add_test(NAME arrow_pyarrow COMMAND env python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/arrow_test.py $<TARGET_FILE:arrow_bridge>)
endif()
