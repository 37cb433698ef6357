include(${CMAKE_CURRENT_LIST_DIR}/llvm.cmake)

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(cereal REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
