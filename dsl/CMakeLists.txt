espalier_layer(espalier_dsl
  derived/arrangement.cpp
  derived/associativity.cpp
  derived/broadcast.cpp
  derived/complex_functions.cpp
  derived/control.cpp
  derived/einsum.cpp
  derived/einsum_labels.cpp
  derived/elementwise.cpp
  derived/folds.cpp
  derived/groups.cpp
  derived/index_of.cpp
  derived/levels.cpp
  derived/make.cpp
  derived/parts.cpp
  derived/real_functions.cpp
  derived/rearrange.cpp
  derived/recurrences.cpp
  derived/rows.cpp
  derived/scalar_functions.cpp
  derived/scatters.cpp
  derived/select.cpp
  derived/sorts.cpp
  derived/stencils.cpp
  derived/sweeps.cpp
  derived/words.cpp
  failure.cpp
  files/file.cpp
  files/npy.cpp
  files/npy_header.cpp
  files/png.cpp
  graph.cpp
  input.cpp
  interpreter/arithmetic.cpp
  interpreter/array_operations.cpp
  interpreter/machine.cpp
  interpreter/nested_operations.cpp
  interpreter/versions.cpp
  listing.cpp
  nested_graph.cpp
  nested_table.cpp
  scopes.cpp
  table.cpp
  text/number_format.cpp
  text/table_text.cpp
  value.cpp
)
target_link_libraries(espalier_dsl PUBLIC espalier_runtime PRIVATE PNG::PNG)

# The sanitized build is not optimized, so that it compiles quickly, but most of its tests' time is in these.
if(ESPALIER_SANITIZED)
  set_source_files_properties(interpreter/arithmetic.cpp interpreter/array_operations.cpp interpreter/machine.cpp interpreter/nested_operations.cpp listing.cpp
                              PROPERTIES COMPILE_OPTIONS -O1)
endif()
