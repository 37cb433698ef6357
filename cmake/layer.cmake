# A parent project has its own policy on warnings.
if(PROJECT_IS_TOP_LEVEL OR ESPALIER_WARNINGS_AS_ERRORS)
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${ESPALIER_WARNINGS_AS_ERRORS}>:-Werror>)
endif()

# A layer of the library. Its folder and its include/ are on the path of only the layers that link to it.
#
# Files are compiled a dozen at a time, which takes less than half as long. So the names that a file keeps to itself must
# be unique in its layer.
function(espalier_layer name)
  add_library(${name} OBJECT ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON
                                           UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/include)
  # The host must round as kernels do, so it never fuses a multiplication with an addition.
  target_compile_options(${name} PRIVATE -ffp-contract=off -fno-semantic-interposition
                                         $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_link_libraries(${name} PRIVATE fmt::fmt)
endfunction()
