# Keeps Espalier and a project that holds it out of each other's way. Options set here reach only our own folders.

# `project` lends its version to a parent that has none.
if(parent_version STREQUAL "")
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

# Without a build type nothing would be optimized, and sorts and the JIT's own passes would be many times slower.
add_compile_options("$<$<CONFIG:>:-O2;-DNDEBUG>")

# The library exports its symbols by default, must round as its kernels do, and renames symbols in ways that link-time
# optimization does not follow.
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_compile_options(-fvisibility=default -fno-fast-math -fno-lto)
