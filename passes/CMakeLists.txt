# These see only the public headers. They only build graphs, so optimizing them would only slow their build.
add_library(espalier_passes OBJECT
  analysis.cpp
  captures.cpp
  conversion.cpp
  coordinates.cpp
  edits.cpp
  evaluate.cpp
  flatten_expressions.cpp
  fold_constants.cpp
  free_variables.cpp
  lift_functions.cpp
  moves.cpp
  program_checks.cpp
  prune_bindings.cpp
  reach.cpp
  resolve.cpp
  statements.cpp
  structure.cpp
  subtree_ids.cpp
  syntax_checks.cpp
  walks.cpp
  rewriting/blocks.cpp
  rewriting/cells.cpp
  rewriting/listing.cpp
  rewriting/machine.cpp
  rewriting/matcher.cpp
  rewriting/patterns.cpp
  rewriting/read_rules.cpp
  rewriting/replacement.cpp
  rewriting/rewrite.cpp
  rewriting/right_sides.cpp
  rewriting/rule_expressions.cpp
  rewriting/rule_facts.cpp
  rewriting/sieve.cpp
)
set_target_properties(espalier_passes PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON
                                                 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
target_include_directories(espalier_passes PRIVATE include ../runtime/include ../dsl/include ../jit/include)
target_compile_options(espalier_passes PRIVATE -O0)
if(NOT ESPALIER_SANITIZED)
  set_source_files_properties(conversion.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
endif()

add_library(espalier_documents OBJECT
  documents/document.cpp
  documents/read_json.cpp
  documents/read_sexp.cpp
  documents/source.cpp
  documents/write_json.cpp
  documents/write_sexp.cpp
)
set_target_properties(espalier_documents PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON)
target_include_directories(espalier_documents PRIVATE include ../runtime/include)
target_link_libraries(espalier_documents PRIVATE fmt::fmt simdjson::simdjson)
