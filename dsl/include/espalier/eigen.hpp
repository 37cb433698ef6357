// Lets `borrow`, `use`, compiled functions and `into` take Eigen's matrices, arrays, maps and blocks, and presents
// results as Eigen's maps. Only a program that includes this header needs Eigen.
#pragma once

#include <espalier/input.hpp>

#include <Eigen/Core>

namespace espalier {
namespace detail {

template <class Derived> void take_eigen(const Eigen::DenseBase<Derived>& /*dense*/);

template <class X>
  requires requires(const X& x) { take_eigen(x); }
struct Viewer<X> {
  using value_type = std::remove_const_t<typename X::Scalar>;
  static constexpr int rank = X::IsVectorAtCompileTime ? 1 : 2;
  static constexpr bool is_handle = !std::is_base_of_v<Eigen::PlainObjectBase<X>, X>;

  template <class Dense> static auto view(Dense& x) {
    if constexpr ((X::Flags & Eigen::DirectAccessBit) == 0) {
      static_assert(never<X>, "espalier: this Eigen expression has no memory yet; write es::use(x.eval())");
      return View<const value_type, rank>(nullptr, std::vector<std::int64_t>{}, std::vector<std::int64_t>{});
    } else if constexpr (rank == 1) {
      return View(x.data(), {x.size()}, {x.innerStride()});
    } else {
      return View(x.data(), {x.rows(), x.cols()}, {x.rowStride(), x.colStride()});
    }
  }
};

} // namespace detail

/// A map of the tensor's memory, which is valid while a copy of the tensor lives.
template <detail::Number T> auto as_eigen(const Tensor<T, 1>& vector) {
  return Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>>(vector.data(), vector.size());
}
template <detail::Number T> auto as_eigen(const Tensor<T, 2>& matrix) {
  using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<const Rows>(matrix.data(), matrix.extent(0), matrix.extent(1));
}
/// The same for a tensor of dynamic rank, which must be 1 or 2. A vector becomes one column.
template <detail::Number T> auto as_eigen(const Tensor<T>& tensor, detail::Location at = detail::Location::current()) {
  using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  if (tensor.rank() == 1) return Eigen::Map<const Rows>(tensor.data(), tensor.size(), 1);
  detail::graph::require_rank(tensor.rank(), 2, {"as_eigen", at});
  return Eigen::Map<const Rows>(tensor.data(), tensor.extent(0), tensor.extent(1));
}
template <class T, int R> void as_eigen(const Tensor<T, R>&& /*temporary*/) {
  static_assert(detail::never<T>, "espalier: the map would outlive this tensor; keep the tensor in a variable");
}

} // namespace espalier
