// The part of the CUDA driver API that we use. It is declared here and opened with `dlopen`, so that one build serves
// machines with and without CUDA. Where the toolkit is installed, a test checks these declarations against its
// `cuda.h`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace espalier::detail::gpu {

using Address = std::uint64_t;
using Handle = void*;

namespace cu {

inline constexpr int success = 0, invalid_value = 1, out_of_memory = 2, no_device = 100;
inline constexpr int max_pitch = 11, capability_major = 75, capability_minor = 76, memory_pools_supported = 115;
inline constexpr int jit_error_log = 5, jit_error_log_size = 6;
inline constexpr int pool_release_threshold = 4;
inline constexpr int pointer_memory_type = 2, pointer_on_device = 3, pointer_buffer_id = 7, pointer_device_number = 9;
/// Such a stream is ordered with the context's default stream.
inline constexpr unsigned blocking_stream = 0;

struct PoolProperties {
  int allocation_type = 1; ///< Pinned.
  int handle_types = 0;
  int location_type = 1; ///< A device.
  int device = 0;
  std::uint64_t zeros[9] = {};
};

/// One side of a copy of rows. It uses the address that its `memory_type` names.
struct CopySide {
  std::size_t first_byte = 0, first_row = 0;
  int memory_type = 0;
  const void* host = nullptr;
  Address device = 0;
  Handle array = nullptr;
  std::size_t pitch = 0;
};
/// A unified address may be in any memory that CUDA has allocated or registered.
inline constexpr int host_memory = 1, unified_memory = 4;

struct RowCopy {
  CopySide from, to;
  std::size_t row_bytes = 0, rows = 0;
};

} // namespace cu

// Each function's symbol and parameters. All give a status.
#define ESPALIER_DRIVER_FUNCTIONS(X)                                                                                   \
  X(cuInit, unsigned)                                                                                                  \
  X(cuGetErrorName, int, const char**)                                                                                 \
  X(cuGetErrorString, int, const char**)                                                                               \
  X(cuDeviceGetCount, int*)                                                                                            \
  X(cuDeviceGet, int*, int)                                                                                            \
  X(cuDeviceGetName, char*, int, int)                                                                                  \
  X(cuDeviceGetAttribute, int*, int, int)                                                                              \
  X(cuDevicePrimaryCtxRetain, Handle*, int)                                                                            \
  X(cuCtxPushCurrent_v2, Handle)                                                                                       \
  X(cuCtxPopCurrent_v2, Handle*)                                                                                       \
  X(cuStreamCreate, Handle*, unsigned)                                                                                 \
  X(cuStreamSynchronize, Handle)                                                                                       \
  X(cuMemGetInfo_v2, std::size_t*, std::size_t*)                                                                       \
  X(cuMemPoolCreate, Handle*, const cu::PoolProperties*)                                                               \
  X(cuMemPoolDestroy, Handle)                                                                                          \
  X(cuMemPoolSetAttribute, Handle, int, void*)                                                                         \
  X(cuMemPoolTrimTo, Handle, std::size_t)                                                                              \
  X(cuMemAllocFromPoolAsync, Address*, std::size_t, Handle, Handle)                                                    \
  X(cuMemFreeAsync, Address, Handle)                                                                                   \
  X(cuMemAlloc_v2, Address*, std::size_t)                                                                              \
  X(cuMemFree_v2, Address)                                                                                             \
  X(cuMemAllocHost_v2, void**, std::size_t)                                                                            \
  X(cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Handle)                                                   \
  X(cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Handle)                                                         \
  X(cuMemcpyDtoDAsync_v2, Address, Address, std::size_t, Handle)                                                       \
  X(cuMemcpy2DAsync_v2, const cu::RowCopy*, Handle)                                                                    \
  X(cuMemsetD8Async, Address, unsigned char, std::size_t, Handle)                                                      \
  X(cuPointerGetAttribute, void*, int, Address)                                                                        \
  X(cuModuleLoadDataEx, Handle*, const void*, unsigned, int*, void**)                                                  \
  X(cuModuleGetFunction, Handle*, Handle, const char*)                                                                 \
  X(cuModuleUnload, Handle)                                                                                            \
  X(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**,      \
    void**)

struct Driver {
  /// Raises `DeviceError` if the library is missing, or lacks a function.
  explicit Driver(const std::string& library);

  /// Raises `DeviceError`, or `MemoryError` for a lack of memory, unless `status` is success.
  void require(int status, std::string_view action) const;

#define ESPALIER_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr; // NOLINT(bugprone-macro-parentheses)
  ESPALIER_DRIVER_FUNCTIONS(ESPALIER_DECLARE)
#undef ESPALIER_DECLARE

  /// Only a simulator has this. It is told the LLVM IR of the module that the same thread loads next.
  void (*espalier_announce_ir)(const char*) = nullptr;
};

} // namespace espalier::detail::gpu
