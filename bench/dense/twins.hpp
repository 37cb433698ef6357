// The dense problems, nearly all of which come from PolyBench and NPBench. The files in twins/ define them.
#pragma once

#include "problem.hpp"

#include <string>

namespace twins {

// matrix_products.cpp
Problem<double> gemm();
Problem<double> two_products();
Problem<double> syrk();
Problem<double> syr2k();
Problem<double> trmm();
Problem<double> doitgen();
Problem<double> correlation();
Problem<float> min_plus();

// vector_products.cpp
Problem<double> atax();
Problem<double> bicg();
Problem<double> gemver();
Problem<double> oscillators();

// solvers.cpp
Problem<double> cholesky();
Problem<double> lu();
Problem<double> gram_schmidt();
Problem<double> trisolv();
Problem<double> durbin();
Problem<int> floyd_warshall();

// recurrences.cpp
Problem<double> adi();
Problem<double> deriche();
Problem<double> tridiagonal();

// stencils.cpp
Problem<double> jacobi_1d();
Problem<double> jacobi_2d();
Problem<double> heat_3d();
Problem<double> wave();
Problem<double> hdiff();

// fields.cpp
Problem<double> cavity_flow();
Problem<double> fdtd_2d();

// networks.cpp
Problem<float> conv2d();
Problem<float> mlp();
Problem<float> softmax();
Problem<float> relu_layer();
Problem<float> attention();

// openblas.cpp

/// The product of a rows×depth and a depth×columns matrix. An input that is marked as transposed is stored that way.
struct ProductShape {
  int rows = 0, depth = 0, columns = 0;
  bool left_transposed = false, right_transposed = false;
};

/// It is defined for `float` and `double`.
template <class T> Problem<T> openblas_product(const ProductShape& shape);
/// Names the kernels that OpenBLAS has chosen, because it falls back to slow ones on a processor that it does not know.
std::string describe_openblas();

} // namespace twins
