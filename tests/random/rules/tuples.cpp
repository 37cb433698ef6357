// Productions of tuples and structs, of vectors of them, and of tuples of arrays. Whatever takes one apart uses all its
// members, so that no operation of a program is dead.
#include "random/rules/notation.hpp"

namespace random_programs {
namespace {

/// `V` is a vector of the tuples or structs `E`.
template <class V, class E> void add_records(Rules& rules) {
  rules.add<V, Vec, Each<E(Int)>>(8, CODE(es::map(a, b)));
  rules.add<V, Rows, Each<E(Vec)>>(4, CODE(es::map(a, b)));
  rules.add<V, V, Each<E(E)>>(4, CODE(es::map(a, b)));
  rules.add<V, V, Each<Bool(E)>>(3, CODE(es::filter(a, b)));
  rules.add<V, V, V>(2, CODE(es::concat(es::reverse(a), b)), {.size = EXTENTS(a[0] + b[0])});
  rules.add<V, V>(1, CODE(es::sort(a)));
  rules.add<V, V>(1, CODE(es::unique(a)));
  rules.add<V, V, Int, E>(2, CODE(es::cond(a.size() > 0, es::update(a, es::mod(b, a.size()), c), a)));
  rules.add<Vec, V, Each<Int(E)>>(3, CODE(es::map(a, b)));
  rules.add<Rows, V, Each<Vec(E)>>(2, CODE(es::map(a, b)));
  rules.add<E, V, Int, E>(3, CODE(es::gather_or(a, b % 4, c)), {.is_instant = true});
  rules.add<Int, E>(5, CODE(es::get<0>(a) - 3 * es::cast<int>(es::get<1>(a))));
  rules.add<Bool, E, E>(1, CODE(a < b));
}

void add_record_folds(Rules& rules) {
  rules.add<Pair, Pairs, Pair>(3, CODE(es::fold(a, b, es::max)));
  rules.add<Pair, Pairs, Pair>(4, CODE(es::fold(a, b, [](auto x, auto y) {
                                 return std::tuple{es::get<0>(x) * es::get<0>(y),
                                                   es::get<1>(x) * es::get<0>(y) + es::get<1>(y)};
                               })));
  rules.add<Pairs, Pairs>(4, CODE(es::scan(a, [](auto x, auto y) {
                            return std::tuple{es::get<0>(x) * es::get<0>(y),
                                              es::get<1>(x) * es::get<0>(y) + es::get<1>(y)};
                          })));
  rules.add<Pairs, Pairs>(2, CODE(es::scatter(a, es::iota(a.size()) / 3, a, es::max)));
  rules.add<Dot, Dots, Dot>(5, CODE(es::fold(a, b, [](auto x, auto y) { return Dot{x.x + y.x, es::max(x.y, y.y)}; })));
}

void add_rows_of_structs(Rules& rules) {
  rules.add<Tracks, Dots, Number<1, 4>>(2, CODE(es::from_offsets(a, es::iota(a.size() / b + 1) * b)),
                                        {.size = EXTENTS(a[0] / b[0], b[0])});
  rules.add<Tracks, Rows, Each<Dots(Vec)>>(5, CODE(es::map(a, b)));
  rules.add<Tracks, Tracks, Each<Dots(Dots)>>(3, CODE(es::map(a, b)));
  rules.add<Tracks, Tracks, Each<Bool(Dots)>>(4, CODE(es::filter(a, b)));
  rules.add<Rows, Tracks, Each<Vec(Dots)>>(2, CODE(es::map(a, b)));
  rules.add<Vec, Tracks, Each<Int(Dots)>>(1, CODE(es::map(a, b)));
  rules.add<Dots, Tracks>(4, CODE(es::concat(a)), {.size = EXTENTS(a[0] * a[1])});
}

void add_tuples_of_arrays(Rules& rules) {
  rules.add<Counted, Vec, Int>(10, CODE(std::tuple{a, b}));
  rules.add<Twin, Vec, Vec>(10, CODE(std::tuple{a, b}));
  rules.add<Twin, Vec, Each<Bool(Int)>>(2, CODE(es::partition(a, b)));
  rules.add<Twin, Pairs>(2, CODE(es::unzip(a)));
  rules.add<Bundle, Rows, Vec>(6, CODE(std::tuple{a, b}), {.size = EXTENTS(std::max(a[0], b[0]), a[1])});
  rules.add<Bundle, Vec, Each<Counted(Int)>>(3, CODE(es::map(a, b)));
  rules.add<Bundle, Rows, Each<Counted(Vec)>>(5, CODE(es::map(a, b)));
  rules.add<Vec, Counted>(5, CODE(std::get<0>(a) + std::get<1>(a)));
  rules.add<Int, Counted>(5, CODE(es::fold(std::get<0>(a), std::get<1>(a), std::plus{})));
  rules.add<Vec, Twin>(4, CODE(es::concat(std::get<0>(a), std::get<1>(a))), {.size = EXTENTS(2 * a[0])});
  rules.add<Vec, Bundle>(1, CODE(es::concat(es::concat(std::get<0>(a)), std::get<1>(a))),
                         {.size = EXTENTS(a[0] * (a[1] + 1))});
}

} // namespace

void add_tuple_rules(Rules& rules) {
  rules.add<Pair, Int, Int>(10, CODE(std::tuple{a, b}));
  rules.add<Dot, Int, Int>(10, CODE(Dot{a, es::cast<std::int16_t>(b)}));
  rules.add<Pairs, Vec>(4, CODE(es::zip(a | 1, es::reverse(a))));
  add_records<Pairs, Pair>(rules);
  add_records<Dots, Dot>(rules);
  add_record_folds(rules);
  add_rows_of_structs(rules);
  add_tuples_of_arrays(rules);
}

} // namespace random_programs
