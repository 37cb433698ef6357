# espalier_add_exported(TARGET SOURCES file... FUNCTIONS name... [LIBRARIES target...])
#
# Builds the sources into a program, TARGET_exporter, and runs it with a folder as its one argument. It must call
# `export_function` with that folder for each of the names. TARGET is then a static library of those functions, with their
# headers on its path, which brings `espalier::runtime` along. Both also link the LIBRARIES.
function(espalier_add_exported target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;FUNCTIONS;LIBRARIES")
  if(given_UNPARSED_ARGUMENTS OR NOT given_SOURCES OR NOT given_FUNCTIONS)
    message(FATAL_ERROR "Write espalier_add_exported(TARGET SOURCES file... FUNCTIONS name... [LIBRARIES target...]).")
  endif()
  add_executable(${target}_exporter ${given_SOURCES})
  target_link_libraries(${target}_exporter PRIVATE espalier::espalier ${given_LIBRARIES})

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_exported)
  set(files "")
  foreach(name IN LISTS given_FUNCTIONS)
    list(APPEND files ${folder}/${name}.o ${folder}/${name}.hpp)
  endforeach()
  # A function that the exporter no longer writes must not survive from an earlier build.
  add_custom_command(OUTPUT ${files}
                     COMMAND ${CMAKE_COMMAND} -E rm -f ${files}
                     COMMAND ${target}_exporter ${folder}
                     COMMAND ${CMAKE_COMMAND} -Dfolder=${folder} "-Dnames=${given_FUNCTIONS}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
                     DEPENDS ${target}_exporter espalier::espalier
                     COMMENT "Exporting the functions of ${target}" VERBATIM)
  add_library(${target} STATIC ${files})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${target} INTERFACE ${folder})
  target_link_libraries(${target} INTERFACE espalier::runtime ${given_LIBRARIES})
endfunction()

# That function runs this file as a script, after the exporter.
if(CMAKE_SCRIPT_MODE_FILE)
  foreach(name IN LISTS names)
    if(NOT EXISTS ${folder}/${name}.o)
      message(FATAL_ERROR "FUNCTIONS lists ${name}, but the exporter did not export it to ${folder}.")
    endif()
  endforeach()
endif()
