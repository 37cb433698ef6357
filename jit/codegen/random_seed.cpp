// LLVM seeds one generator with `arc4random`, the only thing that would tie the library to glibc 2.36. The linker puts
// this in its place, so that a build also loads on older systems, such as most machines with a GPU.
#include <cstdint>
#include <random>

extern "C" [[gnu::visibility("hidden")]] std::uint32_t __wrap_arc4random() { return std::random_device()(); }
