# Writes runtime_version.cpp, which names this version of the runtime by a hash of the sources that an exported object
# depends on. Included, this file adds the rule. Run as a script, it writes the file.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(ROOT ${PROJECT_SOURCE_DIR})
endif()
file(GLOB_RECURSE runtime_sources RELATIVE ${ROOT} ${ROOT}/runtime/*.?pp ${ROOT}/dsl/*.?pp ${ROOT}/jit/calls/*.?pp
     ${ROOT}/jit/include/*.hpp)
list(TRANSFORM runtime_sources PREPEND ${ROOT}/)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  add_custom_command(OUTPUT runtime_version.cpp DEPENDS ${runtime_sources} ${CMAKE_CURRENT_LIST_FILE}
                     COMMAND ${CMAKE_COMMAND} -DROOT=${ROOT} -DVERSION=${PROJECT_VERSION} -P ${CMAKE_CURRENT_LIST_FILE})
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/runtime_version.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  return()
endif()

foreach(source IN LISTS runtime_sources)
  file(SHA1 ${source} own)
  string(SHA1 all "${all}${own}")
endforeach()
string(SUBSTRING ${all} 0 12 all)
file(WRITE runtime_version.cpp
     "namespace espalier::detail {\nconst char* runtime_version() { return \"${VERSION}-${all}\"; }\n}\n")
