// Productions that make, rearrange, fold, scan, filter and scatter regular arrays.
#include "random/rules/notation.hpp"

namespace random_programs {
namespace {

void add_sources(Rules& rules) {
  rules.add<Vec, Int>(6, CODE(es::iota<int>(a & 3) + a), {.size = EXTENTS(3)});
  rules.add<Vec, Int, Int>(2, CODE(es::vector_of(a, b)), {.size = EXTENTS(2)});
  rules.add<Vec, Number<0, 9>, Int>(2, CODE(es::fill(a, b)), {.size = EXTENTS(a[0])});
  rules.add<Vec, Int, Each<Int(Int)>>(6, CODE(es::map(es::iota<int>(a & 7), b)), {.over = EXTENTS(7)});
  rules.add<Vec, Number<1, 5>, Each<Int(Int)>>(3, CODE(es::generate(a, [&](auto i) { return b(es::cast<int>(i)); })),
                                               {.over = EXTENTS(a[0])});
  rules.add<Vec, Vec, Int>(1, CODE(es::cast<int>(es::random_uniform(a.size(), b) * 40) - a));
  rules.add<Mat, Vec, Vec, Each<Int(Int, Int)>>(
      8, CODE(es::generate({a.size(), b.size()}, [&](auto i, auto j) { return c(a[i], b[j]); })),
      {.over = EXTENTS(a[0], b[0])});
  rules.add<Mat, Int, Number<1, 4>, Each<Int(Int, Int)>>(
      4, CODE(es::generate({a & 3, b}, [&](auto i, auto j) { return c(es::cast<int>(i), es::cast<int>(j)); })),
      {.over = EXTENTS(3, b[0])});
  rules.add<Box, Mat, Number<0, 3>>(6, CODE(es::replicate(a, b)), {.size = EXTENTS(b[0], a[0], a[1])});
  rules.add<Box, Mat, Vec, Each<Int(Int, Int)>>(
      12,
      CODE(
          es::generate({a.extent(0), a.extent(1), b.size()}, [&](auto i, auto j, auto k) { return c(a(i, j), b[k]); })),
      {.over = EXTENTS(a[0], a[1], b[0])});
}

/// Adds the productions that work at any rank, and keep the shape or make it smaller.
template <class A> void add_any_rank(Rules& rules, int often) {
  using Axis = Number<0, type_of<A>.rank - 1>;
  rules.add<A, A, Each<Int(Int)>>(10 * often, CODE(es::map(a, b)));
  rules.add<A, A, Int>(2 * often, CODE(a * 3 + b));
  rules.add<A, A, Each<Int(Int, Int)>>(often, CODE(es::zip_with(a, es::reverse(a, es::Axis{-1}), b)));
  rules.add<A, A, Each<Bool(Int)>, Int>(often, CODE(es::cond(es::map(a, b), a, c)));
  rules.add<A, A, Axis>(often, CODE(es::reverse(a, es::Axis{b})));
  rules.add<A, A, Int, Axis>(often, CODE(es::rotate(a, b, es::Axis{c})));
  rules.add<A, A, Number<0, 3>, Axis>(often, CODE(es::slice(a, b, a.extent(c) - 1, es::Axis{c})));
  rules.add<A, A, Operator, Axis>(2 * often, CODE(es::scan(a, b, es::Axis{c})));
  rules.add<A, A, Operator, Axis>(1, CODE(es::scan_right(a, b, es::Axis{c})));
  rules.add<A, A, Int, Operator, Axis>(1, CODE(es::exclusive_scan(a, b, c, es::Axis{d})));
  rules.add<A, A, Int, Operator, Axis>(1, CODE(es::exclusive_scan_right(a, b, c, es::Axis{d})));
  rules.add<A, A, Commuting>(1, CODE(es::scatter(a, es::iota(a.extent(0)) / 2, a, b)));
  rules.add<A, A>(1, CODE(es::scatter(a, a.extent(0) - 1 - es::iota(a.extent(0)), a + 1)));
  rules.add<A, A, Int, Int>(2 * often, CODE(es::cond(a.extent(0) > 0, es::update(a, es::mod(b, a.extent(0)), c), a)));
  rules.add<A, A>(1, CODE(es::cond(es::all(a != 0), es::check(es::all(a != 0), 100 / a, "zero"), a)));
  rules.add<A, A>(1, CODE(es::materialize(a)));
  rules.add<A, A, Number<0, 2>, Axis, Each<Int(Int, Int)>>(
      often, CODE(es::stencil(a, static_cast<es::boundary::Rule>(b), [&](auto at) {
        return d(at.along(es::Axis{c}, -1), at.along(es::Axis{-1}, 1)) + at.center();
      })));
  rules.add<A, A, Int, Number<-3, 3>>(1, CODE(es::stencil(a, es::boundary::constant(b), [&](auto at) {
                                        return at.along(es::Axis{-1}, c) - 2 * at.along(es::Axis{0}, 1);
                                      })));
  rules.add<A, A, Number<0, 2>, Each<Int(Int, Int)>>(
      1, CODE(es::sweep(a, static_cast<es::boundary::Rule>(b), [&](auto at) {
        return c(at.along(es::Axis{-1}, -1), at.along(es::Axis{0}, 1)) + at.center();
      })));
  rules.add<Int, A, Int, Operator>(4 * often * often, CODE(es::fold(a, b, c)));
}

void add_vectors(Rules& rules) {
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(4,
                                           CODE(es::imap(a, [&](auto i, auto x) { return b(es::cast<int>(i), x); })));
  rules.add<Vec, Vec, Vec, Each<Int(Int, Int)>>(4, CODE(es::zip_with(es::take(a, b.size()), es::take(b, a.size()), c)));
  rules.add<Vec, Vec, Vec>(3, CODE(es::take(a, b.size()) - es::take(b, a.size())));
  rules.add<Vec, Vec, Vec>(5, CODE(es::concat(a, b)), {.size = EXTENTS(a[0] + b[0])});
  rules.add<Vec, Vec, Int>(3, CODE(es::take(a, b % 8)), {.size = EXTENTS(std::min(a[0], 7.0)), .is_instant = true});
  rules.add<Vec, Vec, Int>(2, CODE(es::drop(a, b % 4)));
  rules.add<Vec, Vec, Int, Int>(1, CODE(es::slice(a, b % 4, a.size() - c % 4)));
  rules.add<Vec, Vec, Vec, Int>(2, CODE(es::gather_or(a, b, c)), {.size = EXTENTS(b[0]), .is_instant = true});
  rules.add<Vec, Vec, Vec>(2, CODE(es::cond(a.size() > 0, es::gather(a, es::mod(b, a.size())), b)),
                           {.size = EXTENTS(b[0]), .is_instant = true});
  rules.add<Vec, Vec, Each<Bool(Int)>>(8, CODE(es::filter(a, b)));
  rules.add<Vec, Vec, Int>(1, CODE(es::compact(a, es::iota<int>(a.size()) % 509 == (b & 63))));
  rules.add<Vec, Vec, Int>(1, CODE(es::cast<int>(es::where(a > b))));
  rules.add<Vec, Vec, Vec, Commuting>(3, CODE(es::scatter_if(a, b, b + 1, b >= 0 && b < a.size(), c)),
                                      {.size = EXTENTS(a[0]), .over = EXTENTS(b[0])});
  rules.add<Vec, Vec>(1, CODE(es::cast<int>(es::histogram(a & 7, 8))), {.size = EXTENTS(8)});
}

void add_summaries(Rules& rules) {
  rules.add<Int, Vec>(12, CODE(es::fold(a, 0, std::plus{})));
  rules.add<Int, Vec>(4, CODE(es::sum(a % 64)));
  rules.add<Int, Vec>(1, CODE(es::cast<int>(es::sum(es::cast<float>(a % 16)))));
  rules.add<Int, Vec, Int>(2, CODE(es::cast<int>(es::count(a < b))));
  rules.add<Int, Vec>(3, CODE(es::cast<int>(a.size())), {.is_instant = true, .reads_values = false});
  rules.add<Int, Vec, Int>(6, CODE(es::gather_or(a, b % 4, b)), {.is_instant = true});
  rules.add<Int, Vec, Int>(4, CODE(es::cond(a.size() == 0, b, a[es::mod(b, a.size())])), {.is_instant = true});
  rules.add<Int, Vec, Int>(3, CODE(es::cond(a.size() > 0, es::cast<int>(es::argmin(a)) + es::maximum(a), b)));
  rules.add<Int, Mat, Int>(2, CODE(es::cond(a.size() > 0, a(es::mod(b, a.extent(0)), es::mod(b / 2, a.extent(1))), b)),
                           {.is_instant = true});
}

void add_changes_of_rank(Rules& rules) {
  rules.add<Mat, Vec, Int>(4, CODE(es::replicate(a, b & 3)), {.size = EXTENTS(3, a[0])});
  rules.add<Mat, Vec, Number<0, 3>>(2, CODE(es::replicate(a, b, es::Axis{1})), {.size = EXTENTS(a[0], b[0])});
  rules.add<Mat, Vec, Number<1, 4>>(5, CODE(es::reshape(es::take(a, a.size() / b * b), {a.size() / b, b})),
                                    {.size = EXTENTS(a[0] / b[0], b[0])});
  rules.add<Mat, Mat>(5, CODE(es::transpose(a)), {.size = EXTENTS(a[1], a[0])});
  rules.add<Box, Box>(3, CODE(es::transpose(a)), {.size = EXTENTS(a[2], a[1], a[0])});
  rules.add<Mat, Mat, Number<0, 1>>(2, CODE(es::concat(a, es::reverse(a) + 1, es::Axis{b})),
                                    {.size = EXTENTS(a[0] * (2 - b[0]), a[1] * (1 + b[0]))});
  rules.add<Mat, Mat, Vec>(2, CODE(es::gather_or(a, b % 8, 1)), {.size = EXTENTS(b[0], a[1])});
  rules.add<Mat, Vec, Mat>(2, CODE(es::gather_or(a, b, 1)), {.size = EXTENTS(b[0], b[1])});
  rules.add<Mat, Mat>(2, CODE(es::matmul(es::transpose(a), a)),
                      {.size = EXTENTS(a[1], a[1]), .over = EXTENTS(a[0], a[1], a[1])});
  rules.add<Mat, Mat, Number<0, 2>>(2,
                                    CODE(es::stencil(a, static_cast<es::boundary::Rule>(b),
                                                     [](auto at) {
                                                       Int total = 0;
                                                       for (int k = 0; k < 9; ++k)
                                                         total += at((k / 3) - 1, (k % 3) - 1) * (k + 1);
                                                       return total;
                                                     })),
                                    {.over = EXTENTS(a[0], a[1], 9)});
  rules.add<Vec, Mat>(3, CODE(es::flatten(a)), {.size = EXTENTS(a[0] * a[1])});
  rules.add<Vec, Mat, Int, Operator, Number<0, 1>>(6, CODE(es::fold(a, b, c, es::Axis{d})),
                                                   {.size = EXTENTS(a[d[0] == 0 ? 1 : 0])});
  rules.add<Vec, Mat>(1, CODE(es::cond(a.extent(0) > 0, es::cast<int>(es::argmax(a, es::Axis{0})), es::flatten(a))),
                      {.size = EXTENTS(a[1])});
  rules.add<Vec, Mat, Vec>(1, CODE(es::matmul(a, es::gather_or(b, es::iota(a.extent(1)), 1))), {.size = EXTENTS(a[0])});
  rules.add<Mat, Box, Int, Operator, Number<0, 2>>(5, CODE(es::fold(a, b, c, es::Axis{d})),
                                                   {.size = EXTENTS(a[d[0] == 0 ? 1 : 0], a[d[0] == 2 ? 1 : 2])});
}

void add_failures(Rules& rules) {
  rules.add<Vec, Vec>(1, CODE(1000 / a), {.may_raise = true});
  rules.add<Vec, Vec>(1, CODE(es::gather(es::iota<int>(50), a)), {.may_raise = true});
  rules.add<Vec, Rows>(1, CODE(es::map(a, es::head)), {.size = EXTENTS(a[0]), .may_raise = true});
  rules.add<Mat, Mat>(1, CODE(es::map(a, [](auto x) { return es::check(x != 7, x, "{}", x); })), {.may_raise = true});
  rules.add<Rows, Rows>(1, CODE(es::map(a, [](auto row) { return 1000 / row; })), {.may_raise = true});
}

} // namespace

void add_array_rules(Rules& rules) {
  add_sources(rules);
  add_any_rank<Vec>(rules, 2);
  add_any_rank<Mat>(rules, 1);
  add_any_rank<Box>(rules, 1);
  add_vectors(rules);
  add_summaries(rules);
  add_changes_of_rank(rules);
  add_failures(rules);
}

} // namespace random_programs
