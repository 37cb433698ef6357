// The fourteen problems of first_attempts.cpp, as someone who knows NumPy and the whole manual writes them.
#include "against_twin.hpp"
#include "ranges.hpp"

namespace {
namespace idiomatic {

/// Solves a tridiagonal system down each column, and transposes.
Matrix half_step(Matrix u, double a, double b, double d) {
  Matrix right = -d * u(inner, Range{0, es::from_end(2)}) + (1 + 2 * d) * u(inner, inner) - d * u(inner, Range{2});
  auto eliminate = [&](auto above, auto r) {
    auto [p, q] = above;
    return std::tuple{-a / (a * p + b), (r - a * q) / (a * p + b)};
  };
  auto substitute = [](auto below, auto row) { return es::get<0>(row) * below + es::get<1>(row); };
  auto rows = es::recurrence(right, std::tuple{0.0, 1.0}, eliminate, Axis{0});
  return es::update(u, {inner, inner}, es::transpose(es::recurrence_right(rows, 1.0, substitute, Axis{0})));
}

Matrix adi(Matrix u) {
  using namespace diffusion;
  return es::iterate(steps_of::adi, u, [](Matrix u) {
    return half_step(half_step(u, -first / 2, 1 + first, -second / 2), -second / 2, 1 + second, -first / 2);
  });
}

Vector atax(Matrix a, Vector x) { return es::matmul(es::transpose(a), es::matmul(a, x)); }

Matrix cavity_flow(Matrix rest) {
  using namespace cavity;
  return std::get<0>(es::iterate(time_steps, std::tuple{rest, rest, rest}, [](auto state) {
    auto [u, v, p] = state;
    Matrix b = es::stencil(u, v, es::boundary::keep, source);
    p = es::iterate(pressure_steps, p, [&](Matrix p) {
      p = es::stencil(p, b, es::boundary::keep, relaxed);
      p = es::update(p, {all, 0}, p(all, 1));
      p = es::update(p, {all, last}, p(all, last - 1));
      return es::update(p, {0, all}, p(1, all));
    });
    Matrix next_u =
        es::stencil(u, v, p, es::boundary::keep, [](auto u, auto v, auto p) { return moved(u, u, v, ddx(p)); });
    Matrix next_v =
        es::stencil(v, u, p, es::boundary::keep, [](auto v, auto u, auto p) { return moved(v, u, v, ddy(p)); });
    return std::tuple{es::update(next_u, {last, all}, 1.0), next_v, p};
  }));
}

Matrix cholesky(Matrix a) {
  return es::for_loop(0, a.extent(0), es::fill(a.shape(), 0.0), [&](Matrix lower, Index j) {
    Vector column = a(Range{j}, j) - es::matmul(lower(Range{j}, Range{0, j}), lower(j, Range{0, j}));
    return es::update(lower, {Range{j}, j}, column / es::sqrt(column[0]));
  });
}

es::Array<float, 4> conv2d(es::Array<float, 4> in, es::Array<float, 4> w, es::Vector<float> bias) {
  Index k = w.extent(0);
  return bias + es::generate({in.extent(0), in.extent(1) - k + 1, in.extent(2) - k + 1, w.extent(3)},
                             [&](Index n, Index i, Index j, Index o) {
                               return es::sum(in(n, Range{i, i + k}, Range{j, j + k}, all) * w(all, all, all, o));
                             });
}

Matrix filter_along(Matrix image, Axis axis) {
  using namespace deriche_filter;
  auto forward = [](auto state, auto x) {
    auto [y1, y2, x1] = state;
    return std::tuple{a1 * x + a2 * x1 + b1 * y1 + b2 * y2, y1, x};
  };
  auto backward = [](auto state, auto x) {
    auto [y1, y2, x1, x2] = state;
    return std::tuple{a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2, y1, x, x1};
  };
  return std::get<0>(es::unzip(es::recurrence(image, std::tuple{0.0, 0.0, 0.0}, forward, axis))) +
         std::get<0>(es::unzip(es::recurrence_right(image, std::tuple{0.0, 0.0, 0.0, 0.0}, backward, axis)));
}

Matrix deriche(Matrix image) { return filter_along(filter_along(image, Axis{1}), Axis{0}); }

Vector durbin(Vector r) {
  return std::get<0>(
      es::for_loop(1, r.size(), std::tuple{-r(Range{0, 1}), es::Exp<double>{1}}, [&](auto state, Index k) {
        auto [y, beta] = state;
        beta *= 1 - y[k - 1] * y[k - 1];
        auto alpha = -(r[k] + es::sum(es::reverse(r(Range{0, k})) * y)) / beta;
        return std::tuple{es::concat(y + alpha * es::reverse(y), es::vector_of(alpha)), beta};
      }));
}

es::Matrix<int> floyd_warshall(es::Matrix<int> path) {
  return es::for_loop(0, path.extent(0), path,
                      [](auto p, Index k) { return es::min(p, p(all, k, es::new_axis) + p(k, all)); });
}

Matrix gemm(Matrix c, Matrix a, Matrix b) { return scale::alpha * es::matmul(a, b) + scale::beta * c; }

es::Array<double, 3> heat_3d(es::Array<double, 3> start) {
  auto diffuse = [](auto at) {
    auto bend = [&](int d) { return at.along(Axis{d}, 1) - 2 * at.center() + at.along(Axis{d}, -1); };
    return at.center() + 0.125 * (bend(0) + bend(1) + bend(2));
  };
  return es::iterate(steps_of::heat_3d, start, [&](auto a) { return es::stencil(a, es::boundary::keep, diffuse); });
}

Vector jacobi_1d(Vector start) {
  return es::iterate(steps_of::jacobi_1d, start, [](Vector a) {
    return es::update(a, {inner}, 0.33333 * (a(Range{0, es::from_end(2)}) + a(inner) + a(Range{2})));
  });
}

auto softmax_of_rows(auto x) {
  auto e = es::exp(x - es::maximum(x, Axis{-1}, es::keep_axis));
  return e / es::sum(e, Axis{-1}, es::keep_axis);
}

es::Matrix<float> mlp(es::Matrix<float> x, es::Matrix<float> w1, es::Vector<float> b1, es::Matrix<float> w2,
                      es::Vector<float> b2, es::Matrix<float> w3, es::Vector<float> b3) {
  x = es::max(es::matmul(x, w1) + b1, 0);
  x = es::max(es::matmul(x, w2) + b2, 0);
  return softmax_of_rows(es::matmul(x, w3) + b3);
}

es::Array<float, 4> softmax(es::Array<float, 4> x) { return softmax_of_rows(x); }

Matrix syrk(Matrix c, Matrix a) {
  auto i = es::iota(c.extent(0));
  return es::cond(i(all, es::new_axis) >= i, scale::beta * c + scale::alpha * es::matmul(a, es::transpose(a)), c);
}

} // namespace idiomatic
} // namespace

std::vector<Workload> idiomatic_programs() {
  using namespace idiomatic;
  return {
      against_twin("adi", twins::adi, adi),
      against_twin("atax", twins::atax, atax),
      against_twin("cavity_flow", twins::cavity_flow, cavity_flow),
      against_twin("cholesky", twins::cholesky, cholesky),
      against_twin("conv2d", twins::conv2d, conv2d),
      against_twin("deriche", twins::deriche, deriche),
      against_twin("durbin", twins::durbin, durbin),
      against_twin("floyd_warshall", twins::floyd_warshall, floyd_warshall),
      against_twin("gemm", twins::gemm, gemm),
      against_twin("heat_3d", twins::heat_3d, heat_3d),
      against_twin("jacobi_1d", twins::jacobi_1d, jacobi_1d),
      against_twin("mlp", twins::mlp, mlp),
      against_twin("softmax", twins::softmax, softmax),
      against_twin("syrk", twins::syrk, syrk),
  };
}
