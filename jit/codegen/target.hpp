// What the code generator needs to know about a processor.
#pragma once

#include <string>

namespace espalier::detail::codegen {

struct CpuTarget {
  std::string name;
  int vector_bits = 128;
  bool x86 = false;
  bool avx2 = false;
  bool avx512 = false; ///< Masks for every element size, fast gathers, and compression.

  /// Lanes per step. It follows from the target alone, because it decides how floating sums are grouped.
  [[nodiscard]] int lanes() const { return vector_bits / 32; }
};

} // namespace espalier::detail::codegen
