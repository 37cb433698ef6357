# For the tests and the benchmarks only.
find_library(LIBCLANG clang HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
add_library(espalier_libclang INTERFACE)
target_include_directories(espalier_libclang SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(espalier_libclang INTERFACE ${LIBCLANG})
target_compile_definitions(espalier_libclang INTERFACE CLANG_RESOURCES="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")
