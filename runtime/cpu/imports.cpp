#include "cpu/imports.hpp"

#include "kernel_interface.hpp"
#include "math_library.hpp"

namespace espalier::detail::cpu {

void* find_import(const std::string& name) {
  if (name == "espalier_raise") return reinterpret_cast<void*>(&espalier_raise);
  if (name == "espalier_give_up") return reinterpret_cast<void*>(&espalier_give_up);
  if (name == "espalier_wait_for_prefix") return reinterpret_cast<void*>(&espalier_wait_for_prefix);
  if (name == "espalier_publish_prefix") return reinterpret_cast<void*>(&espalier_publish_prefix);
  if (name == "espalier_copy") return reinterpret_cast<void*>(&espalier_copy);
  if (name == "espalier_next_chunk") return reinterpret_cast<void*>(&espalier_next_chunk);
  if (name == "espalier_math") return reinterpret_cast<void*>(&espalier_math);
  // Without SSE4.1 or FMA, LLVM calls libm for `floor`, `fma` and the like.
  if (void* address = find_math_symbol(name)) return address;
  return find_c_math_symbol(name);
}

} // namespace espalier::detail::cpu
