// Fourteen problems as a newcomer first wrote them from the manual. They measure the compiler, so never tune them.
#include "against_twin.hpp"

namespace {
namespace first_attempt {

/// Solves down the columns, a row a step, and transposes.
Matrix half_step(Matrix u, double a, double b, double d) {
  Index n = u.extent(0);
  auto right = es::rows(es::stencil(u, es::boundary::clamp,
                                    [&](auto at) { return -d * at(0, -1) + (1 + 2 * d) * at(0, 0) - d * at(0, 1); }));
  auto [p, q, end] = es::iterate(n - 2, std::tuple{es::fill(n, 0.0), es::fill({n, n}, 1.0), Index{1}}, [&](auto state) {
    auto [p, q, j] = state;
    auto pivot = a * p[j - 1] + b;
    return std::tuple{es::update(p, j, -a / pivot), es::update(q, j, (right[j] - a * es::rows(q)[j - 1]) / pivot),
                      j + 1};
  });
  Matrix v = std::get<0>(es::iterate(n - 2, std::tuple{q, n - 2}, [&](auto state) {
    auto [v, j] = state;
    return std::tuple{es::update(v, j, p[j] * es::rows(v)[j + 1] + es::rows(v)[j]), j - 1};
  }));
  return es::imap(es::transpose(v), [&](Index i, Index, auto x) { return es::cond(i == 0 || i == n - 1, 1, x); });
}

Matrix adi(Matrix u) {
  using namespace diffusion;
  return es::iterate(steps_of::adi, u, [&](Matrix u) {
    return half_step(half_step(u, -first / 2, 1 + first, -second / 2), -second / 2, 1 + second, -first / 2);
  });
}

Vector atax(Matrix a, Vector x) { return es::matmul(es::matmul(a, x), a); }

Matrix cavity_flow(Matrix rest) {
  using namespace cavity;
  return std::get<0>(es::iterate(time_steps, std::tuple{rest, rest, rest}, [](auto state) {
    auto [u, v, p] = state;
    auto edge = es::boundary::clamp;
    Matrix b = es::stencil(u, v, edge, source);
    p = es::iterate(pressure_steps, p, [&](Matrix p) {
      Matrix q = es::stencil(p, b, edge, relaxed);
      return es::generate(q.shape(), [&](Index i, Index j) {
        return es::cond(i == last, 0, q(es::max(i, 1), es::clamp(j, 1, last - 1)));
      });
    });
    auto wall = [](auto a) {
      return a.index(Axis{0}) == 0 || a.index(Axis{0}) == last || a.index(Axis{1}) == 0 || a.index(Axis{1}) == last;
    };
    auto next_u = [&](auto u, auto v, auto p) {
      return es::cond(wall(u), es::cast<double>(u.index(Axis{0}) == last), moved(u, u, v, ddx(p)));
    };
    auto next_v = [&](auto u, auto v, auto p) { return es::cond(wall(u), 0, moved(v, u, v, ddy(p))); };
    return std::tuple{es::stencil(u, v, p, edge, next_u), es::stencil(u, v, p, edge, next_v), p};
  }));
}

/// Finds a column a step, as a row of the transposed factor.
Matrix cholesky(Matrix a) {
  Index n = a.extent(0);
  return es::transpose(std::get<0>(es::iterate(n, std::tuple{es::fill({n, n}, 0.0), Index{0}}, [&](auto state) {
    auto [upper, j] = state;
    Matrix done = es::take(upper, j);
    Vector c = es::rows(a)[j] - es::matmul(es::rows(es::transpose(done))[j], done);
    return std::tuple{es::update(upper, j, es::cond(es::iota(n) >= j, c / es::sqrt(c[j]), 0.0)), j + 1};
  })));
}

es::Array<float, 4> conv2d(es::Array<float, 4> in, es::Array<float, 4> w, es::Vector<float> bias) {
  Index k = w.extent(0);
  return es::generate({in.extent(0), in.extent(1) - k + 1, in.extent(2) - k + 1, w.extent(3)},
                      [&](Index n, Index i, Index j, Index o) {
                        return bias[o] + es::sum(es::generate({k, k, w.extent(2)}, [&](Index p, Index q, Index c) {
                                 return in(n, i + p, j + q, c) * w(p, q, c, o);
                               }));
                      });
}

/// y[i] = f[i] + b1·y[i-1] + b2·y[i-2], a row a step.
Matrix recur(Matrix f) {
  using namespace deriche_filter;
  Vector zero = es::fill(f.extent(1), 0.0);
  return std::get<0>(es::iterate(f.extent(0), std::tuple{f, zero, zero, Index{0}}, [&](auto state) {
    auto [y, y1, y2, i] = state;
    Vector now = es::rows(y)[i] + b1 * y1 + b2 * y2;
    return std::tuple{es::update(y, i, now), now, y1, i + 1};
  }));
}

Matrix down(Matrix x) {
  using namespace deriche_filter;
  auto zero = es::boundary::constant(0);
  return recur(es::stencil(x, zero, [](auto at) { return a1 * at(0, 0) + a2 * at(-1, 0); })) +
         es::reverse(recur(es::reverse(es::stencil(x, zero, [](auto at) { return a3 * at(1, 0) + a4 * at(2, 0); }))));
}

Matrix deriche(Matrix x) { return down(es::transpose(down(es::transpose(x)))); }

Vector durbin(Vector r) {
  return std::get<0>(es::iterate(r.size() - 1, std::tuple{-es::take(r, 1), -r[0], es::Exp<double>{1}}, [&](auto state) {
    auto [y, alpha, beta] = state;
    Index k = y.size();
    beta *= 1 - alpha * alpha;
    alpha = -(r[k] + es::sum(es::reverse(es::take(r, k)) * y)) / beta;
    return std::tuple{es::concat(y + alpha * es::reverse(y), es::vector_of(alpha)), alpha, beta};
  }));
}

es::Matrix<int> floyd_warshall(es::Matrix<int> path) {
  return std::get<0>(es::iterate(path.extent(0), std::tuple{path, Index{0}}, [](auto state) {
    auto [p, k] = state;
    return std::tuple{es::imap(p, [&](Index i, Index j, auto d) { return es::min(d, p(i, k) + p(k, j)); }), k + 1};
  }));
}

Matrix gemm(Matrix c, Matrix a, Matrix b) { return scale::alpha * es::matmul(a, b) + scale::beta * c; }

es::Array<double, 3> heat_3d(es::Array<double, 3> a) {
  return es::iterate(steps_of::heat_3d, a, [](auto a) {
    return es::stencil(a, es::boundary::clamp, [&](auto at) {
      es::Exp<bool> inside = true;
      es::Exp<double> c = at.center(), sum = c;
      for (int d = 0; d < 3; ++d) {
        inside = inside && at.index(Axis{d}) > 0 && at.index(Axis{d}) < a.extent(d) - 1;
        sum += 0.125 * (at.along(Axis{d}, 1) - 2 * c + at.along(Axis{d}, -1));
      }
      return es::cond(inside, sum, c);
    });
  });
}

Vector jacobi_1d(Vector a) {
  return es::iterate(steps_of::jacobi_1d, a, [](auto a) {
    return es::stencil(a, es::boundary::clamp, [&](auto at) {
      return es::cond(at.index(Axis{0}) == 0 || at.index(Axis{0}) == a.size() - 1, at(0),
                      0.33333 * (at(-1) + at(0) + at(1)));
    });
  });
}

es::Matrix<float> layer(es::Matrix<float> x, es::Matrix<float> w, es::Vector<float> bias) {
  return es::matmul(x, w) + es::replicate(bias, x.extent(0));
}

es::Matrix<float> mlp(es::Matrix<float> x, es::Matrix<float> w1, es::Vector<float> b1, es::Matrix<float> w2,
                      es::Vector<float> b2, es::Matrix<float> w3, es::Vector<float> b3) {
  es::Matrix<float> z = layer(es::max(layer(es::max(layer(x, w1, b1), 0), w2, b2), 0), w3, b3);
  return es::stack(es::map(es::rows(z), [](auto row) {
    auto e = es::exp(row - es::maximum(row));
    return e / es::sum(e);
  }));
}

es::Array<float, 4> softmax(es::Array<float, 4> x) {
  auto n = x.extent(3);
  auto e = es::exp(x - es::replicate(es::maximum(x, Axis{3}), n, Axis{3}));
  return e / es::replicate(es::sum(e, Axis{3}), n, Axis{3});
}

Matrix syrk(Matrix c, Matrix a) {
  return es::imap(c, [&](Index i, Index j, auto old) {
    return es::cond(j <= i, scale::beta * old + scale::alpha * es::sum(es::rows(a)[i] * es::rows(a)[j]), old);
  });
}

} // namespace first_attempt
} // namespace

std::vector<Workload> first_attempts() {
  using namespace first_attempt;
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
