// Checks our declarations of the driver against the toolkit's header and its stub of the library.
#include "gpu/driver.hpp"
#include "support/configurations.hpp"

#include <cuda.h>

#include <cstdlib>

namespace {

using namespace espalier::detail::gpu;

/// Whether two types are passed alike, and if they are pointers to numbers, point to alike ones.
template <class A, class B> constexpr bool is_alike() {
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
    using Target = std::remove_pointer_t<A>;
    if constexpr (!std::is_void_v<Target>) return is_alike<Target, std::remove_pointer_t<B>>();
    return true;
  } else {
    return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;
  }
}

template <class... Ours, class... Theirs> constexpr bool is_alike(int (*)(Ours...), CUresult (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) == sizeof...(Theirs)) return (is_alike<Ours, Theirs>() && ...);
  return false;
}

} // namespace

#define AFTER_MACROS(name) #name

TEST_CASE("each function has the header's parameters, and is the version that the header would choose"){
#define COMPARE(name, ...)                                                                                             \
  CHECK_MESSAGE(is_alike(decltype(Driver::name){}, decltype(&::name){}), #name);                                       \
  CHECK(std::string(#name) == AFTER_MACROS(name));
    ESPALIER_DRIVER_FUNCTIONS(COMPARE)}

TEST_CASE("each number is the header's") {
  CHECK(Ints{cu::success, cu::invalid_value, cu::out_of_memory, cu::no_device} ==
        Ints{CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NO_DEVICE});
  CHECK(Ints{cu::capability_major, cu::capability_minor, cu::memory_pools_supported} ==
        Ints{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
             CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED});
  CHECK(Ints{cu::jit_error_log, cu::jit_error_log_size, cu::pool_release_threshold, cu::pointer_memory_type,
             cu::blocking_stream} == Ints{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                                          CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                          CU_STREAM_DEFAULT});
  CHECK(Ints{cu::pointer_on_device, cu::pointer_buffer_id, cu::pointer_device_number} ==
        Ints{CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_BUFFER_ID, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL});
  const auto properties = std::bit_cast<CUmemPoolProps>(cu::PoolProperties{.device = 3});
  CHECK(properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
  CHECK(properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE);
  CHECK(properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
  CHECK(properties.location.id == 3);
}

TEST_CASE("a copy of rows is described as the header describes it") {
  const char host = 0;
  const auto copy =
      std::bit_cast<CUDA_MEMCPY2D>(cu::RowCopy{.from = {.memory_type = cu::host_memory, .host = &host, .pitch = 1},
                                               .to = {.memory_type = cu::unified_memory, .device = 2, .pitch = 3},
                                               .row_bytes = 4,
                                               .rows = 5});
  CHECK(copy.srcMemoryType == CU_MEMORYTYPE_HOST);
  CHECK(copy.dstMemoryType == CU_MEMORYTYPE_UNIFIED);
  CHECK(copy.srcHost == static_cast<const void*>(&host));
  CHECK(std::vector<std::uint64_t>{copy.srcPitch, copy.dstDevice, copy.dstPitch, copy.WidthInBytes, copy.Height} ==
        std::vector<std::uint64_t>{1, 2, 3, 4, 5});
  CHECK(cu::max_pitch == int{CU_DEVICE_ATTRIBUTE_MAX_PITCH});
}

TEST_CASE("the toolkit's stub has every function, and refuses to start") {
  setenv("ESPALIER_CUDA_DRIVER", DRIVER_STUB, 1);
  const es::Engine engine({.target = es::Target::cuda});
  CHECK(problem_with_error<es::DeviceError>([&] { engine.run(es::iota(3)); }, "the CUDA driver cannot start") == "");
}
