// Solves a x = b by LU factorization with partial pivoting. Each step replaces only a part of the loop's state.
#include <espalier/espalier.hpp>

#include <iostream>

namespace es = espalier;

namespace {

using es::Index;
using es::Range;
using Matrix = es::Matrix<double>;
using Vector = es::Vector<double>;

template <class A> A with_rows_swapped(const A& a, const Index& i, const Index& j) {
  return es::scatter(a, es::vector_of(i, j), es::gather(a, es::vector_of(j, i)));
}

/// Returns L below the diagonal of one matrix and U on and above it, and the order in which they have the rows of `a`.
auto factorize(const Matrix& a) {
  return es::for_loop(0, a.extent(0), std::tuple{a, es::iota(a.extent(0))}, [](auto state, Index k) {
    const auto [before, order] = state;
    const Index pivot = k + es::argmax(es::abs(before(Range{k}, k)));
    const Range rest{k + 1};
    Matrix lu = with_rows_swapped(before, k, pivot);
    lu = es::update(lu, {rest, k}, lu(rest, k) / lu(k, k));
    lu = es::update(lu, {rest, rest}, lu(rest, rest) - lu(rest, k, es::new_axis) * lu(k, rest));
    return std::tuple{lu, with_rows_swapped(order, k, pivot)};
  });
}

Vector solve(const Matrix& a, const Vector& b) {
  const auto factors = factorize(a);
  const Matrix& lu = std::get<0>(factors);
  const Index n = b.size();
  const Vector y = es::for_loop(0, n, es::gather(b, std::get<1>(factors)), [&](auto v, Index i) {
    return es::update(v, i, v[i] - es::sum(lu(i, Range{0, i}) * v[Range{0, i}]));
  });
  return es::for_loop(0, n, y, [&](auto v, Index step) {
    const Index i = n - 1 - step;
    return es::update(v, i, (v[i] - es::sum(lu(i, Range{i + 1}) * v[Range{i + 1}])) / lu(i, i));
  });
}

} // namespace

int main() {
  constexpr int n = 200;
  // The first pivot is 0, so elimination without swaps would fail.
  const Matrix a = es::update(es::random_normal({n, n}, 1), {0, 0}, 0.0);
  const Vector wanted = es::linspace(-1, 1, n);
  const double error = es::run(es::maximum(es::abs(solve(a, es::matmul(a, wanted)) - wanted)));
  std::cout << "the largest error is " << error
            << (error < 1e-9 ? ", so the solution is right\n" : ", which is wrong\n");
  return error < 1e-9 ? 0 : 1;
}
