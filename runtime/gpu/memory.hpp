// Buffers on the GPU.
#pragma once

#include "../backend.hpp"
#include "gpu/device.hpp"

namespace espalier::detail::gpu {

/// Allocates uninitialized memory, which counts among the live bytes of the engine's pool. Raises `MemoryError`.
Buffer allocate(const Device& device, const Resources& engine, std::int64_t count, std::size_t element_bytes);

/// The first `bytes` of a buffer, so that reading it on the host moves no more than those.
Buffer first_part(const Device& device, const Resources& engine, Buffer buffer, std::size_t bytes);

/// Whether a buffer comes from `allocate` on this device, and not on another GPU or before a reset.
bool is_allocated_on(const Device& device, const Buffer& buffer);

/// Raises `DeviceError` for a borrowed address that the GPU cannot reach. A kernel that read it would destroy the
/// CUDA context.
void require_known(const Device& device, const Buffer& buffer);

} // namespace espalier::detail::gpu
