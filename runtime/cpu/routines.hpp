// Sorting, searching and classifying on the CPU, each in a file of its own.
#pragma once

#include "../routines.hpp"

namespace espalier::detail {

void sort_on_cpu(const SortCall& call, Pool& pool, int requested_threads);
void nearest_on_cpu(const NearestCall& call, Pool& pool, int requested_threads, int vector_bytes);
void classify_on_cpu(const ClassifyCall& call, Pool& pool, int requested_threads);

} // namespace espalier::detail
