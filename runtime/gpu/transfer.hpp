// Copies between the host and the GPU. The driver copies ordinary memory on one thread, at a fraction of the speed of
// the bus. So a large copy passes through two halves of pinned memory: the GPU works on one, while several threads work
// on the other.
#pragma once

#include "gpu/device.hpp"

#include <espalier/detail/buffer.hpp>

namespace espalier::detail::gpu {

/// `threads` is as in `Options`. It returns when `to` is complete.
void download(const Device& device, std::byte* to, Address from, std::size_t bytes, int threads);

/// Copies to, from or within the GPU. A copy to the GPU may be only queued, so its source must stay alive until the
/// next wait.
void transfer(const Device& device, const Buffer& to, const Buffer& from, std::size_t bytes, int threads);

} // namespace espalier::detail::gpu
