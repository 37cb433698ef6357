// Buffers on the GPU.
#pragma once

#include "gpu/device.hpp"
#include "pool.hpp"

namespace espalier::detail::gpu {

/// Uninitialized, and counted among the live bytes of `ledger`. Raises `MemoryError`.
Buffer allocate(const Device& device, Pool& ledger, std::int64_t count, std::size_t element_bytes);

/// The first `bytes` of a buffer, so that reading it on the host moves no more than those.
Buffer first_part(const Device& device, Buffer buffer, std::size_t bytes);

/// Copies to, from or within the GPU. What goes to the GPU is only queued.
void transfer(const Device& device, const Buffer& to, const Buffer& from, std::size_t bytes);

/// Raises `DeviceError` for a borrowed address that is not the GPU's, which in a kernel would end the context.
void require_known(const Device& device, const Buffer& buffer);

} // namespace espalier::detail::gpu
