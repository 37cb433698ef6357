#include "baselines.hpp"

#include <cub/cub.cuh>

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

const std::int32_t* baseline_sort(const std::int32_t* x, std::int64_t count) {
  auto* out = output.as<std::int32_t>(count);
  const auto sort = [&](void* space, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(space, bytes, x, out, static_cast<int>(count));
  };
  return finished(out, run(sort));
}

const std::int32_t* baseline_histogram(const std::uint8_t* x, std::int64_t count) {
  auto* out = output.as<std::int32_t>(256);
  const auto histogram = [&](void* space, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(space, bytes, x, out, 257, 0, 256, static_cast<int>(count));
  };
  return finished(out, run(histogram));
}
