// Matrix products in OpenBLAS. Only the benchmark links it.
#include "../twins.hpp"

#include <cblas.h>

namespace {

template <class T> constexpr auto blas_gemm = cblas_dgemm;
template <> constexpr auto blas_gemm<float> = cblas_sgemm;

} // namespace

template <class T> Problem<T> twins::openblas_product(const ProductShape& shape) {
  const auto matrix = [](int rows, int columns, bool is_transposed, int seed) {
    return random_array<T>(is_transposed ? Extents{columns, rows} : Extents{rows, columns}, seed, -1, 1);
  };
  const SharedArray<T> a = matrix(shape.rows, shape.depth, shape.left_transposed, 1);
  const SharedArray<T> b = matrix(shape.depth, shape.columns, shape.right_transposed, 2);
  const SharedArray<T> out({shape.rows, shape.columns});
  const auto twin = [=] {
    blas_gemm<T>(CblasRowMajor, shape.left_transposed ? CblasTrans : CblasNoTrans,
                 shape.right_transposed ? CblasTrans : CblasNoTrans, shape.rows, shape.columns, shape.depth, 1,
                 a.data(), static_cast<int>(a.shape()[1]), b.data(), static_cast<int>(b.shape()[1]), 0, out.data(),
                 shape.columns);
  };
  return {{a, b}, out, twin, sizeof(T) == sizeof(float) ? 1e-4 : 1e-12};
}

template Problem<float> twins::openblas_product(const ProductShape&);
template Problem<double> twins::openblas_product(const ProductShape&);

std::string twins::describe_openblas() {
  // Threads of its own would spin while ours work, and slow both sides.
  const char* threads = openblas_get_parallel() == OPENBLAS_OPENMP ? "" : ", not built for OpenMP";
  return std::string("OpenBLAS, ") + openblas_get_corename() + " kernels" + threads;
}
