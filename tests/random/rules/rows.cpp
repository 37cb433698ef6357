// Productions of ragged rows, of sorts and of operations on keys.
#include "random/rules/notation.hpp"

namespace random_programs {
namespace {

/// Functions whose results are of any depth, over the elements or rows `E` of an `A`.
template <class A, class E> void add_maps_over(Rules& rules, int often) {
  if constexpr (!std::is_same_v<A, Vec>) rules.add<Vec, A, Each<Int(E)>>(6 * often, CODE(es::map(a, b)));
  rules.add<Rows, A, Each<Vec(E)>>(10 * often, CODE(es::map(a, b)));
  rules.add<Pages, A, Each<Rows(E)>>(6 * often, CODE(es::map(a, b)));
}

/// Adds the productions that act on whole rows `E` of an `A` of any depth.
template <class A, class E> void add_whole_rows(Rules& rules) {
  rules.add<A, A>(2, CODE(es::reverse(a)));
  rules.add<A, A, Int>(1, CODE(es::rotate(a, b)));
  rules.add<A, A, Int, Number<0, 2>>(3, CODE(es::slice(a, b % 3, a.size() - c)));
  rules.add<A, A, Each<Bool(E)>>(4, CODE(es::filter(a, b)));
  rules.add<A, A, Each<Int(E)>>(1, CODE(es::sort_by(a, b)));
  rules.add<A, A, Int, E>(2, CODE(es::cond(a.size() > 0, es::update(a, es::mod(b, a.size()), c), a)));
  rules.add<A, A, A, Each<E(E, E)>>(5, CODE(es::zip_with(es::take(a, b.size()), es::take(b, a.size()), c)),
                                    {.over = [](const Extents& a, const Extents& b, const Extents&, const Extents&) {
                                      Extents both = a;
                                      for (std::size_t k = 1; k < a.size(); ++k) both[k] = std::max(a[k], b[k]);
                                      return both;
                                    }});
  rules.add<A, A, Each<E(Int, E)>>(3, CODE(es::imap(a, [&](auto i, auto row) { return b(es::cast<int>(i), row); })));
  rules.add<E, A, Int, E>(4, CODE(es::cond(a.size() > 0, a[es::mod(b, a.size())], c)), {.is_instant = true});
}

void add_cuts(Rules& rules) {
  rules.add<Rows, Mat>(6, CODE(es::rows(a)));
  rules.add<Rows, Mat, Each<Bool(Int)>>(2, CODE(es::filter(a, b)), {.size = EXTENTS(a[0], a[1])});
  rules.add<Rows, Vec>(1, CODE(es::group(a / 9)), {.size = EXTENTS(a[0], a[0])});
  rules.add<Rows, Vec, Number<1, 5>>(3, CODE(es::from_offsets(a, es::iota(a.size() / b + 1) * b)),
                                     {.size = EXTENTS(a[0] / b[0], b[0])});
  rules.add<Rows, Vec>(2, CODE(es::from_offsets(a, (es::iota(4) + 1) * (es::iota(4) + 1) * a.size() / 17)),
                       {.size = EXTENTS(3, a[0])});
  rules.add<Rows, Vec, Int>(2, CODE([&](auto cut) {
                              return es::unconcat(a, es::vector_of(cut, 0, a.size() - cut));
                            }(es::mod(b, a.size() + 1))),
                            {.size = EXTENTS(3, a[0])});
  rules.add<Rows, Rows, Rows>(3, CODE(es::concat(a, b)), {.size = EXTENTS(a[0] + b[0], std::max(a[1], b[1]))});
  rules.add<Rows, Rows, Vec, Vec>(2, CODE(es::gather_or(a, b % 8, c)), {.size = EXTENTS(b[0], std::max(a[1], c[0]))});
  rules.add<Rows, Pages>(5, CODE(es::concat(a)), {.size = EXTENTS(a[0] * a[1], a[2])});
  rules.add<Pages, Rows>(4, CODE(es::from_offsets(a, es::min(es::iota((a.size() + 3) / 2) * 2, a.size()))),
                         {.size = EXTENTS(a[0], 2, a[1])});
  rules.add<Vec, Rows>(8, CODE(es::concat(a)), {.size = EXTENTS(a[0] * a[1])});
  rules.add<Vec, Rows>(1, CODE(es::cast<int>(es::lengths(a))), {.size = EXTENTS(a[0]), .reads_values = false});
  rules.add<Vec, Rows>(1, CODE(es::cast<int>(es::offsets(a))), {.size = EXTENTS(a[0] + 1), .reads_values = false});
  rules.add<Int, Rows>(3, CODE(es::fold(es::concat(a), es::cast<int>(a.size()), std::plus{})));
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(
      2,
      CODE(es::expand(
          a, [](auto x) { return x & 3; }, [&](auto x, auto k) { return b(x, es::cast<int>(k)); })),
      {.size = EXTENTS(a[0] * 3), .over = EXTENTS(a[0], 3)});
}

/// The width of a stack of no rows is not defined, so each of these gives its result a shape.
void add_stacks(Rules& rules) {
  rules.add<Vec, Mat, Each<Int(Vec)>>(5, CODE(es::map(es::rows(a), b)));
  rules.add<Mat, Mat, Each<Vec(Vec)>>(
      8,
      CODE(es::reshape(
          es::stack(es::map(es::rows(a), [&](auto row) { return es::gather_or(b(row), es::iota(row.size()), 1); })),
          a.shape())),
      {.size = EXTENTS(a[0], a[1])});
  rules.add<Mat, Rows, Number<1, 4>>(
      4,
      CODE(es::reshape(es::stack(es::map(a, [&](auto row) { return es::take(es::concat(row, es::iota<int>(b)), b); })),
                       {a.size(), b})),
      {.size = EXTENTS(a[0], b[0])});
  rules.add<Mat, Mat, Operator>(
      2, CODE(es::reshape(es::stack(es::map(es::rows(a), [&](auto row) { return es::scan(row, b); })), a.shape())));
  rules.add<Vec, Box, Each<Int(Mat)>>(1, CODE(es::map(es::rows(a), b)));
  rules.add<Rows, Box, Each<Vec(Mat)>>(1, CODE(es::map(es::rows(a), b)));
  rules.add<Vec, Vec, Each<Mat(Int)>>(2, CODE(es::concat(es::map(a, b))), {.size = EXTENTS(a[0] * b[0] * b[1])});
}

void add_sorts_and_keys(Rules& rules) {
  rules.add<Vec, Vec>(2, CODE(es::sort(a)));
  rules.add<Vec, Vec>(1, CODE(es::cast<int>(es::grade(es::cast<std::int8_t>(a)))));
  rules.add<Vec, Vec, Each<Int(Int)>>(1, CODE(es::sort_by(a, [&](auto x) { return es::cast<float>(b(x)); })));
  rules.add<Vec, Vec>(1, CODE(es::cast<int>(es::previous_smaller(a) + es::next_smaller_equal(es::cast<double>(a)))));
  rules.add<Vec, Pairs>(1, CODE(es::cast<int>(es::next_smaller(a) * 2 - es::previous_smaller_equal(a))));
  rules.add<Vec, Vec>(1, CODE(es::unique(a)));
  rules.add<Vec, Vec, Vec>(1, CODE(es::cast<int>(es::index_of(a, b))));
  rules.add<Vec, Vec, Each<Int(Int, Vec)>>(4, CODE(es::key(a & 3, a, b)), {.over = EXTENTS(4, a[0])});
  rules.add<Vec, Vec, Operator>(1, CODE(es::key(a % 11, a, [&](auto key, auto group) {
                                  return es::fold(group - es::minimum(group), group[es::mod(key, group.size())], b) +
                                         es::last(group);
                                })));
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(1, CODE(es::key(a % 5, a, [&](auto, auto group) {
                                             const auto mixed = es::imap(
                                                 group, [&](auto k, auto x) { return b(x, es::cast<int>(k)); });
                                             return es::fold(mixed, group[es::argmax(group % 7)], std::plus{});
                                           })));
  rules.add<Rows, Vec, Each<Vec(Int, Vec)>>(2, CODE(es::key(a & 3, a, b)), {.over = EXTENTS(4, a[0])});
  rules.add<Rows, Vec>(1, CODE(std::get<1>(es::group_by(es::cast<std::int64_t>(a & 7), a))),
                       {.size = EXTENTS(8, a[0])});
  rules.add<Rows, Mat, Each<Vec(Int, Mat)>>(1, CODE(es::key(es::fold(a, 0, std::plus{}, es::Axis{1}) & 3, a, b)),
                                            {.over = EXTENTS(4, a[0], a[1])});
  rules.add<Rows, Mat, Operator>(1, CODE(es::key(es::iota<int>(a.extent(0)) % 3, a, [&](auto key, auto group) {
                                   const auto least = es::replicate(es::minimum(group, es::Axis{0}), group.extent(0));
                                   return es::fold(group - least, key, b, es::Axis{0}) +
                                          es::cast<int>(es::argmin(group % 5, es::Axis{0}));
                                 })));
  rules.add<Rows, Rows>(1, CODE(es::sort(a)));
}

void add_searches(Rules& rules) {
  rules.add<Vec, Vec, Number<0, 3>>(1, CODE(es::smallest(a, b)));
  rules.add<Vec, Vec, Int>(1, CODE(es::cast<int>(es::take(es::reverse(es::grade(a % 5)), b & 3))));
  rules.add<Vec, Vec>(1, CODE(es::sort_by(a, [](auto x) { return es::cast<std::uint8_t>(x); }, es::descending)));
  rules.add<Vec, Vec>(1, CODE(es::cast<int>(es::sort(es::cast<std::int8_t>(a), es::descending))));
  rules.add<Int, Vec, Each<Int(Int)>>(1, CODE(es::cond(a.size() > 0, es::max_by(a, b), 0)));
  rules.add<Int, Vec, Each<Bool(Int)>>(2, CODE(es::cast<int>(es::find(es::map(a, b)))));
  rules.add<Vec, Vec, Vec>(1, CODE(es::cast<int>(es::upper_bound(es::sort(b), a) - es::lower_bound(es::sort(b), 3))));
  rules.add<Vec, Vec, Each<Int(Int, Int)>>(
      3,
      CODE(es::map(es::combinations<2>(es::take(a, 6)),
                   [&](auto pair) { return b(es::get<0>(pair), es::get<1>(pair)); })),
      {.size = EXTENTS(std::min(a[0] * a[0], 15.0)), .over = EXTENTS(std::min(a[0] * a[0], 15.0))});
  rules.add<Int, Vec, Operator>(
      1,
      CODE(es::fold(es::map(es::combinations<3>(es::take(a, 6)),
                            [](auto triple) { return es::get<0>(triple) - es::get<1>(triple) * es::get<2>(triple); }),
                    1, b)));
  rules.add<Rows, Vec>(2, CODE(es::split(a & 3, 0)), {.size = EXTENTS(a[0] + 1, a[0])});
  rules.add<Rows, Rows>(1, CODE(es::unique(a)));
  rules.add<Int, Vec>(
      1, CODE(es::parse<int>(es::cast<std::uint8_t>(es::concat(es::take(a, 5), es::iota<int>(1)) & 7) + '0')));
}

} // namespace

void add_row_rules(Rules& rules) {
  add_cuts(rules);
  add_maps_over<Vec, Int>(rules, 2);
  add_maps_over<Rows, Vec>(rules, 4);
  add_maps_over<Pages, Rows>(rules, 1);
  add_whole_rows<Rows, Vec>(rules);
  add_whole_rows<Pages, Rows>(rules);
  add_stacks(rules);
  add_sorts_and_keys(rules);
  add_searches(rules);
}

} // namespace random_programs
