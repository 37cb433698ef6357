#include "codegen/processor.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace espalier::detail::codegen {
namespace {

struct TunedProcessor {
  std::string_view name_prefix;
  bool avx512; ///< A virtual machine may hide it, so the name does not tell.
  Tuning tuning;
};

/// What all processors with AVX-512 prefer. The prefetch settings are the best of those measured on Zen 5.
constexpr Tuning with_avx512(Tuning tuning) {
  tuning.prefetch_bytes = 4096;
  tuning.prefetches_to_first_level = false;
  tuning.prefetches_maps = false;
  tuning.pairs_stencil_rows = false;
  tuning.overlaps_last_vector = false;
  tuning.blends_strided_loads = false;
  return tuning;
}

/// The first row that matches applies. The last two match any name.
constexpr std::array tuned_processors{
    TunedProcessor{"znver1", false, {.prefetch_bytes = 512}},
    TunedProcessor{"znver5", false, {.lines_at_once = 1}},
    TunedProcessor{"znver5", true, with_avx512({.lines_at_once = 1, .has_slow_gathers = true})},
    TunedProcessor{"znver", true, with_avx512({})},
    TunedProcessor{"", true, with_avx512({.gathers_stall_streaming = true})}, // Intel
    TunedProcessor{"", false, {}},
};

} // namespace

Processor x86_processor(std::string name, bool avx2, bool avx512) {
  const TunedProcessor& row = *std::ranges::find_if(tuned_processors, [&](const TunedProcessor& each) {
    return each.avx512 == avx512 && name.starts_with(each.name_prefix);
  });
  return {.name = std::move(name),
          .vector_bits = avx512 ? 512
                         : avx2 ? 256
                                : 128,
          .x86 = true,
          .avx2 = avx2,
          .avx512 = avx512,
          .tuning = row.tuning};
}

} // namespace espalier::detail::codegen
