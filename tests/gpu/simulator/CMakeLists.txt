find_package(Boost REQUIRED COMPONENTS context)

add_library(simulator SHARED driver.cpp launch.cpp memory.cpp shared_memory.cpp translate.cpp
                             ptx/floats.cpp ptx/integers.cpp ptx/interpret.cpp ptx/opcode.cpp ptx/read_module.cpp)
set_target_properties(simulator PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(simulator PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(simulator PRIVATE espalier_shared_llvm Boost::context fmt::fmt)
# It stands in for a driver, which is never sanitized, and sanitizers do not follow its fibers.
target_compile_options(simulator PRIVATE -O2 -fno-sanitize=all)
