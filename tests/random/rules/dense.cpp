// Productions of dense programs: parts of arrays, broadcasting, work in order, and products.
#include "random/rules/notation.hpp"

namespace random_programs {
namespace {

void add_parts(Rules& rules) {
  rules.add<Vec, Vec, Int, Number<0, 2>>(3, CODE(a[es::Range{b % 4, es::from_end(c)}]));
  rules.add<Vec, Vec, Number<0, 2>, Number<1, 3>>(2, CODE(a[es::Range{b, a.size(), c}]));
  rules.add<Mat, Mat, Number<0, 2>, Int>(4, CODE(a(es::Range{b}, es::Range{c % 3, es::from_end(1)})));
  rules.add<Vec, Mat, Int, Vec>(
      3, CODE(es::cond(a.extent(1) > 0, a(es::Range{1}, es::mod(b, a.extent(1))), es::take(c, 0))),
      {.size = EXTENTS(a[0])});
  rules.add<Vec, Mat, Int>(3, CODE(es::cond(b >= 0 && b < a.extent(0), a(b, es::Range{}), es::sum(a & 7, es::Axis{0}))),
                           {.size = EXTENTS(a[1])});
  rules.add<Box, Box>(4, CODE(es::transpose(a, {1, 2, 0})), {.size = EXTENTS(a[1], a[2], a[0])});
  rules.add<Box, Box>(2, CODE(es::transpose(a, {0, 2, 1})), {.size = EXTENTS(a[0], a[2], a[1])});
  rules.add<Vec, Mat, Vec>(2, CODE(es::gather_or(a, es::zip(b % 4, b / 2 % 4), 1)),
                           {.size = EXTENTS(b[0]), .is_instant = true});
  rules.add<Mat, Mat, Vec, Commuting>(
      2, CODE(es::scatter_if(a, es::zip(b & 3, b / 2 & 1), b, (b & 3) < a.extent(0) && (b / 2 & 1) < a.extent(1), c)),
      {.size = EXTENTS(a[0], a[1]), .over = EXTENTS(b[0])});
}

void add_updates_of_parts(Rules& rules) {
  rules.add<Vec, Vec, Int, Int>(3, CODE(es::update(a, {es::Range{b % 4, es::from_end(1), 2}}, c)));
  rules.add<Vec, Vec, Each<Int(Int)>>(3, CODE(es::update(a, es::Range{1}, es::map(es::take(a, es::from_end(1)), b))));
  rules.add<Pairs, Pairs>(2, CODE(es::update(a, es::Range{1}, es::reverse(es::drop(a, 1)))));
  rules.add<Mat, Mat, Int>(
      3, CODE(es::update(a, {es::Range{b % 3}, es::Range{}}, es::fold(a, 0, std::plus{}, es::Axis{0}))));
  rules.add<Mat, Mat, Int, Int>(
      3, CODE(es::cond(b >= 0 && b < a.extent(1), es::update(a, {es::Range{1}, b}, a(es::Range{1}, 0) + c), a)));
  rules.add<Mat, Mat, Int, Int>(
      2, CODE(es::cond(a.size() > 0, es::update(a, {es::mod(b, a.extent(0)), es::from_end(1)}, c), a)));
}

void add_broadcasts(Rules& rules) {
  rules.add<Mat, Vec, Vec>(5, CODE(a(es::Range{}, es::new_axis) * 3 - b), {.size = EXTENTS(a[0], b[0])});
  rules.add<Mat, Mat, Int, Operator, Number<0, 1>>(5, CODE(a - (es::fold(a, b, c, es::Axis{d}, es::keep_axis) ^ 5)));
  rules.add<Mat, Mat, Vec>(
      3, CODE(es::cond(es::gather_or(b, es::iota(a.extent(1)), 0) > 0, a, es::sum(a & 7, es::Axis{1}, es::keep_axis))),
      {.size = EXTENTS(a[0], a[1])});
  rules.add<Box, Box, Operator, Number<0, 2>>(4, CODE(es::max(a, es::fold(a, 1, b, es::Axis{c}, es::keep_axis))));
  rules.add<Box, Mat, Vec>(4, CODE(a + b(es::Range{}, es::new_axis, es::new_axis)),
                           {.size = EXTENTS(b[0], a[0], a[1])});
  // The deviations and their count are small powers of two, so the variance is exact.
  rules.add<Int, Vec>(1, CODE(es::cast<int>(16 * es::variance(es::gather_or(a, es::iota(4), 1) % 64))),
                      {.is_instant = true});
}

template <class A> void add_recurrences(Rules& rules) {
  using Axis = Number<0, type_of<A>.rank - 1>;
  rules.add<A, A, Int, Each<Int(Int, Int)>, Axis>(5, CODE(es::recurrence(a, b, c, es::Axis{d})));
  rules.add<A, A, Int, Each<Int(Int, Int)>, Axis>(3, CODE(es::recurrence_right(a, b, c, es::Axis{d})));
  rules.add<A, A, Axis, Each<Int(Int, Int)>>(
      2, CODE(std::get<0>(es::unzip(es::recurrence(
             a, std::tuple{0, 1},
             [&](auto now, auto x) { return std::tuple{c(std::get<1>(now), x), std::get<0>(now)}; }, es::Axis{b})))));
  rules.add<A, A, Axis, Each<Int(Int, Int)>>(2, CODE(es::stencil(a, es::boundary::keep, [&](auto at) {
                                               return c(at.along(b, -1), at.along(-1, 2)) + at.center();
                                             })));
  rules.add<A, A>(
      1, CODE(es::sweep(a, es::boundary::keep, [](auto at) { return at.along(0, -1) - 3 * at.along(-1, 1); })));
}

void add_accumulations(Rules& rules) {
  rules.add<Int, Vec, Int, Each<Int(Int, Int)>>(4, CODE(es::accumulate(a, b, c)));
  rules.add<Int, Mat, Int, Each<Int(Int, Int)>>(1, CODE(es::accumulate(a, b, c)));
  rules.add<Vec, Mat, Int, Each<Int(Int, Int)>, Number<0, 1>>(4, CODE(es::accumulate(a, b, c, es::Axis{d})),
                                                              {.size = EXTENTS(a[d[0] == 0 ? 1 : 0])});
  rules.add<Mat, Box, Int, Each<Int(Int, Int)>, Number<0, 2>>(
      8, CODE(es::accumulate(a, b, c, es::Axis{d})), {.size = EXTENTS(a[d[0] == 0 ? 1 : 0], a[d[0] == 2 ? 1 : 2])});
  rules.add<Mat, Mat, Each<Int(Int, Int)>>(
      2, CODE(es::recurrence(a, es::fold(a, 0, std::plus{}, es::Axis{0}), b, es::Axis{0})));
  rules.add<Vec, Vec, Vec, Step<Vec(Vec, Int)>>(3, CODE(es::accumulate(es::take(b, 3), a, c)));
  rules.add<Vec, Vec, Int, Step<Vec(Vec, Int)>>(
      3, CODE(es::for_loop(b & 1, b & 3, a, [&](auto now, auto k) { return c(now, es::cast<int>(k)); })));
}

void add_loops_over_parts(Rules& rules) {
  rules.add<Mat, Mat, Each<Int(Int, Int)>>(
      5, CODE(es::for_loop(1, a.extent(0), a, [&](auto now, auto k) {
        return es::update(now, {k, es::Range{}},
                          es::zip_with(now(k - 1, es::Range{}), es::reverse(now(k, es::Range{})), b));
      })));
  rules.add<Mat, Mat, Each<Int(Int, Int)>>(
      5, CODE(es::for_loop(1, a.extent(1) - 1, a, [&](auto now, auto k) {
        return es::update(now, {es::Range{1}, k},
                          es::zip_with(now(es::Range{0, es::from_end(1)}, k - 1), now(es::Range{1}, k + 1), b));
      })));
  // These two have the forms of an LU and of a Cholesky factorization.
  rules.add<Mat, Mat>(4,
                      CODE(es::for_loop(0, es::min(es::min(a.extent(0), a.extent(1)), 3), a,
                                        [](auto now, auto k) {
                                          const es::Range rest{k + 1};
                                          return es::update(now, {rest, rest},
                                                            now(rest, rest) -
                                                                now(rest, k, es::new_axis) * now(k, rest));
                                        })),
                      {.over = EXTENTS(3, a[0], a[1])});
  rules.add<Mat, Mat>(4,
                      CODE(es::for_loop(0, es::min(es::min(a.extent(0), a.extent(1)), 4), a,
                                        [](auto now, auto k) {
                                          const es::Range done{0, k};
                                          const auto sums = es::matmul(now(es::Range{k}, done), now(k, done));
                                          return es::update(now, {es::Range{k}, k}, now(es::Range{k}, k) - sums);
                                        })),
                      {.over = EXTENTS(4, a[0], a[1])});
  rules.add<Vec, Vec, Int>(3, CODE(es::for_loop(0, es::min(a.size(), 4), a, [&](auto now, auto k) {
                             const auto done = now[es::Range{0, k}];
                             return es::update(now, es::Range{0, k}, done + now[k] * es::reverse(done) + b);
                           })));
  rules.add<Vec, Vec, Vec, Each<Int(Int, Int)>>(
      4,
      CODE(es::for_loop(
          0, es::min(a.size(), 40), b,
          [&](auto now, auto k) { return es::concat(now, es::vector_of(c(a[k], es::gather_or(now, k / 2, 1)))); })),
      {.size = EXTENTS(b[0] + std::min(a[0], 40.0))});
  rules.add<Mat, Mat, Int>(
      2, CODE(es::iterate(b & 3, a, [](auto now) { return es::concat(now, es::drop(now, es::from_end(1)) * 3 + 1); })),
      {.size = EXTENTS(a[0] + 3, a[1])});
}

void add_products(Rules& rules) {
  constexpr Traits rows_by_rows{.size = EXTENTS(a[0], a[0]), .over = EXTENTS(a[0], a[0], a[1])};
  rules.add<Mat, Mat, Mat>(4, CODE(es::matmul(es::take(a, b.extent(0), es::Axis{1}), es::take(b, a.extent(1)))),
                           {.size = EXTENTS(a[0], b[1]), .over = EXTENTS(a[0], a[1], b[1])});
  rules.add<Mat, Mat, Each<Int(Int)>>(3, CODE(es::map(es::einsum("ik,jk", a, a + 1).template as_rank<2>(), b)),
                                      rows_by_rows);
  rules.add<Mat, Mat, Int>(3,
                           CODE(es::cond(es::iota(a.extent(0)) <= es::iota(a.extent(0))(es::Range{}, es::new_axis),
                                         es::matmul(a, es::transpose(a)) * b, 1)),
                           rows_by_rows);
  rules.add<Mat, Mat, Int, Operator, Each<Int(Int, Int)>>(3, CODE(es::inner_product(a, es::reverse(a), b, c, d)),
                                                          rows_by_rows);
  rules.add<Mat, Mat>(2, CODE(es::max(es::einsum("ij,kj,kl->il", a, a, a) + es::sum(a & 7, es::Axis{0}), 0)),
                      {.size = EXTENTS(a[0], a[1]), .over = EXTENTS(a[0], a[0], a[1])});
  rules.add<Mat, Box>(2, CODE(es::einsum("ikl,jkl", a, es::reverse(a, es::Axis{2}))),
                      {.size = EXTENTS(a[0], a[0]), .over = EXTENTS(a[0], a[0], a[1], a[2])});
  rules.add<Box, Box>(4, CODE(es::matmul(es::transpose(a, {0, 2, 1}), a)),
                      {.size = EXTENTS(a[0], a[2], a[2]), .over = EXTENTS(a[0], a[1], a[2], a[2])});
  rules.add<Box, Box, Mat>(3, CODE(es::matmul(es::take(a, b.extent(0), es::Axis{2}), es::take(b, a.extent(2)))),
                           {.size = EXTENTS(a[0], a[1], b[1]), .over = EXTENTS(a[0], a[1], a[2], b[1])});
  rules.add<Vec, Mat>(2, CODE(es::einsum("ij,ik->j", a, a)), {.size = EXTENTS(a[1])});
  rules.add<Vec, Box>(6, CODE(es::einsum("ijk,ijk->j", a, a + 1)), {.size = EXTENTS(a[1])});
  rules.add<Int, Mat>(1, CODE(es::einsum("ii", a(es::Range{0, a.extent(1)}, es::Range{0, a.extent(0)}))()));
}

void add_windows_and_masks(Rules& rules) {
  rules.add<Vec, Vec, Int, Operator, Number<1, 3>>(
      4,
      CODE(es::generate(a.size(),
                        [&](auto i) { return es::fold(a[es::Range{es::max(d * i - 1, 0), d * i + 2}], b, c); })),
      {.size = EXTENTS(a[0]), .over = EXTENTS(a[0], 3)});
  rules.add<Mat, Mat, Int, Operator>(
      3,
      CODE(es::imap(a,
                    [&](auto i, auto j, auto x) {
                      return x ^ es::fold(es::flatten(a(es::Range{i, i + 2}, es::Range{j, j + (b & 3)})), b, c);
                    })),
      {.size = EXTENTS(a[0], a[1]), .over = EXTENTS(a[0], a[1], 6)});
  rules.add<Mat, Mat>(
      3,
      CODE(es::generate({a.extent(0), a.extent(0)},
                        [&](auto i, auto j) {
                          return es::cond(j <= i, es::fold(a(i, es::Range{j}) * a(j, es::Range{j}), 0, std::plus{}), 1);
                        })),
      {.size = EXTENTS(a[0], a[0]), .over = EXTENTS(a[0], a[0], a[1])});
  rules.add<Vec, Mat, Vec, Int, Operator>(
      3, CODE(es::cond(es::take(b, a.extent(0)) > 0, es::take(es::fold(a, c, d, es::Axis{1}), b.size()), c)),
      {.size = EXTENTS(std::min(a[0], b[0])), .over = EXTENTS(a[0], a[1])});
}

} // namespace

void add_dense_rules(Rules& rules) {
  add_parts(rules);
  add_updates_of_parts(rules);
  add_broadcasts(rules);
  add_recurrences<Vec>(rules);
  add_recurrences<Mat>(rules);
  add_recurrences<Box>(rules);
  add_accumulations(rules);
  add_loops_over_parts(rules);
  add_products(rules);
  add_windows_and_masks(rules);
}

} // namespace random_programs
