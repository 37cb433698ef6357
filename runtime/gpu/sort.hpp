// The launches of a radix sort on a GPU. library_words.hpp says what each does.
#pragma once

#include "../library_kernels.hpp"
#include "gpu/step_queue.hpp"

namespace espalier::detail::gpu {

void sort_on_gpu(StepQueue& queue, const SortCall& call);

} // namespace espalier::detail::gpu
