// Solves many tridiagonal systems at once by the Thomas algorithm, which is a recurrence in each direction.
#include <espalier/espalier.hpp>

#include <iostream>

namespace es = espalier;

namespace {

using Matrix = es::Matrix<double>;

/// Each row is one system: below[i] x[i - 1] + diagonal[i] x[i] + above[i] x[i + 1] = right[i].
Matrix solve(const Matrix& below, const Matrix& diagonal, const Matrix& above, const Matrix& right) {
  const auto eliminate = [](auto previous, auto equation) {
    const auto [p, q] = previous;
    const auto [a, b, c, d] = equation;
    const auto pivot = b - a * p;
    return std::tuple{c / pivot, (d - a * q) / pivot};
  };
  const auto substitute = [](auto next, auto reduced) {
    const auto [p, q] = reduced;
    return q - p * next;
  };
  const auto reduced = es::recurrence(es::zip(below, diagonal, above, right), std::tuple{0.0, 0.0}, eliminate);
  return es::recurrence_right(reduced, 0.0, substitute);
}

} // namespace

int main() {
  const std::array shape{64, 1000};
  const Matrix below = es::random_uniform(shape, 1);
  const Matrix above = es::random_uniform(shape, 2);
  const Matrix diagonal = 3 + es::random_uniform(shape, 3);
  const Matrix wanted = es::random_normal(shape, 4);
  const auto shifted = [&](int by) {
    return es::stencil(wanted, es::boundary::constant(0), [&](auto at) { return at(0, by); });
  };
  const Matrix right = below * shifted(-1) + diagonal * wanted + above * shifted(1);
  const double error = es::run(es::maximum(es::abs(solve(below, diagonal, above, right) - wanted)));
  std::cout << "the largest error is " << error
            << (error < 1e-12 ? ", so the solution is right\n" : ", which is wrong\n");
  return error < 1e-12 ? 0 : 1;
}
