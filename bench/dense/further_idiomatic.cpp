// More kinds of problem, written with parts of arrays, broadcasting and recurrences, mostly as NPBench has them in
// NumPy.
#include "against_twin.hpp"
#include "ranges.hpp"

namespace {
namespace further_idiomatic {

using Cube = es::Array<double, 3>;

Matrix correlation(Matrix data) {
  Matrix z = (data - es::mean(data, Axis{0})) / es::sqrt(es::variance(data, Axis{0}));
  return es::matmul(es::transpose(z), z) / es::cast<double>(data.extent(0));
}

Cube doitgen(Cube a, Matrix c) { return es::einsum("rqs,sp->rqp", a, c).as_rank<3>(); }

Matrix fdtd_2d(Matrix ex, Matrix ey, Matrix hz, Vector signal) {
  return std::get<2>(es::for_loop(0, signal.size(), std::tuple{ex, ey, hz}, [&](auto state, Index t) {
    auto [ex, ey, hz] = state;
    Range front{0, es::from_end(1)}, back{1};
    ey = es::update(ey, {0, all}, signal[t]);
    ey = es::update(ey, {back, all}, ey(back, all) - 0.5 * (hz(back, all) - hz(front, all)));
    ex = es::update(ex, {all, back}, ex(all, back) - 0.5 * (hz(all, back) - hz(all, front)));
    Matrix curl = ex(front, back) - ex(front, front) + ey(back, front) - ey(front, front);
    return std::tuple{ex, ey, es::update(hz, {front, front}, hz(front, front) - 0.7 * curl)};
  }));
}

Matrix gram_schmidt(Matrix start) {
  return es::for_loop(0, start.extent(1), start, [](Matrix a, Index k) {
    Range rest{k + 1};
    Vector q = a(all, k) / es::sqrt(es::sum(a(all, k) * a(all, k)));
    a = es::update(a, {all, k}, q);
    return es::update(a, {all, rest}, a(all, rest) - q(all, es::new_axis) * es::matmul(q, a(all, rest)));
  });
}

Cube hdiff(Cube u, Cube weight) {
  Range low{0, es::from_end(2)}, high{2}, front{0, es::from_end(1)}, back{1};
  Cube center = u(inner, inner, all);
  Cube laplacian = 4 * center - (u(high, inner, all) + u(low, inner, all) + u(inner, high, all) + u(inner, low, all));
  auto limited = [](Cube change, Cube slope) { return es::cond(change * slope > 0, 0.0, change); };
  Cube x = limited(laplacian(back, inner, all) - laplacian(front, inner, all),
                   center(back, inner, all) - center(front, inner, all));
  Cube y = limited(laplacian(inner, back, all) - laplacian(inner, front, all),
                   center(inner, back, all) - center(inner, front, all));
  return center(inner, inner, all) -
         weight * (x(back, all, all) - x(front, all, all) + y(all, back, all) - y(all, front, all));
}

/// Updates a part of one vector, as NumPy would. The part is read in reverse, so each step must copy it.
Vector durbin(Vector r) {
  return std::get<0>(es::for_loop(1, r.size(), std::tuple{-r, es::Exp<double>{1}}, [&](auto state, Index k) {
    auto [y, beta] = state;
    Range known{0, k};
    beta *= 1 - y[k - 1] * y[k - 1];
    auto alpha = -(r[k] + es::sum(es::reverse(r(known)) * y(known))) / beta;
    return std::tuple{es::update(es::update(y, {known}, y(known) + alpha * es::reverse(y(known))), k, alpha), beta};
  }));
}

Matrix lu(Matrix start) {
  return es::for_loop(0, start.extent(0), start, [](Matrix a, Index k) {
    Range rest{k + 1};
    a = es::update(a, {rest, k}, a(rest, k) / a(k, k));
    return es::update(a, {rest, rest}, a(rest, rest) - a(rest, k, es::new_axis) * a(k, rest));
  });
}

Cube tridiagonal(Cube a, Cube b, Cube c, Cube d) {
  auto rows = es::recurrence(es::zip(a, b, c, d), std::tuple{0.0, 0.0}, [](auto above, auto row) {
    auto [upper, right] = above;
    auto [a, b, c, d] = row;
    auto inverse = 1 / (b - a * upper);
    return std::tuple{c * inverse, (d - a * right) * inverse};
  });
  return es::recurrence_right(rows, 0.0, [](auto next, auto row) { return es::get<1>(row) - es::get<0>(row) * next; });
}

} // namespace further_idiomatic
} // namespace

std::vector<Workload> further_idiomatic_programs() {
  using namespace further_idiomatic;
  return {
      against_twin("correlation", twins::correlation, correlation),
      against_twin("doitgen", twins::doitgen, doitgen),
      against_twin("durbin", twins::durbin, durbin),
      against_twin("fdtd_2d", twins::fdtd_2d, fdtd_2d),
      against_twin("gram_schmidt", twins::gram_schmidt, gram_schmidt),
      against_twin("hdiff", twins::hdiff, hdiff),
      against_twin("lu", twins::lu, lu),
      against_twin("tridiagonal", twins::tridiagonal, tridiagonal),
  };
}
