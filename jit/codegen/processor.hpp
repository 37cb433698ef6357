// What the code generator needs to know about a processor: the instructions that it has, and those that it is good at.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <string>

namespace espalier::detail::codegen {

inline constexpr int cache_line_bytes = 64;

/// Choices between ways to do the same thing, of which different processors prefer different ones. None of them changes
/// a result. The defaults were measured on Zen 3, and the table in processor.cpp has the exceptions.
struct Tuning {
  /// How far ahead of a load its software prefetch reaches.
  int prefetch_bytes = 1536;
  /// Whether a software prefetch fills the first-level cache, or only the second.
  bool prefetches_to_first_level = true;
  /// Whether a map or a stencil prefetches its contiguous loads. That makes it 10% faster on Zen 3, and slows it by
  /// more than that on Zen 5. Folds, scans and strided loads gain everywhere.
  bool prefetches_maps = true;
  /// How many lines of a matrix a fold or scan down its columns reads at once. Reading several saves loads and stores
  /// of the totals, but some processors read a single run of memory faster.
  int lines_at_once = 8;
  /// Whether a gather waits for earlier streaming stores, for longer than streaming saves.
  bool gathers_stall_streaming = false;
  /// Whether AVX-512's gather is slower than a scalar load for each lane. On Zen 5, it makes a search of a graph take
  /// twice as long.
  bool has_slow_gathers = false;
  /// Whether a stencil computes neighboring rows together, to share their loads. With 512-bit vectors a row takes half
  /// as many loads, and gains more from keeping its streaming stores.
  bool pairs_stencil_rows = true;
  /// Whether the last vector of a row overlaps the one before it, because masked accesses are slow or missing.
  bool overlaps_last_vector = true;
  /// Whether a strided load is built from blends, because a shuffle across a register is slow and has only one input.
  bool blends_strided_loads = true;
};

struct Processor {
  std::string name;
  int capability = 0; ///< A GPU's compute capability, as in sm_80, or 0 for a CPU.
  int vector_bits = 128;
  bool x86 = false;
  bool avx2 = false;
  bool avx512 = false;         ///< It has masks for every element size, masked gathers and scatters, and compression.
  bool has_fused_math = false; ///< Its math functions are those for processors with fused multiply-add.
  Tuning tuning = {};

  [[nodiscard]] bool is_gpu() const { return capability != 0; }
  [[nodiscard]] bool has_fma() const { return avx2 || !x86; }
  /// The lanes of one step. They follow from the target alone, because they decide how floating sums are grouped.
  [[nodiscard]] int lanes() const { return vector_bits / 32; }
  /// Whether it has masked loads and stores for elements of this type.
  [[nodiscard]] bool has_masks_for(Type type) const { return avx512 || (avx2 && size_of(type) >= 4); }
};

/// `name` is LLVM's name for the processor.
Processor x86_processor(std::string name, bool avx2, bool avx512);

} // namespace espalier::detail::codegen
