# The twins get only the flags that most people would give them.
add_library(irregular_twins OBJECT twins/events.cpp twins/graphs.cpp twins/tables.cpp twins/texts.cpp)
target_compile_options(irregular_twins PRIVATE -O3 -march=native)
target_link_libraries(irregular_twins PRIVATE OpenMP::OpenMP_CXX)

# These files only build graphs, so optimizing them would gain nothing.
add_library(irregular_programs OBJECT events.cpp graphs.cpp suites.cpp tables.cpp texts.cpp)
target_compile_options(irregular_programs PRIVATE -O0)
target_link_libraries(irregular_programs PRIVATE espalier::espalier)

set_target_properties(irregular_twins irregular_programs PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
