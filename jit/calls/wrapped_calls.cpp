// What the linker puts in place of two functions of the C library, for this library and the LLVM in it.
#include <cstdint>
#include <random>

// LLVM seeds one generator with `arc4random`, the only thing that would tie the library to glibc 2.36. Without it, a
// build also loads on older systems, such as most machines with a GPU.
extern "C" [[gnu::visibility("hidden")]] std::uint32_t __wrap_arc4random() { return std::random_device()(); }

// No static object is destroyed at exit, because another thread may be compiling with it.
extern "C" [[gnu::visibility("hidden")]] int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/,
                                                                 void* /*library*/) {
  return 0;
}
