// What the code generator needs to know about a processor.
#pragma once

#include <string>

namespace espalier::detail::codegen {

struct Processor {
  std::string name;
  int capability = 0; ///< Of a GPU, as in sm_80.
  int vector_bits = 128;
  bool x86 = false;
  bool avx2 = false;
  bool avx512 = false; ///< Masks for every element size, fast gathers, and compression.

  // What processors with the same instructions prefer differently.
  bool prefers_one_stream = false; ///< It reads one run of memory faster than several.
  bool gathers_stall_streaming = false;
  int prefetch_bytes = 1536; ///< How far ahead to ask for an input.
  bool prefetches_to_first_level = true;

  [[nodiscard]] bool is_gpu() const { return capability != 0; }
  /// Lanes per step. It follows from the target alone, because it decides how floating sums are grouped.
  [[nodiscard]] int lanes() const { return vector_bits / 32; }
};

} // namespace espalier::detail::codegen
