// CUB's algorithms and cuBLAS's matrix product, behind a C interface. They are built with nvcc on the machine that has
// the GPU, and loaded at run time. Each takes device pointers, waits for the GPU, and returns the device address of its
// result, or null on an error.
#pragma once

#include <cstdint>

extern "C" {
const char* baseline_device_name();
const float* baseline_map(const float* x, const float* y, std::int64_t count);
/// This also copies its result to the host, because that is where Espalier returns a scalar.
const float* baseline_fold(const float* x, std::int64_t count);
const std::int32_t* baseline_scan(const std::int32_t* x, std::int64_t count);
/// This also copies the number of kept elements to the host.
const std::int32_t* baseline_filter(const std::int32_t* x, std::int64_t count);
const std::int32_t* baseline_sort_ints(const std::int32_t* x, std::int64_t count);
const float* baseline_sort_floats(const float* x, std::int64_t count);
const std::uint8_t* baseline_sort_bytes(const std::uint8_t* x, std::int64_t count);
/// The matrices are square and row-major.
const float* baseline_matmul(const float* a, const float* b, std::int64_t side);
const std::int32_t* baseline_histogram(const std::uint8_t* x, std::int64_t count);
}
