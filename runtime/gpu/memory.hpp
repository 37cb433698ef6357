// Buffers on the GPU.
#pragma once

#include "gpu/device.hpp"
#include "pool.hpp"

namespace espalier::detail::gpu {

/// Allocates uninitialized memory, which counts among the live bytes of `ledger`. Raises `MemoryError`.
Buffer allocate(const Device& device, Pool& ledger, std::int64_t count, std::size_t element_bytes);

/// The first `bytes` of a buffer, so that reading it on the host moves no more than those.
Buffer first_part(const Device& device, Buffer buffer, std::size_t bytes);

/// Copies to, from or within the GPU. A copy to the GPU is only queued, so its source must stay alive until the next
/// wait.
void transfer(const Device& device, const Buffer& to, const Buffer& from, std::size_t bytes);

/// Raises `DeviceError` for a borrowed address that is not in the GPU's memory. A kernel that read it would destroy the
/// CUDA context.
void require_known(const Device& device, const Buffer& buffer);

} // namespace espalier::detail::gpu
