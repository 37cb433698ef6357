find_package(CLI11 REQUIRED)

add_library(espalier_tree_files STATIC
  compile_scheme.cpp
  declarations.cpp
  derived_forms.cpp
  edit_document.cpp
  expander.cpp
  forms.cpp
  pipeline.cpp
  quasiquote.cpp
  read_document.cpp
  rewrite_document.cpp
  run.cpp
  scheme_data.cpp
  scheme_helpers.cpp
  scheme_keywords.cpp
  scheme_language.cpp
  scheme_layout.cpp
  spellings.cpp
  terms.cpp
  unparse_scheme.cpp
  views.cpp
)
set_target_properties(espalier_tree_files PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
target_include_directories(espalier_tree_files PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(espalier_tree_files PUBLIC espalier::espalier fmt::fmt)

add_executable(espalier-tree main.cpp)
target_link_libraries(espalier-tree PRIVATE espalier_tree_files CLI11::CLI11)
set_source_files_properties(main.cpp scheme_language.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(espalier-tree PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
