#include "baselines.hpp"

#include <cub/cub.cuh>
#include <cublas_v2.h>

namespace {

/// Device memory that is allocated by the first call, and kept for the timed ones.
struct Kept {
  template <class T> T* as(std::size_t count) {
    if (count * sizeof(T) > bytes) {
      cudaFree(data);
      bytes = cudaMalloc(&data, count * sizeof(T)) == cudaSuccess ? count * sizeof(T) : 0;
    }
    return static_cast<T*>(data);
  }
  void* data = nullptr;
  std::size_t bytes = 0;
};

Kept output, workspace, counter;

template <class T> const T* finished(const T* result, cudaError_t status) {
  return status == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess ? result : nullptr;
}

/// Calls a CUB algorithm to size its workspace, and again to run.
template <class Algorithm> cudaError_t run(const Algorithm& algorithm) {
  std::size_t bytes = 0;
  algorithm(nullptr, bytes);
  return algorithm(workspace.as<char>(bytes), bytes);
}

template <class T> cudaError_t read_back(const T* value, cudaError_t status) {
  T on_host;
  return status != cudaSuccess ? status : cudaMemcpy(&on_host, value, sizeof on_host, cudaMemcpyDeviceToHost);
}

template <class T> const T* sorted(const T* x, std::int64_t count) {
  T* out = output.as<T>(count);
  const auto sort = [&](void* space, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(space, bytes, x, out, static_cast<int>(count));
  };
  return finished(out, run(sort));
}

struct Saxpy {
  __device__ float operator()(float x, float y) const { return (2 * x) + y; }
};

struct IsPositive {
  __device__ bool operator()(std::int32_t x) const { return x > 0; }
};

} // namespace

const char* baseline_device_name() {
  static cudaDeviceProp properties;
  return cudaGetDeviceProperties(&properties, 0) == cudaSuccess ? properties.name : nullptr;
}

const float* baseline_map(const float* x, const float* y, std::int64_t count) {
  float* out = output.as<float>(count);
  return finished(out, cub::DeviceTransform::Transform(cuda::std::make_tuple(x, y), out, count, Saxpy{}));
}

const float* baseline_fold(const float* x, std::int64_t count) {
  float* out = output.as<float>(1);
  const auto sum = [&](void* space, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(space, bytes, x, out, static_cast<int>(count));
  };
  return finished(out, read_back(out, run(sum)));
}

const std::int32_t* baseline_scan(const std::int32_t* x, std::int64_t count) {
  auto* out = output.as<std::int32_t>(count);
  const auto scan = [&](void* space, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(space, bytes, x, out, static_cast<int>(count));
  };
  return finished(out, run(scan));
}

const std::int32_t* baseline_filter(const std::int32_t* x, std::int64_t count) {
  auto* out = output.as<std::int32_t>(count);
  auto* kept = counter.as<std::int32_t>(1);
  const auto select = [&](void* space, std::size_t& bytes) {
    return cub::DeviceSelect::If(space, bytes, x, out, kept, count, IsPositive{});
  };
  return finished(out, read_back(kept, run(select)));
}

const std::int32_t* baseline_sort_ints(const std::int32_t* x, std::int64_t count) { return sorted(x, count); }
const float* baseline_sort_floats(const float* x, std::int64_t count) { return sorted(x, count); }
const std::uint8_t* baseline_sort_bytes(const std::uint8_t* x, std::int64_t count) { return sorted(x, count); }

// cuBLAS is column-major, so the operands change places. Its default mode uses no tensor cores for `float`.
const float* baseline_matmul(const float* a, const float* b, std::int64_t side) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr && cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return nullptr;
  float* out = output.as<float>(side * side);
  const int n = static_cast<int>(side);
  const float one = 1;
  const float zero = 0;
  const cublasStatus_t status = cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, out, n);
  return finished(out, status == CUBLAS_STATUS_SUCCESS ? cudaSuccess : cudaErrorUnknown);
}

const std::int32_t* baseline_histogram(const std::uint8_t* x, std::int64_t count) {
  auto* out = output.as<std::int32_t>(256);
  const auto histogram = [&](void* space, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(space, bytes, x, out, 257, 0, 256, static_cast<int>(count));
  };
  return finished(out, run(histogram));
}
