// The CPU's library kernels, each of which has a file of its own.
#pragma once

#include "../library_kernels.hpp"

namespace espalier::detail {

void sort_on_cpu(const SortCall& call, Pool& pool, int requested_threads);
void nearest_on_cpu(const NearestCall& call, Pool& pool, int requested_threads, int vector_bytes);
void dictionary_encode_on_cpu(const DictionaryEncodeCall& call, Pool& pool, int requested_threads);

} // namespace espalier::detail
