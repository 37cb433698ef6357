// More first attempts, at other kinds of problem. They show whether what makes the first fourteen fast is general.
#include "against_twin.hpp"

namespace {
namespace further {

Matrix two_products(Matrix a, Matrix b, Matrix c, Matrix d) {
  return es::matmul(scale::alpha * es::matmul(a, b), c) + scale::beta * d;
}

Vector bicg(Matrix a, Vector p, Vector r) { return es::concat(es::matmul(r, a), es::matmul(a, p)); }

Vector gemver(Matrix a, Vector u1, Vector v1, Vector u2, Vector v2, Vector y, Vector z) {
  Matrix updated = es::imap(a, [&](Index i, Index j, auto old) { return old + u1[i] * v1[j] + u2[i] * v2[j]; });
  Vector x = scale::beta * es::matmul(es::transpose(updated), y) + z;
  return scale::alpha * es::matmul(updated, x);
}

Matrix jacobi_2d(Matrix start) {
  return es::iterate(steps_of::jacobi_2d, start, [](Matrix a) {
    return es::imap(a, [&](Index i, Index j, auto x) {
      auto inside = i > 0 && i < a.extent(0) - 1 && j > 0 && j < a.extent(1) - 1;
      return es::cond(inside, 0.2 * (x + a(i, j - 1) + a(i, j + 1) + a(i + 1, j) + a(i - 1, j)), x);
    });
  });
}

Vector oscillators(Matrix a, Vector start) {
  return es::iterate(steps_of::oscillators, start,
                     [&](Vector x) { return x + oscillator_time_step * (es::matmul(x, a) - x * x * x); });
}

Matrix syr2k(Matrix c, Matrix a, Matrix b) {
  Matrix sums = es::matmul(a, es::transpose(b)) + es::matmul(b, es::transpose(a));
  return es::imap(c, [&](Index i, Index j, auto old) {
    return es::cond(j <= i, scale::beta * old + scale::alpha * sums(i, j), old);
  });
}

Vector trisolv(Matrix lower, Vector b) {
  return std::get<0>(es::iterate(b.size(), std::tuple{b, Index{0}}, [&](auto state) {
    auto [x, i] = state;
    auto known = es::sum(es::take(es::rows(lower)[i], i) * es::take(x, i));
    return std::tuple{es::update(x, i, (b[i] - known) / lower(i, i)), i + 1};
  }));
}

Matrix trmm(Matrix a, Matrix b) {
  return es::imap(b, [&](Index i, Index j, auto x) {
    auto terms = es::generate(b.extent(0) - i - 1, [&](Index k) { return a(i + 1 + k, i) * b(i + 1 + k, j); });
    return scale::alpha * (x + es::sum(terms));
  });
}

Matrix wave(Matrix start) {
  auto step = es::with_history([](Matrix now, Matrix before) {
    return es::stencil(now, before, es::boundary::constant(0), [](auto u, auto old) {
      return 2 * u(0, 0) - old(0, 0) + 0.25 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
    });
  });
  return std::get<0>(es::iterate(steps_of::wave, std::tuple{start, start}, step));
}

} // namespace further
} // namespace

std::vector<Workload> further_problems() {
  using namespace further;
  return {
      against_twin("2mm", twins::two_products, two_products),
      against_twin("bicg", twins::bicg, bicg),
      against_twin("gemver", twins::gemver, gemver),
      against_twin("jacobi_2d", twins::jacobi_2d, jacobi_2d),
      against_twin("oscillators", twins::oscillators, oscillators),
      against_twin("syr2k", twins::syr2k, syr2k),
      against_twin("trisolv", twins::trisolv, trisolv),
      against_twin("trmm", twins::trmm, trmm),
      against_twin("wave", twins::wave, wave),
  };
}
