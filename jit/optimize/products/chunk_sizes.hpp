// How much of a large array `run_products_in_chunks` takes at a time, in elements.
#pragma once

#include <cstdint>

namespace espalier::detail::ir {

struct ChunkSizes {
  std::int64_t of_product = 0;
  std::int64_t of_matrix = 0; ///< It is 0 where no cache would keep a chunk from one fold to the next.
};

// A chunk should stay in a CPU's last cache, but give every thread of a GPU work.
inline constexpr ChunkSizes chunks_on_cpu{.of_product = 1 << 21, .of_matrix = 1 << 19},
    chunks_on_gpu{.of_product = 1 << 25};

} // namespace espalier::detail::ir
